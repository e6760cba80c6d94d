"""The compiled loops that build the neighbour graph and walk it."""

from heapq import heappop, heappush
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from firth.numerics.arrays import Array, Floats, Ints
from firth.runtime.compiling import inlined, instruction, kernel, prefetch

LANES = 16
FOLLOWED = (
    12  # On spaCy's en_core_web_lg, the lists of so many neighbours hold most of those that were missed.
)
# A query whose best rows score low needs a wider walk. These suited that model and a skip-gram of Wikipedia.
SLOPE, LEAST_MARGIN, IDLE_STEPS = 0.2, 0.015, 80
U = np.uint64  # numba tests every signed index for being negative.


@inlined
def _insert(rows: Ints, scores: Floats, row: int, score: float) -> None:
    """Put a row into a list that is sorted by falling score, in place of the last."""
    place = len(rows) - 1
    while place and scores[place - 1] < score:
        rows[place], scores[place] = rows[place - 1], scores[place - 1]
        place -= 1
    rows[place], scores[place] = row, score


@inlined
def _lacks(rows: Ints, row: int) -> bool:
    found = False
    for place in range(len(rows)):  # With no early exit, this becomes a few SIMD comparisons.
        found |= rows[place] == row
    return not found


@inlined
def _offer(lists: Ints, scores: Floats, place: int, row: int, score: float) -> None:
    if score > scores[place, -1] and _lacks(lists[place], row):
        _insert(lists[place], scores[place], row, score)


@kernel(_nrt=False)  # Counting the references to each slice would take longer than the work.
def offer_pairs(
    places: Ints, lists: Ints, scores: Floats, cosines: Floats, left: Ints, right: Ints, floors: Floats
) -> None:
    """Offer each of the rows `left` and `right` to the other's list, which is `lists[places[row]]`.

    `floors` has the last score in the list of each of `right`, and is kept so.
    """
    for i in range(len(left)):
        row, own = left[i], places[left[i]]
        for start in range(0, len(right), 2 * LANES):
            part, theirs = cosines[i, start : start + 2 * LANES], floors[start : start + 2 * LANES]
            floor, wanted = scores[own, -1], False
            for j in range(len(part)):
                wanted |= (part[j] > floor) | (part[j] > theirs[j])
            for j in range(len(part) if wanted else 0):
                other = right[start + j]
                if part[j] > floor and other != row:
                    _offer(lists, scores, own, other, part[j])
                if part[j] > theirs[j] and other != row:
                    _offer(lists, scores, places[other], row, part[j])
                    theirs[j] = scores[places[other], -1]


