"""What every index has: cells of similar rows, and a search that widens until its results show it to be safe.

Cells are visited from the most promising on. An easy query finds its best rows in the first few, and a hard
one finds them all along the way, so the search goes on until it has visited several times as many cells as
held nine in ten of its best rows. It also visits every cell that is wide enough to hold a better row by
chance. Where calibration knows the kind of query, the first round takes all the cells that promise nearly as
much as the best, so that there is seldom a second.
"""

import copy
import math
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable, Mapping
from typing import NamedTuple, Self

import numpy as np

from firth.nearest import exact
from firth.numerics.arrays import ROUNDING, Array, Floats, Ints
from firth.space import Space
from firth.storage.layout import Section

HEAD_START = 17  # cells added to those that a query took, since one that seems easy may have been lucky
GAP_HEAD_START = 5  # enough where the first round has followed a gap
ANCHOR = 4  # gaps are measured from this place among a query's cells, which is steadier than the first
USUAL_RANK = 5  # the cells that an easy query takes, for which the first round is enough
SLACK = 0.2  # the share by which a search may fall short of its margins, to save a round
WITNESSES = 24  # the least number of best rows whose cells show how hard a query is
FEWEST = 10  # a search for fewer rows is as careful as one for this many
FAINT = 0.3  # a raw vector that scores less than this with every centroid gets all the cells
PROMISE = 0.4  # cells are ordered by the score of a row whose residual has this cosine with the query

# Rows, best first; their scores, or raised estimates of them; and the most that any other row has.
Estimates = tuple[Ints, Floats, float]
_NOTHING: Estimates = np.empty(0, np.int64), np.empty(0, np.float32), -math.inf


class Margins(NamedTuple):
    """How careful a search is."""

    patience: float  # cells visited, or rows scored, for each that it took to find nine in ten of the best
    cosine: float  # a cell is visited if a residual with this cosine to the query would win a place
    deviations: float  # estimates are raised by this many standard deviations of their error
    gap: float = 0.0  # the first round takes the cells whose promise is within this of the best ones'


