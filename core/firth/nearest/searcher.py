"""Finds the best k: takes candidates from the cheapest source that has enough, then scores and filters."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from firth.nearest import exact, flat, index, neighbor_lists
from firth.nearest.cells import CellIndex
from firth.nearest.cosmul import cosmul, cosmul_candidates
from firth.nearest.request import SPARE, Hit, Search
from firth.numerics.arrays import Ints
from firth.runtime import budget
from firth.space import Space

INDEXES: dict[str, type[CellIndex]] = {index.SECTION: index.Index, flat.SECTION: flat.FlatIndex}
# The last is the index of firth 0.1. It is never read: it cannot hold the recall, and FAISS would parse it.
SECTIONS = (*INDEXES, neighbor_lists.SECTION, "index")
EASY_DEPTH = 16  # up to so many rows are found with the margins that were calibrated for words or analogies
HIT_WORK = 10_000


def describe_search(space: Space) -> dict[str, Any]:
    """How the model is searched, and the recall that was measured when it was written."""
    for name, kind in INDEXES.items():
        if name in space.file:
            return {"index": kind.name, **space.file.section(name, verify=False).settings}
    outdated = {"note": "Its index is of firth 0.1. Run firth convert on it for faster searches."}
    return {"index": "exact scan", **(outdated if "index" in space.file else {})}


class Searcher:
    def __init__(self, space: Space) -> None:
        self._space, file = space, space.file
        self._lists = None
        if neighbor_lists.SECTION in file:
            self._lists = neighbor_lists.NeighborLists(space, file.section(neighbor_lists.SECTION))
        indexes = (kind(space, file.section(name)) for name, kind in INDEXES.items() if name in file)
        self._index = next(indexes, None)

    def find(self, search: Search) -> list[Hit]:
        for rows, last in self._candidates(search):
            hits, ended = self._choose(search, rows)
            if ended or last:
                break
        return hits

    def find_all(self, searches: Sequence[Search]) -> list[list[Hit]]:
        """The same answers as `find` gives, with one pass over the vectors for all that need a scan."""
        shared = [place for place, search in enumerate(searches) if self._shares_a_scan(search)]
        found: dict[int, list[Hit]] = {}
        if len(shared) > 1:
            queries = np.array([searches[place].query for place in shared])
            best, _ = exact.nearest(self._space.vectors, queries, max(_wanted(searches[p]) for p in shared))
            for place, rows in zip(shared, best, strict=True):
                hits, ended = self._choose(searches[place], rows[rows >= 0])
                if ended or rows[-1] < 0:
                    found[place] = hits
        return [found[place] if place in found else self.find(s) for place, s in enumerate(searches)]

    def _candidates(self, search: Search) -> Iterator[tuple[Ints, bool]]:
        """Ever larger sets of rows that hold the best, each with whether there can be no more."""
        wanted, vectors = _wanted(search), self._space.vectors
        if (listed := self._listed(search)) is not None:
            yield listed[: wanted - 1], False
            yield listed, False
        within = self._allowed(search)
        while not search.exact and (proposed := self._from_index(search, wanted, within)) is not None:
            yield proposed, False
            wanted *= 8
        while True:
            if search.query.ndim == 1:
                rows = exact.candidates(vectors, search.query, wanted, within)
            else:
                rows = exact.nearest(vectors, search.query, wanted, within, cosmul)[0][0]
                rows = rows[rows >= 0]
            yield rows, len(rows) < wanted
            wanted *= 8

    def _listed(self, search: Search) -> Ints | None:
        if self._lists is None or search.exact or search.within is not None or search.k > self._lists.depth:
            return None
        return self._lists.of(search.row)

    def _allowed(self, search: Search) -> Ints | None:
        """The rows that pass `within` and `min_count`. None stands for all."""
        within, counts = search.within, self._space.frequency.counts
        if not search.min_count or counts is None:
            return within
        budget.spend(len(counts))
        often = counts >= search.min_count
        return np.flatnonzero(often) if within is None else within[often[within]]

    def _from_index(self, search: Search, wanted: int, within: Ints | None) -> Ints | None:
        if self._index is None:
            return None
        vectors, bitmap = self._space.vectors, None
        if within is not None:
            if exact.gather_work(vectors, len(within)) < self._index.work:
                return None
            allowed = np.zeros(len(vectors), bool)
            allowed[within] = True
            bitmap = np.packbits(allowed, bitorder="little")
        if search.query.ndim > 1:
            return cosmul_candidates(self._index, vectors, search.query, wanted, bitmap)
        chosen = self._index.for_raw_vectors() if search.raw else self._index
        if within is None and wanted <= EASY_DEPTH:
            if search.analogy:
                chosen = chosen.for_analogies
            elif search.row >= 0 and (self._lists is None or self._lists.of(search.row) is None):
                chosen = chosen.for_words
        return chosen.candidates(search.query, wanted, bitmap)

    def _choose(self, search: Search, rows: Ints) -> tuple[list[Hit], bool]:
        """The best of `rows` that pass the filters, and whether more rows could add nothing."""
        budget.spend(HIT_WORK * search.k)
        space, cosine = self._space, search.query.ndim == 1
        if search.min_count and space.frequency.counts is not None:
            rows = rows[space.frequency.counts[rows] >= search.min_count]
        scores = space.vectors.scores(search.query, rows)
        if not cosine:
            scores = cosmul(scores)
        ranked = sorted(zip((-scores).tolist(), rows.tolist(), strict=True))
        hits: list[Hit] = []
        word_at, floor, k = space.words.__getitem__, search.min_score, search.k
        excluded, in_any_case = search.excluded, search.excluded_in_any_case
        for negated, row in ranked:
            score = -negated
            if cosine and not -1.0 <= score <= 1.0:
                score = 1.0 if score > 0 else -1.0
            if floor is not None and score < floor:
                return hits, True
            word = word_at(row)
            if word not in excluded and word not in in_any_case:
                hits.append(_hit(Hit, (word, score)))
                if len(hits) == k:
                    return hits, True
        return hits, False

    def _shares_a_scan(self, search: Search) -> bool:
        if search.within is not None or search.query.ndim > 1 or search.min_count:
            return False
        return (
            len(search.excluded) <= 100 and (search.exact or not self._index) and self._listed(search) is None
        )


_hit = tuple.__new__  # a third of the cost of calling Hit


def _wanted(search: Search) -> int:
    return search.k + len(search.excluded) + SPARE
