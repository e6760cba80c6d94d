"""A map in the plane that keeps each point near its nearest neighbours.

The loss is that of LargeVis (Tang et al. 2016): neighbours attract, and randomly drawn pairs repel.
"""

import numpy as np

from firth.numerics.arrays import Array, Floats, blocks, top_k
from firth.numerics.pca import principal_subspace

NEIGHBORS, NEGATIVES, STEPS = 8, 40, 250
REPULSION = 5.0  # Higher values spread the groups out, which leaves room for labels.


def neighbor_layout(units: Floats) -> Array:
    """Two coordinates from -1 to 1 for each row of length 1. The same rows always give the same map."""
    count, random = len(units), np.random.default_rng(0)
    if count < 2:
        return np.zeros((count, 2))
    # The steps amplify the last digits, which in float32 depend on how many threads BLAS has.
    wide = units.astype(np.float64)
    centred = wide - wide.mean(axis=0)
    start = random.normal(0, 1e-3, (count, 2))  # Equal rows could never move apart.
    axes = principal_subspace(centred, 2, 8)
    start[:, : axes.shape[1]] += centred @ axes
    # A point is a complex number, so that a step needs half as many array operations.
    points = (5 * start / start.std()).round(3).astype(np.float32).view(np.complex64).ravel()
    cosines = (row for block in blocks(count, count) for row in (wide[block] @ wide.T).round(9))
    near = np.array([top_k(row, NEIGHBORS + 1)[1:] for row in cosines])  # The first is the row, or a copy.
    for step in range(STEPS):
        gaps = points[near] - points[:, None]
        pull = gaps / (1 + np.abs(gaps) ** 2)
        gaps = points[:, None] - points[random.integers(count, size=(count, NEGATIVES))]
        squares = np.abs(gaps) ** 2
        push = gaps / ((0.05 + squares) * (1 + squares))
        forces = pull.sum(axis=1) + REPULSION * push.sum(axis=1)
        np.subtract.at(forces, near.ravel(), pull.ravel())
        points += 0.4 * (1 - step / STEPS) * forces
    points -= points.mean()
    return np.asarray(np.stack([points.real, points.imag], axis=1) / np.abs(points).max())
