"""3CosMul (Levy and Goldberg 2014), and how an index of inner products can answer it."""

import numpy as np

from firth.nearest.cells import CellIndex
from firth.numerics.arrays import Array, Floats, Ints, unit
from firth.storage.vectors import Vectors

# The gradient of log(3CosMul) in the cosines with a, b and c, at a usual answer's: 0.15, 0.4 and 0.4.
GRADIENT = np.array([-1 / 1.15, 1 / 1.4, 1 / 1.4], np.float32)
LOWEST_COSINE = -0.65  # nearer to the opposite of a, the division outgrows any linear stand-in


def cosmul(cosines: Floats) -> Floats:
    """s(b) · s(c) / (s(a) + ε) from the cosines with a, b and c, where s = (1 + cosine) / 2."""
    a, b, c = np.maximum(1 + cosines, 0) / 2
    return np.asarray(b * c / (a + np.float32(1e-6)))


def cosmul_candidates(
    index: CellIndex, vectors: Vectors, terms: Floats, k: int, allowed: Array | None
) -> Ints | None:
    """Rows that hold the best `k` for the unit vectors a, b and c, or None where a scan is needed.

    The index ranks rows by a linear approximation of the score. Its list is long enough once nearly all
    of the true best lie in its first quarter.
    """
    linear = unit(GRADIENT @ terms)
    if not linear.any() or index.lowest_cosine(terms[0]) < LOWEST_COSINE:
        return None
    k, count = max(k, 10), 5 * k + 100
    while (rows := index.candidates(linear, count, allowed)) is not None:
        cosines = vectors.scores(terms, rows)
        late = np.argsort(-GRADIENT @ cosines)[len(rows) // 4 :]
        scores = cosmul(cosines)
        best = scores >= np.partition(scores, -k)[-k]
        if best[late].sum() <= k // 10:
            return rows.compress(best)
        count *= 3
    return None
