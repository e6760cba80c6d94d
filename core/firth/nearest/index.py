"""The IVF-PQ index: cells of similar rows, and a code for each row that estimates its score.

Cells are probed from the most promising on, until the k-th score has a calibrated lead over the promise of
the next. A code may undersell its row, so each estimate is raised by its cell's quantisation error, and every
row whose raised estimate reaches the k-th score is scored from its stored vector.
"""

import math
from bisect import bisect_left

import numpy as np

from firth.nearest import exact
from firth.nearest.graph import read_steps
from firth.nearest.inverted_lists import CODEWORDS, InvertedLists, lists_fit
from firth.nearest.rotation import rotate
from firth.numerics.arrays import Array, Floats, Ints, top_k
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section

SECTION = "codes"
FEWEST = 10  # A search for fewer rows is as careful as one for this many.
# These were chosen for speed on spaCy's en_core_web_lg and a skip-gram model of Wikipedia.
PROMISE = 0.4  # A cell promises the score of a row whose residual has this cosine with the query.
DISCOUNT = 0.04  # A promise counts for so much less with each factor of e in its cell's rank.
FIRST_PROBES, GROWTH = (
    24,
    5,
)  # A round has its own cost, but one that is too long may be more than was needed.
POOL, FIRST_SCORED = 8, 3  # For each row that is wanted, so many estimates are kept, and scored at once.
DEVIATIONS = 2.0  # Estimates are raised by this many standard deviations of the worst code in their cell.
ROUNDING_ERROR = 0.01  # Rounding the query and FAISS's tables adds as much as a code this far off.


