"""3CosMul (Levy and Goldberg 2014), and how an index of inner products can answer it."""

import numpy as np

from firth.nearest.index import Index
from firth.numerics.arrays import Array, Floats, Ints, top_k, unit
from firth.storage.vectors import Vectors

USUAL = np.array([1.15, 1.4, 1.4], np.float32)  # A usual answer's cosines with a, b and c, plus one.
GRADIENT = np.array([-1, 1, 1], np.float32) / USUAL  # This is that of log(3CosMul) there.
LOWEST_COSINE = -0.65  # Nearer to the opposite of a, the division outgrows any linear stand-in.


def cosmul(cosines: Floats) -> Floats:
    """s(b) · s(c) / (s(a) + ε) from the cosines with a, b and c, where s = (1 + cosine) / 2."""
    a, b, c = np.maximum(1 + cosines, 0) / 2
    return np.asarray(b * c / (a + np.float32(1e-6)))


def cosmul_candidates(
    index: Index, vectors: Vectors, terms: Floats, k: int, allowed: Array | None
) -> Ints | None:
    """Rows that hold the best `k` for the unit vectors a, b and c, or None where a scan is needed.

    The index ranks rows by the tangent of the score's logarithm. That bounds the terms of b and c,
    and a's gets an allowance. The list is long enough once its last row's bound is under the k-th score.
    """
    # `lowest` is a cautious guess at the lowest cosine of any row with a.
    linear, lowest = unit(GRADIENT @ terms), -index.cell_scores(-terms[0]).max()
    if not linear.any() or lowest < LOWEST_COSINE:
        return None
    ratio = (1 + min(lowest, 0) / 2) / USUAL[0]
    allowance, k, count = ratio - 1 - np.log(ratio), max(k, 10), 5 * k + 100
    while (rows := index.candidates(linear, count, allowed)) is not None:
        cosines = vectors.scores(terms, rows)
        bound = cosmul(USUAL - 1) * np.exp(GRADIENT @ (cosines[:, -1] + 1 - USUAL) + allowance)
        scores = cosmul(cosines)
        if bound <= scores[best := top_k(scores, k)][-1]:
            return rows[best]
        count *= 3
    return None