@kernel
def offer_second_neighbors(
    stored: Array, scales: Floats, places: Ints, lists: Ints, scores: Floats, queries: Floats, rows: Ints
) -> None:
    """NN-descent (Dong et al. 2011): offer `rows` and their neighbours' neighbours to each other."""
    seen, fresh = np.zeros(len(stored) // 8 + 1, np.uint8), np.empty(FOLLOWED * lists.shape[1] + 2, np.int64)
    for i, row in enumerate(rows):
        padded, own, count = _padded(queries[i]), places[row], _note(row, seen, fresh, 0)
        for rank in range(FOLLOWED):
            for other in lists[places[lists[own, rank]]]:
                count = _note(other if other >= 0 else row, seen, fresh, count)
        for j in range(count):
            _fetch(stored, fresh[min(j + 4, count - 1)])
            other, seen[fresh[j] >> 3] = fresh[j], 0
            if other != row:
                score = _dot(padded, stored, other) * scales[other]
                _offer(lists, scores, own, other, score)
                _offer(lists, scores, places[other], row, score)


@kernel
def add_reverse_edges(edges: Ints, length: int) -> None:
    """Fill each row of `edges` past `length` with the rows that list it, those that rank it highest first."""
    used = np.full(len(edges), length)
    for rank in range(length):
        for row in range(len(edges)):
            other = edges[row, rank]
            if used[other] < edges.shape[1] and _lacks(edges[other], row):
                edges[other, used[other]] = row
                used[other] += 1


@instruction
def _dot(_: Any, query: Any, stored: Any, row: Any) -> Any:
    """`stored[row] @ query`, `LANES` values at a time. The last step is moved back to end with the row."""

    def emit(context: Any, b: Any, signature: Any, arguments: Any) -> Any:
        q, matrix = (context.make_array(signature.args[i])(context, b, arguments[i]) for i in (0, 1))
        floats, ints = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(ir.IntType(32), LANES)
        i64 = ir.IntType(64)
        dim, total = b.extract_value(matrix.shape, 1), cgutils.alloca_once_value(b, floats(None))
        first, last = b.gep(matrix.data, [b.mul(arguments[2], dim)]), b.sub(dim, i64(LANES))
        with cgutils.for_range_slice(b, i64(0), dim, i64(LANES)) as (start, _):
            at = b.gep(first, [b.select(b.icmp_signed("<", start, last), start, last)])
            x = b.load(b.bitcast(at, ir.VectorType(at.type.pointee, LANES).as_pointer()), align=1)
            if stored.dtype == types.int16:  # A float16 is widened by moving its bits.
                moved = b.and_(b.shl(b.sext(x, ints), ints(13)), ints(0x8FFF_E000))
                x = b.bitcast(b.add(moved, ints(127 - 15 << 23)), floats)
            elif stored.dtype == types.int8:
                x = b.sitofp(x, floats)
            y = b.load(b.bitcast(b.gep(q.data, [start]), floats.as_pointer()), align=1)
            b.store(b.fadd(b.load(total), b.fmul(x, y, flags=["fast"]), flags=["fast"]), total)
        shape = ir.FunctionType(ir.FloatType(), [ir.FloatType(), floats])
        add_lanes = cgutils.get_or_insert_function(b.module, shape, f"llvm.vector.reduce.fadd.v{LANES}f32")
        return b.call(add_lanes, [ir.FloatType()(0), b.load(total)], fastmath=["fast"])

    return types.float32(query, stored, types.int64), emit


@inlined
def _fetch(array: Array, row: int) -> None:
    """Start loading a row from memory."""
    size = array.strides[0]
    start = np.int64(array.ctypes.data) + row * size
    for offset in range(0, size, 64):
        prefetch(start + offset)
    prefetch(start + size - 1)


@inlined
def _note(row: int, seen: Array, fresh: Ints, count: int) -> int:
    """Append a row to the `count` that are `fresh`, unless the bitmap `seen` has it. Gives the new count."""
    fresh[U(count)], byte = row, seen[U(row >> 3)]
    seen[U(row >> 3)] = byte | 1 << (row & 7)
    return count + 1 - int(byte >> (row & 7) & 1)


@kernel
def _padded(query: Floats) -> Floats:
    """The query as `_dot` takes it, with zeros for the values that its last step reads again."""
    whole, padded = len(query) // LANES * LANES, np.zeros(len(query) + -len(query) % LANES, np.float32)
    for i in range(len(query)):
        padded[i if i < whole else i + len(padded) - len(query)] = query[i]
    return padded


@kernel
def walk(
    stored: Array,
    scales: Floats,
    edges: Ints,
    bits: int,
    most: int,
    query: Floats,
    seeds: Ints,
    near: float,
    k: int,
    margin: float,
    floor: float,
) -> tuple[Ints, float]:
    """The best `k` rows that a best-first walk from `seeds` finds, and the score of the last.

    The walk follows the edges of the seeds, and then those of up to `most` rows that score within
    `margin` - `SLOPE` × s of the k-th score s. It gives up where s stays under `floor`, or no seed is `near`.
    It also ends at `IDLE_STEPS` past twice the step that last found a better row.
    """
    padded, width = _padded(query), 32 * edges.shape[1] // bits
    seen, fresh = np.zeros(len(stored) // 8 + 1, np.uint8), np.empty(width + len(seeds), np.int64)
    found = np.empty(len(fresh), np.float32)
    rows, scores, count, least = np.zeros(k, np.int32), np.full(k, -2, np.float32), 0, -2.0
    heap = [(np.float32(np.inf), np.int32(0))]  # It has negated scores, and this entry is never taken.
    last = IDLE_STEPS
    for seed in seeds:
        count = _note(seed, seen, fresh, count)
    for step in range(most):
        for i in range(count):
            _fetch(stored, fresh[i])
        for i in range(count):
            found[i] = _dot(padded, stored, fresh[i]) * scales[U(fresh[i])]
        for i in range(count):
            if found[i] > least and scales[U(fresh[i])]:
                heappush(heap, (-found[i], np.int32(fresh[i])))
                _fetch(edges, fresh[i])
                if found[i] > scores[-1]:
                    _insert(rows, scores, fresh[i], found[i])
                    last = IDLE_STEPS + 2 * step
        least = scores[-1] - max(margin - SLOPE * scores[-1], LEAST_MARGIN)
        ended = -heap[0][0] <= (least if scores[-1] > floor else scores[-1])
        if scores[0] < near or step > last or (ended and step >= len(seeds)):
            break
        row, count = seeds[step] if step < len(seeds) else heappop(heap)[1], 0
        for bit in range(0, width * bits, bits):
            low, high = edges[U(row), U(bit >> 5)], edges[U(row), U((bit + bits - 1) >> 5)]
            edge = int((np.int64(high) << 32 | np.int64(low)) >> (bit & 31) & (1 << bits) - 1)
            count = _note(min(edge, len(stored) - 1), seen, fresh, count)
    return rows, scores[-1] if scores[0] >= near else -2
