"""The IVF-Flat index. It has cells but no codes, so it is very small, and it scores the stored rows."""

import math
from functools import partial

import numpy as np

from firth.nearest import exact
from firth.nearest.cells import FEWEST, WITNESSES, CellIndex, Estimates
from firth.numerics.arrays import Array, Floats, Ints
from firth.runtime import budget

SECTION = "ivf"


class FlatIndex(CellIndex):
    name = "IVF-Flat"
    most_visited = 0.35
    caution = 1.3  # the best rows of a hard query are spread over many small cells, each with a slim chance

    def _load(self, arrays: dict[str, Array]) -> bool:
        self.work = exact.work(self._vectors)
        self._members = self.members()
        return bool(arrays["centroids"].shape[1] == self._vectors.dim)

    def candidates(self, query: Floats, k: int, allowed: Array | None = None) -> Ints | None:
        k = max(k, FEWEST)
        budget.spend(self._centroids.size)
        _, (rows, _, _) = self._visit(self._centroids.dot(query), k, partial(self._best, query, allowed))
        return rows[:k] if len(rows) >= k else None

    def _best(self, query: Floats, allowed: Array | None, chosen: Array, k: int) -> Estimates:
        rows = np.concatenate([self._members[cell] for cell in chosen.nonzero()[0].tolist()])
        if allowed is not None:
            rows = rows[allowed.take(rows >> 3) >> (rows & 7) & 1 == 1]
        rows = exact.candidates(self._vectors, query, max(k, WITNESSES), rows)
        scores = self._vectors.scores(query, rows)
        order = np.lexsort((rows, -scores))
        return rows.take(order), scores.take(order), -math.inf
