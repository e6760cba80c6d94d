"""Finds how hard the index must look to hold its recall, by asking it what users ask."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from firth.numerics.arrays import Array, Ints
from firth.runtime.progress import Progress
from firth.search import exact
from firth.search.index import Index, SearchParameters
from firth.search.searcher import DEPTHS, Searcher
from firth.search.trial import Question, Questions, Trial
from firth.space import Space

FREQUENT = 30_000
QUESTIONS = 1000
PROMISED = {"frequent_words": 0.99, "any_word": 0.98, "analogies": 0.95, "analogies_first_answer": 0.99}
CELLS_SHARE = 0.7  # of the loss allowed, how much may be in cells that are not visited
WORTHWHILE = 0.6  # of a scan's work

# A trial, and the shares of its results and of its first answers that may be lost.
Bound = tuple[Trial, tuple[float, float]]


class Calibration:
    def __init__(
        self,
        space: Space,
        searcher: Searcher,
        assignments: Ints,
        usable: Ints,
        listed: int,
        random: np.random.Generator,
    ) -> None:
        """`assignments` has each row's cell. `usable` has the non-zero rows, the most frequent first,
        and the first `listed` of them have neighbour lists."""
        assert searcher.index is not None
        self._index: Index = searcher.index
        self._space, self._searcher, self._homes = space, searcher, assignments
        self._usable, self._listed = usable, listed
        self._questions = Questions(space, searcher, random)

    def run(self) -> dict[str, Any]:
        """The settings of the index section. Their recall is from questions that were not tuned on."""
        reach = self._searcher.reach
        with Progress("Calibrating the index", 3 + len(DEPTHS)) as progress:
            for kind, k, bounds in self._bounds():
                if least := self._least_reach(bounds, k):
                    reach[kind] = least
                progress.advance()
            while True:  # it ends, since a reach that costs more than a scan is scanned
                recall = self._measure()
                short = {name for name, floor in PROMISED.items() if recall[name] < floor}
                kinds = (
                    {"word"}
                    if short & {"frequent_words", "any_word"}
                    else {"sum", "vector"}
                    if short
                    else set()
                )
                if not kinds & reach.keys():
                    break
                for kind in kinds & reach.keys():
                    reach[kind] = SearchParameters(*(1 + int(1.4 * setting) for setting in reach[kind]))
                    if not self._worthwhile(reach[kind]):
                        del reach[kind]
        return {"reach": {kind: settings._asdict() for kind, settings in reach.items()}, "recall": recall}

    def _bounds(self) -> Iterator[tuple[str, int, list[Bound]]]:
        """Each allows less loss than is promised, by about twice the sampling error."""
        draw, usable, listed, k = self._questions, self._usable, self._listed, DEPTHS[0]
        frequent = usable[:FREQUENT]
        words = [self._bound(draw.words(usable[listed:], QUESTIONS), k, 0.015)]
        if listed < len(frequent):
            words.append(self._bound(draw.words(frequent[listed:], QUESTIONS // 2), k, 0.007))
        yield "word", k, words
        yield "sum", k, [self._bound(draw.analogies(usable[:listed], QUESTIONS), k, 0.035, 0.005)]
        raw = self._bound(draw.words(frequent, QUESTIONS // 2, as_vectors=True), k, 0.02)
        yield "vector", k, [raw, self._bound(draw.analogies(usable, QUESTIONS), k, 0.035, 0.005)]
        for k in DEPTHS[1:]:
            count = 30 + 3000 // k
            mixed = draw.words(frequent, count), draw.words(usable, count), draw.analogies(frequent, count)
            yield f"k{k}", k, [self._bound(list(itertools.chain(*mixed)), k, 0.025)]

    def _bound(self, questions: list[Question], k: int, lost: float, first_lost: float = 1) -> Bound:
        return Trial(self._space, self._searcher, questions, k), (lost, first_lost)

    def _least_reach(self, bounds: list[Bound], k: int) -> SearchParameters | None:
        """None where nothing that holds is clearly cheaper than a scan."""
        index = self._index
        nprobe = max(
            _least(trial.losses_by_nprobe(index, self._homes), CELLS_SHARE * np.array(allowed))
            for trial, allowed in bounds
        )
        wide = SearchParameters(max(2, nprobe), 400 + 10 * k)
        while self._worthwhile(wide._replace(candidates=wide.candidates // 3)):
            needed = max(
                _least(trial.losses_by_candidates(index, wide), allowed) for trial, allowed in bounds
            )
            if needed <= wide.candidates:
                reach = SearchParameters(wide.nprobe, max(needed, k + 30))
                return reach if self._worthwhile(reach) else None
            wide = SearchParameters(1 + int(1.3 * wide.nprobe), 3 * wide.candidates)
        return None

    def _worthwhile(self, reach: SearchParameters) -> bool:
        return self._index.work(reach) < WORTHWHILE * exact.work(self._space.vectors)

    def _measure(self) -> dict[str, float]:
        draw, frequent = self._questions, self._usable[:FREQUENT]
        kinds = draw.words(frequent, 500), draw.words(self._usable, 500), draw.analogies(frequent, QUESTIONS)
        common, words, sums = (
            Trial(self._space, self._searcher, kind, DEPTHS[0]).measure() for kind in kinds
        )
        return dict(zip(PROMISED, (common[0], words[0], *sums), strict=True))


def _least(losses: Array, allowed: Array | tuple[float, float]) -> int:
    """The first setting within bounds, or one past the last. Losses only fall as the setting grows."""
    return int((losses > allowed).any(axis=1).sum())
