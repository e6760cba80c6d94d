from collections.abc import Sequence

import numpy as np

from firth.search import exact
from firth.search.request import Hit, Search
from firth.space import Space


class Searcher:
    def __init__(self, space: Space) -> None:
        self._space = space

    def find(self, search: Search) -> list[Hit]:
        want = search.k + 8 + len(search.excluded)
        rows, scores = exact.nearest(
            self._space.vectors, np.atleast_2d(search.query), want, search.within, search.combine
        )
        hits = [
            Hit(self._space.words[r], s)
            for r, s in zip(rows[0].tolist(), scores[0].tolist(), strict=True)
            if r >= 0
        ]
        return [
            h
            for h in hits
            if h.word not in search.excluded and h.word.casefold() not in search.excluded_in_any_case
        ][: search.k]

    def find_all(self, searches: Sequence[Search]) -> list[list[Hit]]:
        return [self.find(search) for search in searches]

    def warm(self) -> None:
        pass
