"""Finds which analogies a model gets right, exactly, without ranking every word for every question.

A question is right if no other word scores as high as the expected one. Test sets reuse few words,
so their cosines with a block of rows are computed once. Both scores grow with the relation (a, b)
and with the cosine to c, so the block's maxima bound them, and most questions skip most blocks.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from firth.evaluation.vocabulary import ScoredWords
from firth.nearest.exact import scan
from firth.numerics.arrays import Array, Floats, Ints, blocks
from firth.runtime.progress import Progress
from firth.storage.vectors import Vectors

WORDS_AT_ONCE = 2048


@dataclass(frozen=True)
class Method:
    """score = join(relate(s(a), s(b)), s(c)), where s = (1 + cosine) / 2."""

    relate: Callable[[Floats, Floats], Floats]
    join: np.ufunc


METHODS = (  # Levy and Goldberg 2014
    Method(lambda a, b: b - a, np.add),  # 3CosAdd
    Method(lambda a, b: b / (a + np.float32(1e-6)), np.multiply),  # 3CosMul
)


def solved(vectors: Vectors, vocabulary: ScoredWords, questions: Ints) -> Array:
    """For each method and each question (four rows), whether the best word is the fourth."""
    groups = list(_groups(questions))
    with Progress("Solving analogies", len(groups) * len(vocabulary.rows)) as progress:
        return np.hstack([_solve(vectors, vocabulary, questions[group], progress) for group in groups])


def _groups(questions: Ints) -> Iterator[slice]:
    start, words = 0, set[int]()
    for place, question in enumerate(questions.tolist()):
        if len(words) > WORDS_AT_ONCE:
            yield slice(start, place)
            start, words = place, set()
        words.update(question)
    yield slice(start, len(questions))


def _solve(vectors: Vectors, vocabulary: ScoredWords, questions: Ints, progress: Progress) -> Array:
    words, terms = np.unique(questions, return_inverse=True)
    terms = terms.reshape(-1, 4)
    pairs, pair_of = np.unique(terms[:, :2], axis=0, return_inverse=True)
    pair_of, third = pair_of.reshape(-1), terms[:, 2]

    def similarities(rows: Ints) -> Iterator[tuple[slice, Floats, list[Floats]]]:
        for block, near in scan(vectors, vectors.unit(words), rows):
            near += 1
            near /= 2
            near.clip(0, out=near)
            a, b = near[pairs[:, 0]], near[pairs[:, 1]]
            yield block, near, [method.relate(a, b) for method in METHODS]
            progress.advance(near.shape[1])

    # The test's own words come first: each may be asked, and so left out, or expected.
    own = np.isin(vocabulary.canonical, words)
    canonical = vocabulary.canonical[own]
    expected, rival = np.full((2, len(METHODS), len(questions)), -np.inf, np.float32)
    for block, near, relations in similarities(vocabulary.rows[own]):
        for some in blocks(len(questions), near.shape[1]):
            same = questions[some].T[:, :, None] == canonical[block]
            for place, method in enumerate(METHODS):
                scores = method.join(relations[place][pair_of[some]], near[third[some]])
                scores[same[0] | same[1] | same[2]] = -np.inf
                for best, chosen in ((expected, same[3]), (rival, ~same[3])):
                    found = np.where(chosen, scores, -np.inf).max(axis=1)
                    best[place, some] = np.maximum(best[place, some], found)
    right: Array = expected > rival
    for _, near, relations in similarities(vocabulary.rows[~own]):
        nearest = near.max(axis=1)[third]
        for method, relation, goal, standing in zip(METHODS, relations, expected, right, strict=True):
            doubtful = np.flatnonzero(
                standing & (method.join(relation.max(axis=1)[pair_of], nearest) >= goal)
            )
            for some in blocks(len(doubtful), near.shape[1], 1 << 16):
                asked = doubtful[some]
                scores = method.join(relation[pair_of[asked]], near[third[asked]])
                standing[asked] = scores.max(axis=1) < goal[asked]
    return right
