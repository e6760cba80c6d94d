"""Finds the best k: takes candidates from the cheapest source that has enough, then scores and filters.

A stored word is looked up in its list. Any other query that is near a stored word walks the graph from there.
The index answers the rest, and those whose k-th score is under the floor that was calibrated for a list or a
walk. The scan comes last. Every score that is given comes from the stored vector.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from firth.nearest import exact, graph, index, released
from firth.nearest.cosmul import cosmul, cosmul_candidates
from firth.nearest.request import LEAST_COSINE, LEAST_RAW_COSINE, SPARE, Hit, Search
from firth.numerics.arrays import Floats, Ints
from firth.runtime import budget
from firth.runtime.once import once_property
from firth.space import Space

SECTIONS = (index.SECTION, graph.SECTION, *released.SECTIONS)


def describe_search(space: Space) -> dict[str, Any]:
    """How the model is searched, and the recall that was measured when it was written."""
    file, names = space.file, (index.SECTION, released.INDEX)
    found: dict[str, Any] = {"index": "IVF-PQ" if any(name in file for name in names) else "exact scan"}
    if index.SECTION in file:
        found["recall"] = file.section(index.SECTION, verify=False).settings["recall"]
    if graph.SECTION in file:
        settings = file.section(graph.SECTION, verify=False).settings
        found |= {"listed": settings["listed"], "walks": bool(settings["steps"])}
    if any(name in file for name in released.SECTIONS):
        found["note"] = "Its index is of an earlier firth. Run firth convert on it for faster searches."
    return found


class Searcher:
    def __init__(self, space: Space) -> None:
        self._space, self._graph = space, None
        if graph.SECTION in space.file:
            self._graph = graph.Graph(space, space.file.section(graph.SECTION))
        elif released.LISTS in space.file:
            self._graph = graph.Graph(space, released.graph_section(space))

    @once_property
    def _index(self) -> index.Index | None:
        file = self._space.file
        names = (name for name in (index.SECTION, released.INDEX) if name in file)
        return next((index.Index(self._space, file.section(name)) for name in names), None)

    def warm(self) -> None:
        if self._index and self._graph and self._graph.steps:
            self._graph.walk(self._space.vectors.unit(0), [0], 1, LEAST_COSINE, self._graph.steps[0])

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
        if len(listed := self._listed(search, wanted - 1)) >= max(search.k, wanted - 8):
            yield np.array(listed), False
            yield np.array(self._listed(search, 8 * wanted)), False
        elif (walked := self._walked(search, wanted)) is not None:
            yield walked, False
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

    def _listed(self, search: Search, most: int) -> list[int]:
        if self._graph is None or search.exact or search.within is not None:
            return []
        return self._graph.listed(search.row, most)

    def _walked(self, search: Search, wanted: int) -> Ints | None:
        """A stored word never walks: where its list falls short, so would a walk."""
        links, query, seeds = self._graph, search.query, search.seeds
        if search.row >= 0 or search.exact or search.within is not None or search.min_count or query.ndim > 1:
            return None
        if not (links and links.steps and len(seeds) < graph.FEWEST and links.can_walk(wanted)):
            return None
        if search.raw and not seeds and self._index:
            closest = self._index.closest(query)
            seeds = closest[self._space.vectors.scores(query, closest) >= LEAST_RAW_COSINE].tolist()
        near = LEAST_RAW_COSINE if search.raw else LEAST_COSINE
        step = links.steps[-1 if len(seeds) > 1 and wanted <= graph.MOST // 2 else 0]
        return links.walk(query, seeds, wanted, near, step) if seeds else None

    def _allowed(self, search: Search) -> Ints | None:
        """The rows that pass `within` and `min_count`. None stands for all."""
        within, counts = search.within, self._space.frequency.counts
        if not search.min_count or counts is None:
            return within
        budget.spend(len(counts))
        often = counts >= search.min_count
        return np.flatnonzero(often) if within is None else within[often[within]]

    def _from_index(self, search: Search, wanted: int, within: Ints | None) -> Ints | None:
        if (finder := self._index) is None:
            return None
        vectors, bitmap = self._space.vectors, None
        if within is not None:
            if exact.gather_work(vectors, len(within)) < finder.work:
                return None
            allowed = np.zeros(len(vectors), bool)
            allowed[within] = True
            bitmap = np.packbits(allowed, bitorder="little")

        def nearest(query: Floats, count: int) -> Ints | None:
            walked = self._walked(replace(search, query=query), count)
            return finder.candidates(query, count, bitmap) if walked is None else walked

        if search.query.ndim > 1:
            return cosmul_candidates(nearest, finder, vectors, search.query, wanted)
        gap = released.calibrated_gap(self._space, search, wanted) if within is None else 0
        return finder.candidates(search.query, wanted, bitmap, gap, search.raw)

    def _choose(self, search: Search, rows: Ints) -> tuple[list[Hit], bool]:
        """The best of `rows` that pass the filters, and whether more rows could add nothing."""
        budget.spend(budget.OBJECT * search.k)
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
                hits.append(tuple.__new__(Hit, (word, score)))  # This takes a third as long as `Hit`.
                if len(hits) == k:
                    return hits, True
        return hits, False

    def _shares_a_scan(self, search: Search) -> bool:
        if search.within is not None or search.query.ndim > 1 or search.min_count:
            return False
        return (search.exact or not (self._index or self._listed(search, 1))) and len(search.excluded) <= 100


def _wanted(search: Search) -> int:
    """A caller who excludes the results so far leaves their misses on top, so that search goes deeper.

    The extra depth holds the recall on spaCy's en_core_web_lg, for pages of one result or more.
    """
    return search.k + len(search.excluded) + SPARE + (3 * search.skipped + 20) * (search.skipped > 1)
