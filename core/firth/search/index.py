"""The approximate index (IVF-PQ), and a search of it that widens until its own results show it to be safe.

A search can miss a row in two ways, and checks for each.

The row's cell was not visited. Cells are visited from the most promising on. An easy query finds its best
rows in the first few, and a hard one finds them all along the way, so the search goes on until it has
visited several times as many cells as held nine in ten of its best rows. It also visits every cell that is
wide enough to hold a better row by chance.

The row's code undersold it. So each estimate is raised by a margin for its cell's quantisation error, and
every row whose raised estimate reaches the k-th true score is scored from its stored vector. Here too the
search goes on for several times as many rows as it took to find nine in ten of the best.
"""

import copy
import math
import operator
from bisect import bisect_right
from typing import NamedTuple, Self

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
from firth.runtime import budget
from firth.search import exact
from firth.search.inverted_lists import CODEWORDS, InvertedLists, lists_fit
from firth.search.rotation import rotate
from firth.space import Space
from firth.storage.layout import Section

SECTION = "ivfpq"
HEAD_START = 17  # cells added to those that a query took, since one that seems easy may have been lucky
USUAL_RANK = 5  # the cells that an easy query takes, for which the first round is enough
SLACK = 0.2  # the share by which a search may fall short of its margins, to save a round
POOL = 6  # estimates kept for each row that is wanted
FIRST_SCORED = 4  # rows that are scored at once for each that is wanted
WITNESSES = 24  # the least number of best rows whose cells show how hard a query is
FEWEST = 10  # a search for fewer rows is as careful as one for this many
PROMISE = 0.4  # cells are ordered by the score of a row whose residual has this cosine with the query
ROUNDING_ERROR = 0.01  # rounding the query and FAISS's tables adds as much as a code this far off


class Margins(NamedTuple):
    """How careful a search is."""

    patience: float  # cells visited, or rows scored, for each that it took to find nine in ten of the best
    cosine: float  # a cell is visited if a residual with this cosine to the query would win a place
    deviations: float  # estimates are raised by this many standard deviations of their error


