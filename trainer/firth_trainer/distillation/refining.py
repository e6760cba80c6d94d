"""Wins back what the reduction lost, by matching the teacher's similarities among related sentences.

Within a batch, each sentence's cosines to the others become a distribution by softmax. The loss is the
Kullback-Leibler divergence of the model's distribution from the teacher's.
"""

import numpy as np
from scipy import sparse

from firth.numerics.arrays import Floats, Ints, blocks
from firth.runtime.progress import Progress

BATCH, CLUSTER, MOST_CLUSTERS = 256, 64, 1000  # a batch is made of a few clusters of related sentences
EPOCHS, TEMPERATURE = 5, 0.06
RATE, DAMPING = 0.07, 0.05  # of AdaGrad, with one sum of squares for each word


def refined(rows: Floats, projection: Floats, bags: sparse.csr_array, targets: Floats) -> Floats:
    """The loss is taken after `projection`, so directions that texts do not use are left alone."""
    rows, squares = rows.copy(), np.full((len(rows), 1), DAMPING, np.float32)
    rng, batches = np.random.default_rng(0), len(targets) // BATCH
    with Progress("Refining", EPOCHS * batches) as progress:
        for _ in range(EPOCHS if batches else 0):
            order = _by_cluster(targets, rng)[: batches * BATCH].reshape(batches, BATCH)
            for batch in rng.permutation(order):
                some = bags[batch]
                used, columns = np.unique(some.indices, return_inverse=True)
                some = sparse.csr_array((some.data, columns, some.indptr), (BATCH, len(used)))
                slopes = some.T @ (gradient(some @ rows[used] @ projection, targets[batch]) @ projection.T)
                squares[used, 0] += np.vecdot(slopes, slopes)
                rows[used] -= slopes * (RATE / np.sqrt(squares[used]))
                progress.advance()
    return rows


def gradient(sums: Floats, targets: Floats) -> Floats:
    """Of TEMPERATURE times the batch's summed divergence, with respect to `sums`."""
    lengths = np.linalg.norm(sums, axis=1, keepdims=True) + 1e-6
    units = sums / lengths
    excess = _neighborhoods(units) - _neighborhoods(targets)
    pull = (excess + excess.T) @ units
    slopes: Floats = (pull - units * np.vecdot(pull, units)[:, None]) / lengths
    return slopes


def _neighborhoods(units: Floats) -> Floats:
    odds: Floats = np.exp((units @ units.T - 1) / TEMPERATURE)
    np.fill_diagonal(odds, 0)
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def _by_cluster(targets: Floats, rng: np.random.Generator) -> Ints:
    """The sentences in the order of their nearest among a few that are drawn at random."""
    count = min(len(targets) // CLUSTER, MOST_CLUSTERS)
    centres = targets[rng.choice(len(targets), count, replace=False)].T
    nearest = [(targets[block] @ centres).argmax(axis=1) for block in blocks(len(targets), count, 1 << 21)]
    return np.argsort(np.concatenate(nearest), kind="stable")
