"""Sample questions with their true answers, and what an index loses on them."""

from dataclasses import dataclass

import numpy as np

from firth.numerics.arrays import Array, Ints, unit
from firth.search import exact
from firth.search.index import Index, SearchParameters
from firth.search.request import Search
from firth.search.searcher import MOST_ASKED, Searcher
from firth.space import Space

TIE = 1e-6  # equal scores are equally right, which matters where vectors repeat


@dataclass
class Question:
    search: Search
    asked: list[int]


class Questions:
    """Draws what users ask from a pool of rows."""

    def __init__(self, space: Space, searcher: Searcher, random: np.random.Generator) -> None:
        self._space, self._lists, self._random = space, searcher.lists, random

    def words(self, pool: Ints, count: int, *, as_vectors: bool = False) -> list[Question]:
        return [
            self._question(Search(self._space.vectors.unit(row), 0, row=-1 if as_vectors else row), [row])
            for row in self._random.choice(pool, count).tolist()
        ]

    def analogies(self, pool: Ints, count: int) -> list[Question]:
        """In a real analogy b is related to a. Half of these are so, and half are three words at random."""
        in_pool, questions = np.zeros(len(self._space.words), bool), []
        in_pool[pool] = True
        for number, (a, b, c) in enumerate(self._random.choice(pool, (count, 3)).tolist()):
            near = self._lists.of(a) if self._lists and number % 2 else None
            if near is not None and in_pool[near].any():
                b = int(self._random.choice(near[in_pool[near]]))
            units = self._space.vectors.unit([a, b, c])
            questions.append(
                self._question(Search(unit(units[1] - units[0] + units[2]), 0, near=(b, c)), [a, b, c])
            )
        return questions

    def _question(self, search: Search, asked: list[int]) -> Question:
        search.excluded = {self._space.words[row] for row in asked}
        return Question(search, asked)


class Trial:
    """Losses come as pairs: the share of true results missed, and the share of first answers missed."""

    def __init__(self, space: Space, searcher: Searcher, questions: list[Question], k: int) -> None:
        self._vectors, self._searcher, self._questions, self._k = space.vectors, searcher, questions, k
        self._queries = np.array([question.search.query for question in questions])
        rows, scores = exact.nearest(space.vectors, self._queries, k + MOST_ASKED)
        asked = [np.isin(found, question.asked) for found, question in zip(rows, questions, strict=True)]
        kept = np.argsort(asked, axis=1, kind="stable")[:, :k]
        self._rows, self._scores = np.take_along_axis(rows, kept, 1), np.take_along_axis(scores, kept, 1)
        self._listed = [np.concatenate([np.empty(0, int), *searcher.kind(q.search)[1]]) for q in questions]

    def losses_by_nprobe(self, index: Index, assignments: Ints) -> Array:
        """For each nprobe from 0, if every row in a visited cell were rescored. It needs no search."""
        needed = 1 + np.take_along_axis(index.cell_ranks(self._queries), assignments[self._rows], 1)
        for cells, rows, listed in zip(needed, self._rows, self._listed, strict=True):
            cells[np.isin(rows, listed)] = 0
        return _losses(needed, index.cells)

    def losses_by_candidates(self, index: Index, reach: SearchParameters) -> Array:
        """For each number of candidates from 0, from one search a question."""
        needed = np.full((len(self._questions), self._k + 1), reach.candidates + 1)
        for counts, question, truth, listed in zip(
            needed, self._questions, self._scores, self._listed, strict=True
        ):
            proposed = np.concatenate([listed, index.candidates(question.search.query, reach)])
            rows, places = np.unique(proposed, return_index=True)
            scores = self._vectors.scores(question.search.query, rows)
            scores[np.isin(rows, question.asked)] = -2
            places = np.maximum(places + 1 - len(listed), 0)
            right = np.sort(places[scores >= truth[-1] - TIE])[: self._k]
            counts[0] = places[scores >= truth[0] - TIE].min(initial=counts[0])
            counts[1 : 1 + len(right)] = right
        return np.stack([_losses(part, reach.candidates)[:, 0] for part in (needed[:, 1:], needed[:, :1])], 1)

    def measure(self) -> tuple[float, float]:
        """Recall, and the share of right first answers, as a user's search gets them."""
        for question in self._questions:
            question.search.k = self._k
        found = self._searcher.find_all([question.search for question in self._questions])
        scores = np.array([[hit.score for hit in hits] for hits in found])
        right = (
            (scores >= self._scores[:, -1:] - TIE).mean(),
            (scores[:, 0] >= self._scores[:, 0] - TIE).mean(),
        )
        return round(float(right[0]), 4), round(float(right[1]), 4)


def _losses(needed: Array, most: int) -> Array:
    """`needed` has the least setting that finds each true result, with the first answer in column 0."""
    shares = [
        (part.size - np.cumsum(np.bincount(part.ravel(), minlength=most + 1))[: most + 1]) / part.size
        for part in (needed, needed[:, 0])
    ]
    return np.stack(shares, 1)