class Index:
    def __init__(self, space: Space, section: Section) -> None:
        arrays, self._file, self._vectors = section.arrays, space.file, space.vectors
        if not _fit(arrays, *space.vectors.shape):
            raise space.file.damaged("the parts of its index do not fit together")
        self.assignments, self._phases = arrays["assignments"], arrays["phases"]
        self._lists = InvertedLists(arrays["codebook"], arrays["halvings"], arrays["sizes"], arrays["lists"])
        self._centroids: Floats = arrays["centroids"] * arrays["scales"][:, None]
        self._reach = arrays["spreads"] * PROMISE
        self._raise = DEVIATIONS * (arrays["errors"] + ROUNDING_ERROR) / math.sqrt(len(self._phases))
        self.cells, self._steps = len(self._reach), read_steps(space, section.settings["steps"])
        self.discounts = DISCOUNT * np.log(np.arange(1, self.cells + 1, dtype=np.float32))
        self.discounts[:FIRST_PROBES] = -9  # These are always probed.
        self.work = len(arrays["lists"]) // 2  # of probing every cell, in the units of `budget`
        self._row_work = exact.gather_work(self._vectors, 1)
        self._most = exact.work(self._vectors) // self._row_work  # To score more rows, a scan is cheaper.

    def promise(self, queries: Floats) -> Floats:
        """For a unit query, or each of several, what the best rows of each cell may score."""
        promise: Floats = rotate(queries, self._phases) @ self._centroids.T + self._reach
        return promise

    def candidates(self, query: Floats, k: int, allowed: Array | None = None) -> Ints | None:
        """The best `k` rows or more for a unit query, best first, or None where a scan is needed or cheaper.

        `allowed` is a bitmap of the rows that may be given.
        """
        budget.spend(self._centroids.size)
        k, rotated = max(k, FEWEST), rotate(query, self._phases)
        centres = self._centroids.dot(rotated)
        promise, offsets = centres + self._reach, centres + self._raise
        order = (-promise).argsort()
        lead = next((lead for lead, floor in self._steps if promise.item(order.item(0)) >= floor), None)
        shortfalls = self.discounts - promise.take(order)  # These rise.
        probed, probes = 0, self.cells if lead is None else min(FIRST_PROBES, self.cells)
        best: tuple[Ints, Floats] | None = np.empty(0, np.int64), np.empty(0, np.float32)
        while best and probed < probes:
            cells, probed = order[probed:probes], probes
            best = self._probe(query, rotated, cells, offsets.take(cells), k, allowed, *best)
            if not best or lead is None:
                break
            needed = (
                bisect_left(shortfalls.data, lead - best[1].item(-1)) if len(best[1]) == k else self.cells
            )
            # Where many of the best rows came late, the query is of a kind that the promises do not suit.
            late = promise.take(self.assignments.take(best[0])) < promise.item(order.item(probed // 2))
            probes = min(
                max(needed, 2 * probed * (np.count_nonzero(late) > k // 8)), GROWTH * probed, self.cells
            )
        return best[0] if best and len(best[0]) == k else None

    def _probe(
        self,
        query: Floats,
        rotated: Floats,
        cells: Ints,
        offsets: Floats,
        k: int,
        allowed: Array | None,
        held: Ints,
        held_scores: Floats,
    ) -> tuple[Ints, Floats] | None:
        """The best `k` of the rows `held` and those of `cells`, and their scores."""
        count = POOL * k + len(cells) // 2  # A query that needs many cells has many rows that score alike.
        while count <= self._most:
            budget.spend(self.work * len(cells) // self.cells + count * self._row_work)
            rows, bounds = self._lists.best(rotated, cells, offsets, count, allowed)
            if rows.item(-1) < 0:
                rows, bounds = rows[rows >= 0], bounds[rows >= 0]
            if rows.view(np.uint64).max(initial=0) >= len(self.assignments):
                raise self._file.damaged("its index names a row that it does not have")
            scores, scored, reach = held_scores, 0, min(FIRST_SCORED * k, len(rows))
            while scored < reach:
                scores = np.concatenate([scores, self._vectors.scores(query, rows[scored:reach])])
                least = np.partition(scores, -k)[-k] if len(scores) >= k else -np.inf
                scored, reach = reach, min(int(np.count_nonzero(bounds > least)), 4 * reach)
            raised = self._raise.take(self.assignments.take(rows[:scored]))
            errors = (bounds[:scored] - scores[len(held) :]) / raised - 1
            if not errors.dot(errors) <= 2 * scored:  # The codes are far worse than the index says.
                return None
            if scored < count:
                rows = np.concatenate([held, rows[:scored]])
                places = top_k(scores, k, rows)
                return rows.take(places), scores.take(places)
            count *= POOL
        return None

    def lowest_cosine(self, query: Floats) -> float:
        """A cautious guess at the lowest cosine of any row with a unit query."""
        return -float(self.promise(-query).max())


def _fit(arrays: dict[str, Array], count: int, dim: int) -> bool:
    """Checksums find damage, but not forgery, so all that native code relies on has to be tested."""
    cells, width = arrays["sizes"].size, arrays["phases"].size
    expected: dict[str, object] = {
        **dict.fromkeys(("scales", "spreads", "errors"), ((cells,), np.float32)),
        "centroids": ((cells, width), np.int8),
        "assignments": ((count,), np.uint16),
        "phases": ((width,), np.float32),
        "codebook": ((width // 2, CODEWORDS, 2), np.float32),
        "halvings": ((cells,), np.uint8),
        "sizes": ((cells,), np.uint32),
        "lists": ((arrays["lists"].size,), np.uint8),
    }
    return bool(
        all((arrays[name].shape, arrays[name].dtype) == kind for name, kind in expected.items())
        and all((np.abs(arrays[name]) < 100).all() for name in expected if arrays[name].dtype == np.float32)
        and arrays["assignments"].max() < cells <= 1 << 16
        and width >= dim
        and width % 4 == 0
        and np.allclose(np.abs(arrays["phases"].view(np.complex64)), 1)
        and arrays["errors"].min() >= 0
        and lists_fit(arrays["codebook"], arrays["sizes"], arrays["lists"])
    )
