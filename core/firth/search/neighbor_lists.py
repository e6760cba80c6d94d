"""The nearest rows of given words. Those of the most frequent words, which are asked for most, are stored."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from firth.numerics.arrays import ROUNDING, Floats, Ints, blocks
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel, one_blas_thread
from firth.search import exact
from firth.search.index import Index
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Vectors

SECTION = "neighbor_lists"
DEPTH = 24
BATCHED_WORK = 20_000_000  # up to here, exact scans in batches find the lists as fast as the index
SAMPLE = 256
LEAST_RECALL = 0.98  # of whole lists; their first ten do better

Finder = Callable[[Floats, int], tuple[Ints, Floats]]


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


def build_lists(vectors: Vectors, rows: Ints, index: Index | None) -> Section:
    """For `rows`, the most frequent first. Needs more than `DEPTH` vectors that are not zero."""
    find = _through_index(vectors, rows, index) if index and exact.work(vectors) > BATCHED_WORK else None
    rows = np.sort(rows).astype(np.uint16 if len(vectors) <= 1 << 16 else np.uint32)
    found, _ = nearest_others(vectors, rows, DEPTH, find=find)
    short = found[:, -1] < 0
    found[short] = nearest_others(vectors, rows[short], DEPTH)[0]
    return Section({"rows": rows, "nearest": found.astype(rows.dtype)})


def _through_index(vectors: Vectors, rows: Ints, index: Index) -> Finder | None:
    """The cheapest search that holds the recall on a sample. The most frequent words are the hardest."""
    sample = rows[(np.linspace(0, 1, SAMPLE, endpoint=False) ** 2 * len(rows)).astype(int)]
    least = nearest_others(vectors, sample, DEPTH)[1][:, -1:] - ROUNDING
    for share in np.geomspace(0.05, 1, 16).tolist():
        find = partial(index.nearest_in, share=share)
        if (nearest_others(vectors, sample, DEPTH, find=find)[1] >= least).mean() >= LEAST_RECALL:
            return find
    return None


def nearest_others(
    vectors: Vectors, asked: Ints, k: int, among: Ints | None = None, find: Finder | None = None
) -> tuple[Ints, Floats]:
    """The `k` rows nearest to each of `asked`, itself aside, and their cosines. Short results end in row -1.

    They are the true ones, among all rows or those given, unless `find` is to search for them.
    """
    found, scores = np.empty((len(asked), k), np.int64), np.empty((len(asked), k), np.float32)

    def fill(block: slice) -> int:
        queries = vectors.unit(asked[block])
        rows, cosines = find(queries, k + 1) if find else exact.nearest(vectors, queries, k + 1, among)
        # With equal vectors a word need not be its own first result.
        others = np.argsort(rows == asked[block, None], axis=1, kind="stable")[:, :k]
        found[block] = np.take_along_axis(rows, others, 1)
        scores[block] = np.take_along_axis(cosines, others, 1)
        return len(rows)

    with Progress("Finding neighbours", len(asked), "words") as progress, one_blas_thread() as threads:
        for done in in_parallel(fill, blocks(len(asked), 1, 128 if find else 512), threads):
            progress.advance(done)
    return found, scores
