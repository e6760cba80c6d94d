"""Counts the words around each word: one row at a time, so that its sums stay in the cache."""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from scipy.sparse import csr_array

from firth.numerics.arrays import Array
from firth.runtime.compiling import kernel
from firth_trainer.counting.settings import Distance
from firth_trainer.counting.summing import Part, Rows, Tally
from firth_trainer.simd import fetch_value

HARMONIC_UNIT = 720_720  # Every distance up to 16 divides this, so their weights are exact.
AHEAD = 8  # The text around a word is prefetched this many occurrences before its use.


def distance_weights(distance: Distance, window: int) -> Array:
    """For distances 1 to `window`. Whole numbers, so that sums do not depend on how a corpus is split."""
    apart = np.arange(1, window + 1)
    by_name = {"flat": apart**0, "linear": window + 1 - apart, "harmonic": HARMONIC_UNIT // apart}
    return by_name[distance]


def window_tally(counts: Array, columns: int, before: Array, after: Array) -> Tally:
    """[w, c] sums before[d − 1] wherever c stands d before w, and likewise `after`.

    A window ends at any negative id, such as a text's end. Only the first `columns` words are contexts.
    """
    words, reach = len(counts), len(before) + len(after)

    def of(part: Part) -> Rows:
        all_starts, places = _places_by_word(part.ids, part.own.start, part.own.stop, words)

        def rows(band: slice) -> csr_array:
            starts = all_starts[band.start : band.stop + 1]
            most = np.minimum(np.diff(starts) * reach, columns).sum()
            arrays = _count(part.ids, starts, places, before, after, columns, most)
            return csr_array(arrays, (len(starts) - 1, columns))

        return rows

    return Tally(of, np.minimum(counts * reach, columns), 16, margin=max(len(before), len(after)))


@kernel
def _places_by_word(ids: Array, start: int, stop: int, words: int) -> tuple[Array, Array]:
    """A counting sort: word w stands at places[starts[w] : starts[w + 1]]."""
    starts = np.zeros(words + 2, np.int64)
    for word in ids[start:stop]:
        if word >= 0:
            starts[word + 2] += 1
    starts = np.cumsum(starts)
    places = np.empty(starts[-1], np.uint32)
    for place in range(start, stop):
        word = ids[place]
        if word >= 0:
            places[starts[word + 1]] = place
            starts[word + 1] += 1
    return starts[:-1], places


@kernel
def _count(
    ids: Array, starts: Array, places: Array, before: Array, after: Array, columns: int, most: int
) -> tuple[Array, Array, Array]:
    values, indices = np.empty(most, np.int64), np.empty(most, np.int32)
    sums, ends = np.zeros(columns, np.int64), np.zeros(len(starts), np.int32)
    # A two-level bitmap of the row's columns gives them in order, without a sort or a scan of all.
    seen, seen_groups = np.zeros(columns // 64 + 1, np.int64), np.zeros(columns // 4096 + 1, np.int64)
    size = 0
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            fetch_value(ids, places[min(at + AHEAD, len(places) - 1)])
            for step, weights in ((-1, before), (1, after)):
                place = np.int64(places[at])
                for weight in weights:
                    place += step
                    column = np.int64(ids[place]) if 0 <= place < len(ids) else -1
                    if column < 0:
                        break
                    if column < columns and weight:
                        sums[column] += weight
                        seen[column >> 6] |= 1 << (column & 63)
                        seen_groups[column >> 12] |= 1 << (column >> 6 & 63)
        for top in range(len(seen_groups)):
            while seen_groups[top]:
                group = top << 6 | _take_lowest_bit(seen_groups, top)
                while seen[group]:
                    found = group << 6 | _take_lowest_bit(seen, group)
                    indices[size], values[size], sums[found] = found, sums[found], 0
                    size += 1
        ends[row + 1] = size
    return values[:size], indices[:size], ends


@kernel
def _take_lowest_bit(bits: Array, at: int) -> int:
    lowest: int = trailing_zeros(bits[at])  # type: ignore[call-arg]
    bits[at] &= bits[at] - 1
    return lowest
