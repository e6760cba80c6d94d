"""The true nearest rows of the most frequent words, which are asked for most and indexed worst."""

from bisect import bisect_left

import numpy as np

from firth.numerics.arrays import Array, Ints, blocks
from firth.runtime.progress import Progress
from firth.search.exact import QUERIES_AT_ONCE, nearest
from firth.storage.vectors import Vectors

DEPTH = 64


class NeighborLists:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self._rows, self._nearest = arrays["rows"].data, arrays["nearest"]

    def of(self, row: int) -> Ints | None:
        """Nearest first, without the row itself."""
        place = bisect_left(self._rows, row)
        if place == len(self._rows) or self._rows[place] != row:
            return None
        found: Ints = self._nearest[place]
        return found


def build_lists(vectors: Vectors, rows: Ints) -> dict[str, Array]:
    """Needs more than `DEPTH` vectors that are not zero."""
    rows = np.sort(rows).astype(np.uint16 if len(vectors) <= 1 << 16 else np.uint32)
    lists = np.empty((len(rows), DEPTH), rows.dtype)
    with Progress("Finding the neighbours of frequent words", len(rows)) as progress:
        for block in blocks(len(rows), 1, QUERIES_AT_ONCE):
            found, _ = nearest(vectors, vectors.unit(rows[block]), DEPTH + 1)
            others_first = np.argsort(found == rows[block, None], axis=1, kind="stable")
            lists[block] = np.take_along_axis(found, others_first[:, :DEPTH], 1)
            progress.advance(len(found))
    return {"rows": rows, "nearest": lists}
