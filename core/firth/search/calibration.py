"""Finds how hard the index must look to hold its recall, by asking it what users ask."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from firth.arrays import Ints, unit
from firth.progress import Progress
from firth.search import exact
from firth.search.index import Reach
from firth.search.request import Hit, Search
from firth.search.searcher import CALIBRATED_K, Kind, Searcher
from firth.space import Space

FREQUENT = 30_000
QUERIES = 1000
TIE = 1e-6  # equal scores are equally right, which matters where vectors repeat


@dataclass
class Trial:
    """Questions, their true answers, and the floors that the index must reach on them."""

    searches: list[Search]
    truth: list[list[Hit]]
    recall: float
    first: float = 0  # share of questions with the right first answer

    def errors(self, searcher: Searcher) -> Iterator[tuple[float, float]]:
        """After each question, the recall and the first answers lost so far, as shares of the whole."""
        lost = wrong = 0.0
        for search, truth in zip(self.searches, self.truth, strict=True):
            found = searcher.find(search)
            lost += 1 - sum(hit.score >= truth[-1].score - TIE for hit in found) / len(truth)
            wrong += found[0].score < truth[0].score - TIE
            yield lost / len(self.searches), wrong / len(self.searches)

    def holds(self, searcher: Searcher) -> bool:
        return all(lost <= 1 - self.recall and wrong <= 1 - self.first for lost, wrong in self.errors(searcher))

    def measure(self, searcher: Searcher) -> tuple[float, float]:
        *_, (lost, wrong) = self.errors(searcher)
        return round(1 - lost, 4), round(1 - wrong, 4)


class Calibration:
    def __init__(self, space: Space, searcher: Searcher, usable: Ints, random: np.random.Generator) -> None:
        """`usable` has the rows that are not zero, most frequent first."""
        self._space, self._searcher, self._usable, self._random = space, searcher, usable, random

    def run(self, listed: int) -> dict[str, Any]:
        """The settings of the index section. The first `listed` usable rows have neighbour lists.

        Floors stand above the promised recall (0.99, 0.98, and 0.95 with 99% of first answers) by about
        twice the sampling error. The recall that is reported comes from other questions than these.
        """
        usable = self._usable
        frequent = usable[:FREQUENT]
        with Progress("Calibrating the index", 4) as progress:
            words = [self._trial(self._words(usable[listed:]), 0.986)]
            if listed < len(frequent):
                words.append(self._trial(self._words(frequent[listed:]), 0.993))
            self._tune("word", words)
            progress.advance()
            self._tune("sum", [self._trial(self._analogies(usable[:listed]), 0.965, 0.996)])
            progress.advance()
            raw = [replace(search, row=-1) for search in self._words(frequent)]
            self._tune("vector", [self._trial(raw, 0.98), self._trial(self._analogies(usable), 0.965, 0.996)])
            progress.advance()
            analogies, first = self._trial(self._analogies(frequent)).measure(self._searcher)
            recall = {
                "frequent_words": self._trial(self._words(frequent)).measure(self._searcher)[0],
                "any_word": self._trial(self._words(usable)).measure(self._searcher)[0],
                "analogies": analogies,
                "analogies_first_answer": first,
            }
        return {"reach": {kind: r._asdict() for kind, r in self._searcher.reach.items()}, "recall": recall}

    def _tune(self, kind: Kind, trials: Sequence[Trial]) -> None:
        """The least reach that holds. If none is clearly cheaper than a scan, the kind is scanned."""
        searcher, index = self._searcher, self._searcher.index
        assert index is not None

        def holds(reach: Reach) -> bool:
            searcher.reach[kind] = reach
            return all(trial.holds(searcher) for trial in trials)

        def least(ladder: list[Reach]) -> Reach | None:
            # Cheaper than bisecting: a rung that is far too low fails within a few questions.
            return next(filter(holds, ladder), None)

        budget = 0.7 * exact.work(self._space.vectors)
        ladder = [Reach(round(6 * 1.4**step), round(40 * 1.22**step)) for step in range(24)]
        if (reach := least([r for r in ladder if index.work(r) < budget])) is None:
            searcher.reach.pop(kind, None)
            return
        # Usually only one of the two was lacking.
        reach = least([reach._replace(nprobe=max(2, int(reach.nprobe * f))) for f in (0.2, 0.4, 0.7)]) or reach
        fewer = [reach._replace(candidates=max(32, int(reach.candidates * f))) for f in (0.3, 0.5, 0.75)]
        searcher.reach[kind] = least(fewer) or reach

    def _trial(self, searches: list[Search], recall: float = 0, first: float = 0) -> Trial:
        truth = self._searcher.find_all([replace(search, exact=True) for search in searches])
        return Trial(searches, truth, recall, first)

    def _words(self, pool: Ints) -> list[Search]:
        space = self._space
        return [
            Search(space.vectors.unit(row), CALIBRATED_K, row=row, excluded={space.words[row]})
            for row in self._random.choice(pool, QUERIES // 2).tolist()
        ]

    def _analogies(self, pool: Ints) -> list[Search]:
        """In a real analogy b is related to a. Half of these are so, and half are three words at random."""
        space, lists, searches = self._space, self._searcher.lists, []
        in_pool = np.zeros(len(space.words), bool)
        in_pool[pool] = True
        for number, (a, b, c) in enumerate(self._random.choice(pool, (QUERIES, 3)).tolist()):
            if number % 2 and lists and (near := lists.of(a)) is not None and in_pool[near].any():
                b = int(self._random.choice(near[in_pool[near]]))
            units = space.vectors.unit([a, b, c])
            asked = {space.words[row] for row in (a, b, c)}
            searches.append(Search(unit(units[1] - units[0] + units[2]), CALIBRATED_K, near=(b, c), excluded=asked))
        return searches