class CellIndex(ABC):
    name: str
    work: int  # of visiting every cell, in the units of `budget`
    most_visited = 1.0  # past this share of the cells, a scan is cheaper
    caution = 1.0  # a factor for the margin `cosine`

    def __init__(self, space: Space, section: Section) -> None:
        arrays, margins = section.arrays, section.settings["margins"]
        easy = [section.settings.get(name, margins) for name in ("word_margins", "analogy_margins")]
        self._file, self._vectors = space.file, space.vectors
        self._assignments, self._radii = arrays["assignments"], arrays["radii"]
        self._deviations: Array = np.zeros_like(self._radii)  # of the estimates in each cell
        sound = _cells_fit(arrays, len(space.vectors)) and all(map(_are_margins, (margins, *easy)))
        if not (sound and self._load(arrays)):
            raise space.file.damaged("the parts of its index do not fit together")
        self._centroids: Floats = arrays["centroids"] * arrays["scales"][:, None]
        self._promise = arrays["spreads"] * PROMISE
        self._anchor, self._raw = min(ANCHOR, len(self._radii)), False
        self._set_margins(Margins(**margins))
        # The first few answers to an analogy, or for a word that has no list, are the easiest to find.
        self.for_words, self.for_analogies = (self.with_margins(Margins(**narrower)) for narrower in easy)

    @abstractmethod
    def _load(self, arrays: dict[str, Array]) -> bool:
        """Take the arrays of this kind of index, or say that they do not fit."""

    @abstractmethod
    def candidates(self, query: Floats, k: int, allowed: Array | None = None) -> Ints | None:
        """Rows that hold the best `k` for a unit query, or None where a scan is needed or cheaper.

        `allowed` is a bitmap of the rows that may be given.
        """

    def for_raw_vectors(self) -> Self:
        """A raw vector may be a row minus its neighbour. That row scores well, but its cell gives no sign."""
        other = copy.copy(self)
        other._raw = True
        return other

    def with_margins(self, margins: Margins) -> Self:
        other = copy.copy(self)
        other._set_margins(margins)
        return other

    def _set_margins(self, margins: Margins) -> None:
        self._margins, self._chance = margins, self._radii * (margins.cosine * self.caution)
        self._raise: Array = self._deviations * margins.deviations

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

    def gaps(self, queries: Floats) -> Floats:
        """For each query, how far each cell's promise falls short of its most promising cells'."""
        promise = self._turned(queries) @ self._centroids.T + self._promise
        gaps: Floats = np.partition(promise, -self._anchor)[:, -self._anchor, None] - promise
        return gaps

    def gap_for(self, queries: Floats, answers: Ints, share: float) -> float:
        """The least gap within which these queries have that share of their true `answers`."""
        gaps = np.take_along_axis(self.gaps(queries), self._assignments[answers], 1)
        return max(0.0, float(np.quantile(gaps, share, method="higher"))) + ROUNDING

    def members(self) -> list[Ints]:
        """The rows of each cell. The first cell also has the rows that are zero."""
        ends = np.bincount(self._assignments, minlength=len(self._radii)).cumsum()
        return np.split(self._assignments.argsort(kind="stable"), ends[:-1])

    def lowest_cosine(self, query: Floats) -> float:
        """A cautious guess at the lowest cosine of any row with a unit query."""
        centres = self._centroids.dot(self._turned(query))
        return float((centres - np.maximum(self._promise, self._chance)).min())

    def _turned(self, query: Floats) -> Floats:
        """The query in the coordinates of the centroids."""
        return query

    def _visit(
        self, centres: Floats, k: int, estimate: Callable[[Array, int], Estimates]
    ) -> tuple[Array, Estimates]:
        """The cells that were needed, and what `estimate` gives for them: no rows, if a scan is cheaper."""
        promise, reachable = centres + self._promise, centres + self._chance
        ordered, total, witnesses = promise.copy(), len(promise), max(k, WITNESSES)
        ordered.sort()
        patience, cosine, _, gap = self._margins
        head_start = GAP_HEAD_START if gap else HEAD_START
        close = total - bisect_right(ordered.data, ordered.item(-self._anchor) - gap)
        if self._raw and centres.max() < FAINT:
            close = total
        if close > self.most_visited * total:
            return np.ones(total, bool), _NOTHING
        depth = min(max(close, int(patience * (head_start + USUAL_RANK))), total)
        visited = promise >= ordered[-depth]
        rows, bounds, ceiling = estimate(visited, k)
        while True:
            if len(rows) < witnesses:
                needed, least = 4 * depth, math.inf
            else:
                homes = self._assignments.take(rows[:witnesses])
                late = sorted(promise.take(homes).tolist())[witnesses // 10]
                rank = total - bisect_right(ordered.data, late)
                needed = int(patience * (rank + head_start))
                least = bounds.item(k - 1) - self._raise.item(homes.item(k - 1))
            reachable[visited] = -1
            # A round has its own cost, so none is made for a few doubtful cells.
            by_chance = reachable.item(reachable.argmax()) > least + SLACK * cosine / 3
            if depth == total or not (by_chance or needed > (1 + SLACK) * depth):
                return visited, (rows, bounds, ceiling)
            depth = min(max(needed, depth), total)
            chosen = ~visited & ((promise >= ordered[-depth]) | (reachable > least))
            if chosen.any():
                visited |= chosen
                if np.count_nonzero(visited) > self.most_visited * total:
                    return visited, _NOTHING
                more_rows, more_bounds, highest = estimate(chosen, k)
                rows, bounds = np.concatenate([rows, more_rows]), np.concatenate([bounds, more_bounds])
                merged = (-bounds).argsort(kind="stable")
                rows, bounds, ceiling = rows.take(merged), bounds.take(merged), max(ceiling, highest)


def have_kinds(arrays: dict[str, Array], expected: Mapping[str, object]) -> bool:
    """Whether the arrays have these shapes and types, and no wild values.

    Checksums find damage, but not forgery, so all that native code relies on has to be tested.
    """
    return all((arrays[name].shape, arrays[name].dtype) == kind for name, kind in expected.items()) and all(
        (np.abs(arrays[name]) < 100).all() for name in expected if arrays[name].dtype == np.float32
    )


def _cells_fit(arrays: dict[str, Array], count: int) -> bool:
    cells = arrays["radii"].size
    expected = {
        "centroids": ((cells, arrays["centroids"].size // max(cells, 1)), np.int8),
        "scales": ((cells,), np.float32),
        "spreads": ((cells,), np.float32),
        "radii": ((cells,), np.float32),
        "assignments": ((count,), np.uint16),
    }
    return have_kinds(arrays, expected) and arrays["assignments"].max() < cells <= 1 << 16


def _are_margins(margins: object) -> bool:
    return (
        isinstance(margins, dict)
        and margins.keys() | {"gap"} == set(Margins._fields)
        and all(type(value) is float and 0 <= value < 1000 for value in margins.values())
        and min(margins["patience"] - 1, margins["deviations"]) > 0
    )
