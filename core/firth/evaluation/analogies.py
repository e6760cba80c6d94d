"""Finds the answers to analogies exactly, by 3CosAdd and by 3CosMul (Levy and Goldberg 2014).

Test sets reuse few words, so the cosines of those with a block of rows are computed once for all questions.
"""

import numpy as np

from firth.nearest.exact import scan
from firth.numerics.arrays import Array, Floats, Ints, blocks
from firth.runtime.compiling import inlined, kernel
from firth.runtime.progress import Progress
from firth.storage.vectors import Vectors

QUESTIONS_AT_ONCE = 20_000  # This bounds the memory for their words' cosines.


def solved(vectors: Vectors, rows: Ints, canonical: Ints, questions: Ints) -> Array:
    """For each method and each question (four rows), whether the fourth scores above all other `rows`.

    Each of those stands for the word at its `canonical` row.
    """
    best = np.full((len(questions), 2), -np.inf, np.float32)
    right, groups = np.zeros(best.shape, bool), list(blocks(len(questions), 1, QUESTIONS_AT_ONCE))
    with Progress("Solving analogies", len(groups) * len(rows)) as progress:
        for group in groups:
            words, terms = np.unique(questions[group, :3], return_inverse=True)
            for block, cosines in scan(vectors, vectors.unit(words), rows):
                _improve(cosines, canonical[block], questions[group], terms, best[group], right[group])
                progress.advance(cosines.shape[1])
    return right.T


@inlined
def _scores(a: float, b: float, c: float) -> tuple[float, float]:
    """From a word's cosines with a, b and c. 3CosMul first moves each to (1 + cosine) / 2."""
    one, zero = np.float32(1), np.float32(0)
    return b - a + c, (one + b) * (one + c) / (max(one + a, zero) + np.float32(2e-6))  # type: ignore[return-value]


@kernel(_nrt=False)
def _improve(cosines: Floats, words: Ints, questions: Ints, terms: Ints, best: Floats, right: Array) -> None:
    """Raise each question's `best` scores by these words, and note whether the fourth word alone has them."""
    for n in range(len(questions)):
        asked, a, b, c = questions[n], cosines[terms[n, 0]], cosines[terms[n, 1]], cosines[terms[n, 2]]
        promising = False
        for j in range(len(words)):  # Most blocks hold no better word, which SIMD instructions soon show.
            add, mul = _scores(a[j], b[j], c[j])
            promising |= (add >= best[n, 0]) | (mul >= best[n, 1])
        for j in range(len(words) if promising else 0):
            for method, score in enumerate(_scores(a[j], b[j], c[j])):
                if score >= best[n, method] and words[j] not in (asked[0], asked[1], asked[2]):
                    right[n, method] = words[j] == asked[3] and (score > best[n, method] or right[n, method])
                    best[n, method] = score
