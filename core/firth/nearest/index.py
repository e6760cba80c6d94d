"""The IVF-PQ index: cells of similar rows, and a code for each row that estimates its score.

Cells are probed in the order of an optimistic score, until the k-th row's leads that of the next cell by a
calibrated margin. A code may undersell its row, so each estimate is raised by its cell's quantisation error,
and every row whose raised estimate reaches the k-th score is scored from its stored vector.
"""

import math
from bisect import bisect_left

import numpy as np

from firth.nearest import exact
from firth.nearest.graph import read_steps
from firth.nearest.inverted_lists import CODEWORDS, InvertedLists, lists_fit, rotate
from firth.numerics.arrays import Array, Floats, Ints, top_k
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section, has_layout

SECTION = "codes"
FEWEST = 10  # A search for fewer rows is as careful as one for this many.
# These were chosen for speed on spaCy's en_core_web_lg and a skip-gram model of Wikipedia.
OPTIMISM = 0.4  # A cell's score is that of a row whose residual has this cosine with the query.
RANK_PENALTY = 0.08  # A cell's score counts for so much less with each factor of e in its rank.
SEED_PROBES, FIRST_PROBES, GROWTH = 6, 24, 6  # A round has a fixed cost, but a long one may be wasted.
POOL, FIRST_SCORED = 8, 3  # For each row that is wanted, so many estimates are kept, and scored at once.
DEVIATIONS = 2.0  # Estimates are raised by this many standard deviations of the worst code in their cell.
# A raw vector, such as a word less its neighbour, may have its best row alone in a cell that promises little.
# A margin so many times as wide holds the recall of that row too, on those models and the built-in one.
RAW_MARGIN = 1.3
ROUNDING_ERROR = 0.01  # Rounding the query and FAISS's tables adds as much as a code this far off.


