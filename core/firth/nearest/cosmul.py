"""3CosMul (Levy and Goldberg 2014), and how an index of inner products can answer it."""

from collections.abc import Callable

import numpy as np

from firth.nearest.index import Index
from firth.numerics.arrays import Floats, Ints, top_k, unit
from firth.storage.vectors import Vectors

USUAL = np.array([1.15, 1.4, 1.4], np.float32)  # A usual answer's cosines with a, b and c, plus one.
GRADIENT = np.array([-1, 1, 1], np.float32) / USUAL  # This is that of log(3CosMul) there.
LOWEST_COSINE = -0.65  # Nearer to the opposite of a, the division outgrows any linear stand-in.


def cosmul(cosines: Floats) -> Floats:
    """s(b) · s(c) / (s(a) + ε) from the cosines with a, b and c, where s = (1 + cosine) / 2."""
    a, b, c = np.maximum(1 + cosines, 0) / 2
    return np.asarray(b * c / (a + np.float32(1e-6)))


def cosmul_candidates(
    nearest: Callable[[Floats, int], Ints | None], index: Index, vectors: Vectors, terms: Floats, k: int
) -> Ints | None:
    """Rows that hold the best `k` for the unit vectors a, b and c, or None where a scan is needed.

    `nearest` ranks rows by the tangent of the score's logarithm. Its list is long enough once the last row
    would miss the k-th score, even if it outdid the tangent as much as any listed row does.
    """
    linear = unit(GRADIENT @ terms)
    # This is a cautious guess at the lowest cosine of any row with a.
    if not linear.any() or -index.cell_scores(-terms[0]).max() < LOWEST_COSINE:
        return None
    count = 4 * (k := max(k, 10))
    while (rows := nearest(linear, count)) is not None:
        scores = cosmul(cosines := vectors.scores(terms, rows))
        tangent = cosmul(USUAL - 1) * np.exp(GRADIENT @ (cosines + 1 - USUAL[:, None]))
        if tangent[-1] * (scores / tangent).max(initial=1) <= scores[best := top_k(scores, k)][-1]:
            return rows[best]
        count *= 3
    return None
