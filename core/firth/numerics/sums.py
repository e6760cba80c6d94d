"""Sums of rows of a table: a sparse matrix times a dense one, without scipy."""

import itertools

import numpy as np

from firth.numerics.arrays import Floats, Ints, blocks

GATHERED_VALUES = 1 << 16  # the rows of one step stay in a core's own cache until they are summed
LEAST_GROUPED = 256  # fewer sums than this have too few of any one size to gain by grouping


def weighted_sums(table: Floats, rows: Ints, weights: Floats, starts: Ints) -> Floats:
    """Sum i is `weights[a:b] @ table[rows[a:b]]`, where a is `starts[i]` and b is `starts[i + 1]`.

    Each sum is a product of its own, so its last digit never depends on the others.
    """
    sums = np.empty((len(starts) - 1, table.shape[1]), np.float32)
    if len(sums) < LEAST_GROUPED:
        for place, (a, b) in enumerate(itertools.pairwise(starts.tolist())):
            np.matmul(weights[a:b], table.take(rows[a:b], axis=0), out=sums[place])
        return sums
    sizes = starts[1:] - starts[:-1]
    for size in np.unique(sizes).tolist():
        alike = np.flatnonzero(sizes == size)
        entries = starts[alike, None] + np.arange(size)
        members, factors = rows[entries], weights[entries][:, None]
        for block in blocks(len(alike), size * table.shape[1], GATHERED_VALUES):
            sums[alike[block]] = (factors[block] @ table.take(members[block], axis=0))[:, 0]
    return sums
