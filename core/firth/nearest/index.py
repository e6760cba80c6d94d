"""The IVF-PQ index, whose codes estimate the scores of a cell's rows.

A code may undersell its row. So each estimate is raised by a margin for its cell's quantisation error, and
every row whose raised estimate reaches the k-th true score is scored from its stored vector. As with cells,
the search goes on for several times as many rows as it took to find nine in ten of the best.
"""

import math
import operator
from bisect import bisect_right
from functools import partial

import numpy as np

from firth.nearest import exact
from firth.nearest.cells import FEWEST, SLACK, CellIndex, Estimates, have_kinds
from firth.nearest.inverted_lists import CODEWORDS, InvertedLists, lists_fit
from firth.nearest.rotation import rotate
from firth.numerics.arrays import Array, Floats, Ints
from firth.runtime import budget

SECTION = "ivfpq"
POOL = 6  # estimates kept for each row that is wanted
FIRST_SCORED = 4  # rows that are scored at once for each that is wanted
ROUNDING_ERROR = 0.01  # rounding the query and FAISS's tables adds as much as a code this far off


class Index(CellIndex):
    name = "IVF-PQ"

    def _load(self, arrays: dict[str, Array]) -> bool:
        if not _codes_fit(arrays, self._vectors.dim):
            return False
        self._phases = arrays["phases"]
        self._lists = InvertedLists(arrays["codebook"], arrays["halvings"], arrays["sizes"], arrays["lists"])
        self._deviations = (arrays["errors"] + ROUNDING_ERROR) / math.sqrt(len(self._phases))
        self.work = len(arrays["lists"]) // 2
        self._cell_work = self.work // len(self._radii)
        self._row_work = exact.gather_work(self._vectors, 1)
        self._most = exact.work(self._vectors) // (POOL * self._row_work)  # for more rows, a scan is cheaper
        return True

    def _turned(self, query: Floats) -> Floats:
        return rotate(query, self._phases)

    def candidates(self, query: Floats, k: int, allowed: Array | None = None) -> Ints | None:
        k = max(k, FEWEST)
        if k > self._most:
            return None
        budget.spend(self._centroids.size)
        rotated = rotate(query, self._phases)
        centres = self._centroids.dot(rotated)
        estimate = partial(self._estimate, rotated, centres + self._raise, allowed)
        visited, (rows, bounds, ceiling) = self._visit(centres, k, estimate)
        while len(rows) >= k:
            found = self._rescore(query, rows, bounds, k)
            if found is None:
                break
            best, floor = found
            if ceiling <= floor:
                return best
            if len(rows) > self._most:
                break
            rows, bounds, ceiling = estimate(visited, len(rows))
        return None

    def _estimate(
        self, rotated: Floats, offsets: Floats, allowed: Array | None, chosen: Array, k: int
    ) -> Estimates:
        """Well over `k` best rows of the chosen cells, their raised estimates, and the most of any other."""
        cells = chosen.nonzero()[0]
        count = POOL * k + len(cells)  # a query that needs many cells has many rows that score alike
        budget.spend(len(cells) * self._cell_work + count * self._row_work)
        rows, bounds = self._lists.best(rotated, cells, offsets.take(cells), count, allowed)
        unsigned = rows.view(np.uint64)
        if unsigned.item(unsigned.argmax()) < len(self._assignments):  # so none is negative either
            return rows, bounds, bounds.item(-1)
        if rows.max() >= len(self._assignments):
            raise self._file.damaged("its index names a row that it does not have")
        return rows[rows >= 0], bounds[rows >= 0], -math.inf

    def _rescore(self, query: Floats, rows: Ints, bounds: Floats, k: int) -> tuple[Ints, float] | None:
        """The best `k` of `rows`, and the estimate down to which rows had to be scored to be sure of them.

        None if the estimates are far worse than the index says.
        """
        first = rows[: FIRST_SCORED * k]
        scores = self._vectors.scores(query, first)
        raised = self._raise.take(self._assignments.take(first))
        errors = (bounds[: len(first)] - scores - raised) / raised
        if not errors.dot(errors) < 4 * len(errors):
            return None
        while True:
            least = np.sort(scores).item(-k)
            places = (scores >= least).nonzero()[0]
            depth = int(self._margins.patience * places.item(k - 1 - k // 10))
            floor = min(least, bounds.item(depth)) if depth < len(bounds) else -math.inf
            last = bisect_right(bounds.data, -floor, key=operator.neg)
            if last <= len(scores) * (1 + SLACK / 2):
                return rows.take(places), floor
            scores = np.concatenate([scores, self._vectors.scores(query, rows[len(scores) : last])])


def _codes_fit(arrays: dict[str, Array], dim: int) -> bool:
    cells, width = arrays["centroids"].shape
    expected = {
        "phases": ((width,), np.float32),
        "codebook": ((width // 2, CODEWORDS, 2), np.float32),
        "errors": ((cells,), np.float32),
        "halvings": ((cells,), np.uint8),
        "sizes": ((cells,), np.uint32),
        "lists": ((arrays["lists"].size,), np.uint8),
    }
    return bool(
        have_kinds(arrays, expected)
        and width >= dim
        and width % 4 == 0
        and np.allclose(np.abs(arrays["phases"].view(np.complex64)), 1)
        and arrays["errors"].min() >= 0
        and lists_fit(arrays["codebook"], arrays["sizes"], arrays["lists"])
    )