class Index:
    def __init__(self, space: Space, section: Section) -> None:
        arrays, margins = section.arrays, section.settings["margins"]
        easy = [section.settings.get(name, margins) for name in ("word_margins", "analogy_margins")]
        if not (_is_sound(arrays, *space.vectors.shape) and all(map(_are_margins, (margins, *easy)))):
            raise space.file.damaged("the parts of its index do not fit together")
        self._file, self._vectors = space.file, space.vectors
        self._phases, self._assignments = arrays["phases"], arrays["assignments"]
        self._centroids: Floats = arrays["centroids"] * arrays["scales"][:, None]
        self._radii = arrays["radii"]
        self._lists = InvertedLists(arrays["codebook"], arrays["halvings"], arrays["sizes"], arrays["lists"])
        self._deviations = (arrays["errors"] + ROUNDING_ERROR) / math.sqrt(len(self._phases))
        self._promise = arrays["spreads"] * PROMISE
        self.work = len(arrays["lists"]) // 2  # of visiting every cell, in the units of `budget`
        self._cell_work = self.work // len(self._radii)
        self._row_work = exact.gather_work(space.vectors, 1)
        self._most = exact.work(space.vectors) // (POOL * self._row_work)  # for more rows, a scan is cheaper
        self._set_margins(Margins(**margins))
        # The first few answers to an analogy, or for a word that has no list, are the easiest to find.
        self.for_words, self.for_analogies = (self.with_margins(Margins(**narrower)) for narrower in easy)

    def with_margins(self, margins: Margins) -> Self:
        other = copy.copy(self)
        other._set_margins(margins)
        return other

    def _set_margins(self, margins: Margins) -> None:
        self._margins, self._chance = margins, self._radii * margins.cosine
        self._raise: Array = self._deviations * margins.deviations

    def candidates(self, query: Floats, k: int, allowed: Array | None = None) -> Ints | None:
        """Rows that hold the best `k` for a unit query, or None where a scan is needed or cheaper.

        `allowed` is a bitmap of the rows that may be given.
        """
        k = max(k, FEWEST)
        if k > self._most:
            return None
        budget.spend(self._centroids.size)
        rotated = rotate(query, self._phases)
        centres = self._centroids.dot(rotated)
        offsets: Array = centres + self._raise
        visited, rows, bounds, ceiling = self._visit(rotated, centres, offsets, k, allowed)
        while len(rows) >= k:
            found = self._rescore(query, rows, bounds, k)
            if found is None:
                break
            best, floor = found
            if ceiling <= floor:
                return best
            if len(rows) > self._most:
                break
            rows, bounds, ceiling = self._estimate(rotated, visited, offsets, len(rows), allowed)
        return None

    def nearest(self, queries: Floats, k: int) -> tuple[Ints, Floats]:
        """As `exact.nearest`, where there are at least `k` rows."""
        found, scores = np.empty((len(queries), k), np.int64), np.empty((len(queries), k), np.float32)
        missed = []
        for place, query in enumerate(queries):
            if (rows := self.candidates(query, k)) is None:
                missed.append(place)
                continue
            cosines = self._vectors.scores(query, rows)
            best = np.lexsort((rows, -cosines))[:k]
            found[place], scores[place] = rows[best], cosines[best]
        if missed:
            found[missed], scores[missed] = exact.nearest(self._vectors, queries[missed], k)
        return found, scores

    def nearest_in(self, queries: Floats, k: int, share: float) -> tuple[Ints, Floats]:
        """As `nearest`, from a fixed share of the cells. It is quicker, but its recall must be measured."""
        rotated = rotate(queries, self._phases)
        centres = rotated @ self._centroids.T
        visited = math.ceil(share * len(self._radii))
        cells = np.argpartition(-(centres + self._promise), visited - 1)[:, :visited].copy()
        offsets: Array = np.take_along_axis(centres + self._raise, cells, 1)
        rows, _ = self._lists.best(rotated, cells, offsets, int(k * (2 + 8 * share)), None)
        scores = np.array([self._vectors.scores(*pair) for pair in zip(queries, rows, strict=True)])
        scores[rows < 0] = -np.inf
        best = np.lexsort((rows, -scores))[:, :k]
        return np.take_along_axis(rows, best, 1), np.take_along_axis(scores, best, 1)

    def lowest_cosine(self, query: Floats) -> float:
        """A cautious guess at the lowest cosine of any row with a unit query."""
        centres = self._centroids.dot(rotate(query, self._phases))
        return float((centres - np.maximum(self._promise, self._chance)).min())

    def _visit(
        self, rotated: Floats, centres: Floats, offsets: Floats, k: int, allowed: Array | None
    ) -> tuple[Array, Ints, Floats, float]:
        """Which cells had to be visited, and what `_estimate` gives for them."""
        promise, reachable = centres + self._promise, centres + self._chance
        ordered, total, witnesses = promise.copy(), len(promise), max(k, WITNESSES)
        ordered.sort()
        depth = min(int(self._margins.patience * (HEAD_START + USUAL_RANK)), total)
        visited = promise >= ordered[-depth]
        rows, bounds, ceiling = self._estimate(rotated, visited, offsets, k, allowed)
        while True:
            if len(rows) < witnesses:
                needed, least = 4 * depth, math.inf
            else:
                homes = self._assignments.take(rows[:witnesses])
                late = sorted(promise.take(homes).tolist())[witnesses // 10]
                rank = total - bisect_right(ordered.data, late)
                needed = int(self._margins.patience * (rank + HEAD_START))
                least = bounds.item(k - 1) - self._raise.item(homes.item(k - 1))
            reachable[visited] = -1
            # A round has its own cost, so none is made for a few doubtful cells.
            by_chance = reachable.item(reachable.argmax()) > least + SLACK * self._margins.cosine / 3
            if depth == total or not (by_chance or needed > (1 + SLACK) * depth):
                return visited, rows, bounds, ceiling
            depth = min(max(needed, depth), total)
            chosen = ~visited & ((promise >= ordered[-depth]) | (reachable > least))
            if chosen.any():
                visited |= chosen
                more_rows, more_bounds, highest = self._estimate(rotated, chosen, offsets, k, allowed)
                rows, bounds = np.concatenate([rows, more_rows]), np.concatenate([bounds, more_bounds])
                merged = (-bounds).argsort(kind="stable")
                rows, bounds, ceiling = rows.take(merged), bounds.take(merged), max(ceiling, highest)

    def _estimate(
        self, rotated: Floats, chosen: Array, offsets: Floats, k: int, allowed: Array | None
    ) -> tuple[Ints, Floats, float]:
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


def _is_sound(arrays: dict[str, Array], count: int, dim: int) -> bool:
    """Checksums find damage, but not forgery, so all that native code relies on is tested here."""
    width, cells = arrays["phases"].size, arrays["sizes"].size
    expected: dict[str, object] = {
        "phases": ((width,), np.float32),
        "codebook": ((width // 2, CODEWORDS, 2), np.float32),
        "centroids": ((cells, width), np.int8),
        "scales": ((cells,), np.float32),
        "spreads": ((cells,), np.float32),
        "radii": ((cells,), np.float32),
        "errors": ((cells,), np.float32),
        "halvings": ((cells,), np.uint8),
        "sizes": ((cells,), np.uint32),
        "assignments": ((count,), np.uint16),
        "lists": ((arrays["lists"].size,), np.uint8),
    }
    return (
        all((arrays[name].shape, arrays[name].dtype) == kind for name, kind in expected.items())
        and width >= dim
        and width % 4 == 0
        and arrays["assignments"].max() < cells <= 1 << 16
        and all((np.abs(arrays[name]) < 100).all() for name in expected if arrays[name].dtype == np.float32)
        and np.allclose(np.abs(arrays["phases"].view(np.complex64)), 1)
        and arrays["errors"].min() >= 0
        and lists_fit(arrays["codebook"], arrays["sizes"], arrays["lists"])
    )


def _are_margins(margins: object) -> bool:
    return (
        isinstance(margins, dict)
        and margins.keys() == set(Margins._fields)
        and all(type(value) is float and 0 < value < 1000 for value in margins.values())
    )