class Index:
    def __init__(self, space: Space, section: Section) -> None:
        arrays, self._file, self._vectors = section.arrays, space.file, space.vectors
        if not _fit(arrays, *space.vectors.shape):
            raise space.file.damaged("the parts of its index do not fit together")
        self.assignments, self._phases = arrays["assignments"], arrays["phases"]
        self._lists = InvertedLists(arrays["codebook"], arrays["halvings"], arrays["sizes"], arrays["lists"])
        self._centroids: Floats = arrays["centroids"] * arrays["scales"][:, None]
        self._reach = arrays["spreads"] * OPTIMISM
        self._raise = DEVIATIONS * (arrays["errors"] + ROUNDING_ERROR) / math.sqrt(len(self._phases))
        self.cells, self.steps = len(self._reach), read_steps(space, section.settings.get("steps", ()))
        self.penalties = RANK_PENALTY * np.log(np.arange(1, self.cells + 1, dtype=np.float32))
        self.penalties[:FIRST_PROBES] = -9  # These cells are always probed.
        self.work = len(arrays["lists"]) // 2  # This is the cost of probing every cell, for `budget`.
        self._row_work = exact.gather_work(self._vectors, 1)
        self._most = exact.work(self._vectors) // self._row_work  # To score more rows, a scan is cheaper.

    def cell_scores(self, queries: Floats) -> Floats:
        """For a unit query, or each of several, what the best rows of each cell may score."""
        scores: Floats = rotate(queries, self._phases) @ self._centroids.T + self._reach
        return scores

    def closest(self, query: Floats) -> Ints:
        """The row with the best estimate in the best few cells: a guess at the nearest, to start a walk."""
        rotated = rotate(query, self._phases)
        centres = self._centroids.dot(rotated)
        cells = (-centres).argsort()[:SEED_PROBES]
        return self._estimate(rotated, cells, centres, 1, None)[0]

    def candidates(
        self, query: Floats, k: int, allowed: Array | None = None, gap: float = 0, raw: bool = False
    ) -> Ints | None:
        """The best `k` rows or more for a unit query, best first, or None where a scan is needed or cheaper.

        `allowed` is a bitmap of rows. A `gap` takes the cells within it of the best, and needs no margin.
        """
        k, rotated = max(k, FEWEST), rotate(query, self._phases)
        if POOL * k > self._most:
            return None
        centres = self._centroids.dot(rotated)
        cell_scores, offsets = centres + self._reach, centres + self._raise
        ordered = cell_scores.take(order := (-cell_scores).argsort())
        margin = next((margin for margin, floor in self.steps if ordered.item(0) >= floor), math.inf)
        margin *= RAW_MARGIN if raw else 1
        probed, probes = 0, FIRST_PROBES if margin < math.inf else self.cells
        if gap:
            margin, probes = -math.inf, max(FIRST_PROBES, int(np.sum(ordered > ordered[:4][-1] - gap)))
        rows: Ints = order[:0]
        bounds = ordered[:0]
        ceilings = np.full(self.cells, -2.0)  # For each cell, the most that a row outside `rows` may score.
        while len(cells := order[probed:probes]):
            # A query that needs many cells has many rows that score alike.
            probed, count = probed + len(cells), POOL * (k + len(cells) // 4)
            more, raised = self._estimate(rotated, cells, offsets, count, allowed)
            ceilings[cells] = raised[-1] if len(more) == count else -2
            merged = (-(bounds := np.concatenate([bounds, raised]))).argsort(kind="stable")
            rows, bounds = np.concatenate([rows, more]).take(merged), bounds.take(merged)
            best = top_k(scores := self._vectors.scores(query, rows[: FIRST_SCORED * k]), k, rows)
            least = scores.item(best[-1]) if len(best) == k else -1
            needed = bisect_left((self.penalties - ordered).data, margin - least)
            # Where many of the best rows came late, the query is of a kind that the order does not suit.
            late = np.count_nonzero(cell_scores[self.assignments[rows[best]]] < ordered[probed // 2]) > k // 8
            probes = min(max(needed, 2 * probed if late else 0), GROWTH * probed)
        errors = (bounds[: len(scores)] - scores) / self._raise[self.assignments[rows[: len(scores)]]] - 1
        if len(best) < k or not errors.dot(errors) <= 2 * len(errors):  # The codes are worse than they say.
            return None
        # The other rows that may win a place are scored, and cells that may hold more are read again.
        while len(more := rows[len(scores) : min(np.count_nonzero(bounds > least), 4 * len(scores))]):
            best = top_k(scores := np.concatenate([scores, self._vectors.scores(query, more)]), k, rows)
            least = scores.item(best[-1])
        rows, count = rows[best], POOL * k
        while len(cells := (ceilings > least).nonzero()[0]):
            if (count := POOL * (count + len(cells))) > self._most:
                return None
            more, raised = self._estimate(rotated, cells, offsets, count, allowed)
            ceilings[cells] = raised[-1] if len(more) == count else -2
            rows = np.union1d(rows, more[raised > least])
            best = top_k(scores := self._vectors.scores(query, rows), k)
            rows, least = rows[best], scores.item(best[-1])
        return rows

    def _estimate(
        self, rotated: Floats, cells: Ints, offsets: Floats, count: int, allowed: Array | None
    ) -> tuple[Ints, Floats]:
        budget.spend(self._centroids.size + self.work * len(cells) // self.cells + count * self._row_work)
        rows, sums = self._lists.best(rotated, cells, offsets.take(cells), count, allowed)
        if rows.item(-1) < 0:
            rows, sums = rows[rows >= 0], sums[rows >= 0]
        if rows.view(np.uint64).max(initial=0) >= len(self.assignments):
            raise self._file.damaged("its index names a row that it does not have")
        return rows, sums


def _fit(arrays: dict[str, Array], count: int, dim: int) -> bool:
    """Checksums find damage, but not forgery, so all that native code relies on has to be tested."""
    cells, width = arrays["sizes"].size, arrays["phases"].size
    floats = {"phases": ("f", width), "codebook": ("f", width // 2, CODEWORDS, 2)}
    floats |= dict.fromkeys(("scales", "spreads", "errors"), ("f", cells))
    return bool(
        has_layout(arrays, centroids=("b", cells, width), assignments=("H", count), **floats)
        and has_layout(arrays, halvings=("B", cells), sizes=("I", cells), lists=("B", arrays["lists"].size))
        and all((np.abs(arrays[name]) < 100).all() for name in floats)
        and arrays["assignments"].max() < cells <= 1 << 16
        and width >= dim
        and width % 4 == 0
        and np.allclose(np.abs(arrays["phases"].view(np.complex64)), 1)
        and arrays["errors"].min() >= 0
        and lists_fit(arrays["codebook"], arrays["sizes"], arrays["lists"])
    )
