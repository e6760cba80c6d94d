"""Finds the best k: takes candidates from the cheapest source that has enough, then scores and filters."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np

from firth.numerics.arrays import Ints
from firth.runtime import budget
from firth.search import exact
from firth.search.index import Index, SearchParameters
from firth.search.neighbor_lists import DEPTH, NeighborLists
from firth.search.request import Hit, Search
from firth.space import Space

# The index is calibrated apart for a word's own vector, a sum of words that have lists, and any other.
Kind = Literal["word", "sum", "vector"]
DEPTHS = (10, 30, 100, 300, 1000)  # past the first, all kinds share the reach of the next depth
SPARE = 2  # candidates beyond k, for the asked words in other letter case
MOST_ASKED = 3  # words left out in the questions that recall is measured on
HIT_WORK = 10_000


class Searcher:
    def __init__(self, space: Space) -> None:
        self._space, file = space, space.file
        self.lists = (
            NeighborLists(file.section("neighbor_lists").arrays) if "neighbor_lists" in file else None
        )
        self.index: Index | None = None
        self.reach: dict[str, SearchParameters] = {}  # a kind that is missing is scanned
        if "index" in file:
            section = file.section("index")
            self.reach = {
                kind: SearchParameters(**reach) for kind, reach in section.settings["reach"].items()
            }
            self.index = Index(section.arrays) if self.reach else None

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

    def kind(self, search: Search) -> tuple[Kind, list[Ints]]:
        """Also the lists whose members are worth scoring."""
        lists = [self.lists.of(row) if self.lists else None for row in search.near]
        known = [found for found in lists if found is not None]
        if search.row >= 0 and not (self.lists and self.lists.of(search.row) is not None):
            return "word", known
        return "sum" if lists and len(known) == len(lists) else "vector", known

    def _candidates(self, search: Search) -> Iterator[tuple[Ints, bool]]:
        """Ever larger sets of rows that hold the best, each with whether there can be no more."""
        wanted = _wanted(search)
        if not search.exact and search.within is None and search.combine is None:
            if self.lists and search.k <= DEPTH and (listed := self.lists.of(search.row)) is not None:
                yield listed[: wanted - 1], False
                yield listed, False
            if (proposed := self._from_index(search)) is not None:
                yield proposed, False
        within, counts = search.within, self._space.frequency.counts
        if search.min_count and counts is not None:
            budget.spend(len(counts))
            often = counts >= search.min_count
            within = np.flatnonzero(often) if within is None else within[often[within]]
        queries = np.atleast_2d(search.query)
        while True:
            rows = exact.nearest(self._space.vectors, queries, wanted, within, search.combine)[0][0]
            yield rows[rows >= 0], rows[-1] < 0
            wanted *= 8

    def _from_index(self, search: Search) -> Ints | None:
        kind, lists = self.kind(search)
        if self.index is None or (reach := self._reach(search, kind)) is None:
            return None
        rows = self.index.candidates(search.query, reach)
        if len(rows) < _wanted(search):
            return None
        if lists:
            rows = np.sort(np.concatenate([rows, *lists]))
            rows = rows[np.append(True, rows[1:] != rows[:-1])]
        return rows

    def _reach(self, search: Search, kind: Kind) -> SearchParameters | None:
        if search.min_count:  # it keeps few of the candidates, and not those that recall was measured on
            return None
        depth = search.k + max(0, len(search.excluded) - MOST_ASKED)
        if depth <= DEPTHS[0]:
            return self.reach.get(kind)
        return next((self.reach.get(f"k{k}") for k in DEPTHS if depth <= k), None)

    def _choose(self, search: Search, rows: Ints) -> tuple[list[Hit], bool]:
        """The best of `rows` that pass the filters, and whether more rows could add nothing."""
        budget.spend(HIT_WORK * search.k)
        space = self._space
        rows = rows.astype(np.intp)
        scores = space.vectors.scores(search.query, rows)
        if search.combine:
            scores = search.combine(scores)
        order = np.lexsort((rows, -scores))
        if search.min_count and space.frequency.counts is not None:
            order = order[space.frequency.counts[rows[order]] >= search.min_count]
        hits: list[Hit] = []
        word_at, floor, cosine = space.words.__getitem__, search.min_score, search.combine is None
        for row, score in zip(rows.take(order).tolist(), scores.take(order).tolist(), strict=True):
            if cosine and not -1 <= score <= 1:
                score = 1.0 if score > 0 else -1.0
            if floor is not None and score < floor:
                return hits, True
            word = word_at(row)
            if word not in search.excluded and word.casefold() not in search.excluded_in_any_case:
                hits.append(_hit(Hit, (word, score)))
                if len(hits) == search.k:
                    return hits, True
        return hits, False

    def _shares_a_scan(self, search: Search) -> bool:
        if search.within is not None or search.combine or search.min_count or len(search.excluded) > 100:
            return False
        listed = self.lists and search.k <= DEPTH and self.lists.of(search.row) is not None
        return search.exact or not (listed or self._reach(search, self.kind(search)[0]))


_hit = tuple.__new__  # a third of the cost of calling Hit


def _wanted(search: Search) -> int:
    return search.k + len(search.excluded) + SPARE
