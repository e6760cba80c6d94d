"""The nearest rows of given words. Those of the most frequent words, which are asked for most, are stored."""

from bisect import bisect_left

import numpy as np

from firth.nearest import exact
from firth.nearest.cells import CellIndex
from firth.nearest.self_join import self_join
from firth.numerics.arrays import Floats, Ints, blocks
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel, one_blas_thread
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Vectors

SECTION = "neighbor_lists"
DEPTH = 24
SCANNED_WORK = 20_000_000_000  # up to here, exact scans find all the lists in about a second
ALWAYS_SCANNED = 200  # the first words are the hardest, and their neighbours are asked for most
SAMPLE = 384
RECALL = 0.987  # 0.97 is promised, and the rest allows for the error of the sample


class NeighborLists:
    def __init__(self, space: Space, section: Section) -> None:
        rows, self._nearest = section.arrays["rows"], section.arrays["nearest"]
        if not (
            rows.dtype.kind == self._nearest.dtype.kind == "u"
            and self._nearest.ndim == 2
            and rows.shape == self._nearest.shape[:1]
            and self._nearest.max(initial=0) < len(space.vectors)
        ):
            raise space.file.damaged("its neighbour lists do not fit its words")
        self._rows = rows.data
        self.depth: int = self._nearest.shape[1]

    def of(self, row: int) -> Ints | None:
        """Nearest first, without the row itself."""
        place = bisect_left(self._rows, row)
        if place == len(self._rows) or self._rows[place] != row:
            return None
        found: Ints = self._nearest[place]
        return found


def build_lists(vectors: Vectors, rows: Ints, index: CellIndex | None) -> Section:
    """For `rows`, the most frequent first. Needs more than `DEPTH` vectors that are not zero."""
    listed, kind = np.sort(rows), np.uint16 if len(vectors) <= 1 << 16 else np.uint32
    found = np.full((len(rows), DEPTH), -1)
    if index and len(rows) * exact.work(vectors) > SCANNED_WORK:
        # The sample leans to the more frequent words, which are harder.
        sample = rows[(np.linspace(0.08, 1, SAMPLE, endpoint=False) ** 2 * len(rows)).astype(int)]
        gap = index.gap_for(vectors.unit(sample), nearest_others(vectors, sample, DEPTH)[0], RECALL)
        found, _ = _without(listed, *self_join(vectors, index, listed, DEPTH + 1, gap))
    short = (found[:, -1] < 0) | np.isin(listed, rows[:ALWAYS_SCANNED])
    found[short] = nearest_others(vectors, listed[short], DEPTH)[0]
    return Section({"rows": listed.astype(kind), "nearest": found.astype(kind)})


def nearest_others(vectors: Vectors, asked: Ints, k: int, among: Ints | None = None) -> tuple[Ints, Floats]:
    """The `k` rows nearest to each of `asked`, itself aside, and their cosines. Short results end in row -1.

    They are the true ones, among all rows or those given.
    """
    found, scores = np.empty((len(asked), k), np.int64), np.empty((len(asked), k), np.float32)

    def fill(block: slice) -> int:
        nearest = exact.nearest(vectors, vectors.unit(asked[block]), k + 1, among)
        found[block], scores[block] = _without(asked[block], *nearest)
        return len(nearest[0])

    with Progress("Finding neighbours", len(asked), "words") as progress, one_blas_thread() as threads:
        for done in in_parallel(fill, blocks(len(asked), 1, 512 if len(asked) > 1024 else 128), threads):
            progress.advance(done)
    return found, scores


def _without(asked: Ints, rows: Ints, scores: Floats) -> tuple[Ints, Floats]:
    """Drops each word from its own results, or else the last: beside its copies it need not be found."""
    others = np.argsort(rows == asked[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(rows, others, 1), np.take_along_axis(scores, others, 1)
