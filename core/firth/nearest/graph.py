"""Each row's list of nearest rows, and the graph that the lists make together with their reverse edges."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints, blocks
from firth.runtime import budget
from firth.runtime.once import once_property
from firth.space import Space
from firth.storage.layout import Section, has_layout

SECTION = "graph"
FEWEST, MOST = 15, 64  # A walk keeps at least so many rows, and is calibrated for no more than so many.
MOST_STEPS, ROWS_A_STEP = 600, 150  # Where a walk would take more steps, the index is cheaper.


class Graph:
    def __init__(self, space: Space, section: Section) -> None:
        self._file, self._vectors, count = space.file, space.vectors, len(space.vectors)
        self._edges, depths, rows = (section.arrays[name] for name in ("edges", "depths", "rows"))
        self._bits, self.steps = section.settings["bits"], read_steps(space, section.settings["steps"])
        lists = rows.size or count
        edges = "I", lists, self._edges.size // lists
        fits = has_layout(section.arrays, edges=edges, depths=("B", lists), rows=("HILQ", rows.size))
        if not (fits and type(self._bits) is int and 0 < self._bits <= 32) or (rows.size and self.steps):
            raise space.file.damaged("its neighbour lists do not fit its words")
        self._rows, self._depths, self._words = rows.data, depths.data, self._edges.reshape(-1).data
        self._shifts = range(0, 32 * self._edges.shape[1], self._bits)
        self._most = min(MOST_STEPS, count // ROWS_A_STEP)

    def listed(self, row: int, most: int = 255) -> list[int]:
        """The row's nearest others, best first, as far as its list can be trusted."""
        place = bisect_left(self._rows, row) if self._rows else row
        if row < 0 or (self._rows and self._rows[place : place + 1].tolist() != [row]):
            return []
        size, mask = self._edges.shape[1], (1 << self._bits) - 1
        packed = int.from_bytes(self._words[place * size : (place + 1) * size], "little")
        found = [packed >> shift & mask for shift in self._shifts[: min(most, self._depths[place])]]
        if found and max(found) >= len(self._vectors):
            raise self._file.damaged("its neighbour lists name a row that it does not have")
        return found

    def can_walk(self, k: int) -> bool:
        return k <= MOST and 2 * max(k, FEWEST) <= self._most and self._vectors.dim >= 16

    def walk(
        self, query: Floats, seeds: Sequence[int] | Ints, k: int, near: float, step: tuple[float, float]
    ) -> Ints | None:
        """The best `k` rows or more. None if no seed is so `near`, or the last is under the step's floor."""
        budget.spend(self._most * self._vectors.dim * budget.ELEMENT // 4)
        rows, least = self._kernel(query, np.array(seeds, np.int64), near, max(k, FEWEST), *step)
        return rows if least > step[1] else None

    @once_property
    def _kernel(self) -> Any:
        budget.block()
        from firth.nearest.kernels import walk

        vectors = self._vectors
        return partial(walk, vectors.kernel_rows, vectors.scales, self._edges, self._bits, self._most)


def read_steps(space: Space, steps: Any) -> list[tuple[float, float]]:
    """What calibration found: margins, each with the score above which it is enough."""
    try:
        return [(float(margin), float(floor)) for margin, floor in steps]
    except (TypeError, ValueError):
        raise space.file.damaged("the settings of its search are malformed") from None


def pack_edges(edges: Ints, bits: int) -> Array:
    """Each row's edges as one little-endian number, in 32-bit words. They must fill the last word."""
    packed = np.zeros((len(edges), edges.shape[1] * bits // 32 + 1), np.uint32)
    for block in blocks(*edges.shape):
        for place, column in enumerate(edges[block].T):
            word, shift = divmod(place * bits, 32)
            packed[block, word : word + 2] |= (column.astype("<u8") << shift).view("<u4").reshape(-1, 2)
    packed = packed[:, :-1].copy()
    packed.flags.writeable = False  # It is then like a mapped array, and needs no kernel of its own.
    return packed
