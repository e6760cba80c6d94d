"""The compiled way from UTF-8 bytes to unit vectors: `read_terms`, and then `pool`.

A chunk is a run of bytes between spaces. The chunks that Python has tokenised are in a hash table, whose
entries are 12 bytes of key and a code. A key is a chunk's first 12 bytes, or else 8 more bytes and the slot
of the entry before them. So a look-up is exact, and nearly always reads one entry.

Indices are cast to uint64 in the hot loops, since numba tests each signed one for being negative.
"""

from functools import partial, reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import float32, int64, types, uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from firth.numerics.arrays import Array, Floats
from firth.runtime.compiling import inlined, instruction, kernel, prefetch
from firth.tokenization.phrases import join_ids

LOWERS, TRIMS = 1, 2  # The options: whether a chunk's tokens stay the same in lower case, and when trimmed.
END = 0xFF  # This byte follows each text, and is never part of UTF-8.
ONES, MIXER = 0x0101010101010101, 0x5851F42D4C957F2D
AHEAD = 12  # A row is prefetched so many terms before its use.
FOLLOWS = -0x0B000000  # A slot plus this ends in a byte that is never part of UTF-8.
SPACES = b" \t\r\n\xff"
OPENING, CLOSING = ord("("), np.isin(np.arange(256), list(b'.,;:!?)"'))
BEYOND = np.triu(np.full((13, 16), END, np.uint8)).view(np.int64)  # By length: the bytes past a chunk's end.
SIGNS = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1) * np.float32(2) - 1
_join = inlined(join_ids)


def _load(context: Any, builder: Any, signature: Any, arguments: Any, kind: Any) -> Any:
    data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
    return builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), kind.as_pointer()), align=1)


@instruction
def _bytes_at(_: Any, data: Any, at: Any) -> Any:
    """Eight bytes as one number."""
    return types.int64(data, types.int64), partial(_load, kind=ir.IntType(64))


@instruction
def _spaces_at(_: Any, data: Any, at: Any) -> Any:
    """For each of 64 bytes, a bit that says whether it ends a chunk."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block = _load(context, builder, signature, arguments, ir.VectorType(ir.IntType(8), 64))
        tests = (builder.icmp_unsigned("==", block, block.type([byte] * 64)) for byte in SPACES)
        return builder.bitcast(reduce(builder.or_, tests), ir.IntType(64))

    return types.int64(data, types.int64), emit


@inlined
def _widen(value: Any) -> Any:
    """A stored value as float32. numba lacks float16, so that comes as int16, and its bits are moved."""
    if isinstance(value, np.int16):
        return np.int32(value << 13 & -0x70000001).view(np.float32) * float32(2.0**112)
    return float32(value)


@inlined
def _walk(data: bytes, start: int, end: int, options: int, seed: int, table: Array, code: int) -> int:
    """The code of a chunk, or 0 if the table lacks it. A `code` that is not 0 is stored for the chunk."""
    tail, step = (_bytes_at(data, start + 8) | BEYOND[uint64(min(end - start, 12)), 1]) << 32 >> 32, 12
    while True:
        beyond = BEYOND[uint64(min(end - start, 12)), 0]
        key = _bytes_at(data, start) & ~beyond
        # A capital is lowered only if an ASCII byte follows it, since it may be composed with an accent.
        low, plain = key & 0x7F * ONES, ~(key | key >> 8 | -1 << 63)
        capitals = (low + 0x3F * ONES) & ~(low + 0x25 * ONES) & plain
        key |= capitals >> 2 & 0x20 * ONES * (options & LOWERS) | beyond
        slot = ((key ^ key >> 32) + tail * MIXER) * seed >> 32 & len(table) - 1
        link = table[uint64(slot), 1]
        while min(uint64(link), uint64(table[uint64(slot), 0] ^ key | link >> 32 ^ tail)):
            slot = slot + 1 & len(table) - 1  # This entry is neither empty nor the one that is wanted.
            link = table[uint64(slot), 1]
        if not link:
            if not code:
                return 0
            table[slot, 0], table[slot, 1] = key, tail << 32 | code & 0xFFFFFFFF
        if end - start < step:
            return link << 32 >> 32  # type: ignore[no-any-return]
        tail, start, step = FOLLOWS + slot, start + step, 8


@kernel(_nrt=False)
def add_chunks(data: bytes, chunks: Array, options: int, seed: int, table: Array) -> None:
    """The rows of `chunks` are their starts, ends and codes."""
    for n in range(chunks.shape[1]):
        _walk(data, chunks[0, n], chunks[1, n], options, seed, table, chunks[2, n])


@kernel(_nrt=False)
def read_terms(
    data: bytes, work: Array, options: int, seed: int, most: int, table: Array, lists: Array, phrases: Any
) -> int:
    """Count the terms among the first `most` tokens of each text. A text is followed by the byte END.

    A chunk's code is its term's number plus 1, or minus the place in `lists` of its terms, which end with -1.
    The rows of `work` get scratch values, each text's distinct terms, their counts, each text's start, and
    its number of tokens. If the table lacks n chunks, this returns n, and their starts and ends are in place
    of the counts. It returns -1 if `work` is too short.
    """
    places, tokens, counts, starts = work[0], work[1], work[2], work[3]
    size, missed, texts, after, block, spaces, starts[0] = 0, 0, 0, 0, -64, 0, 0
    while after < len(data) - 64:
        while not spaces:
            block += 64
            spaces = _spaces_at(data, block)
        start, end = after, block + trailing_zeros(spaces)  # type: ignore[call-arg]
        after, spaces = end + 1, spaces & spaces - 1
        if options & TRIMS and start < end:
            end -= CLOSING[uint64(data[uint64(end - 1)])]  # Most marks come singly, and this needs no branch.
            while start < end and CLOSING[uint64(data[uint64(end - 1)])]:
                end -= 1
            while data[uint64(start)] == OPENING:
                start += 1
        if start < end:
            code = _walk(data, start, end, options, seed, table, int64(0))
            if code > 0:
                tokens[uint64(size)], size = code - 1, size + 1
            elif code == 0 or -code >= len(lists):  # Another thread may have added it just now.
                counts[2 * missed], counts[2 * missed + 1], missed = start, end, missed + 1
            else:
                while lists[uint64(-code)] >= 0 and 4 * size <= len(tokens):
                    tokens[uint64(size)], size, code = lists[uint64(-code)], size + 1, code - 1
        starts[uint64(texts + 1)] = size
        texts += data[uint64(after - 1)] == END
    if missed or 4 * size > len(tokens):
        return missed or -1

    mask, last, entries = 1, 0, 0
    for text in range(texts):
        while mask < 2 * max(starts[text + 1] - starts[text], min(size, 2048)):
            mask += mask + 1
    for slot in range(mask + 1):
        places[slot] = 0  # This hash table finds a term's entry, plus 1. Earlier texts' count as empty.
    for text in range(texts):
        start, first, last = last, entries, int64(starts[text + 1])
        own = tokens[start : min(last, start + most)]
        work[4, text] = _join(own, *phrases) if len(phrases[0]) else len(own)
        for at in range(work[4, text]):
            term = own[at]
            slot, tokens[uint64(entries)], counts[uint64(entries)] = term * MIXER >> 40 & mask, term, 0
            while True:  # Whether a term is a repeat cannot be predicted, so no branch depends on that.
                place = places[uint64(slot)] - 1
                place += (entries - place) & (place - first) >> 63
                if tokens[uint64(place)] == term:
                    break
                slot = slot + 1 & mask
            counts[uint64(place)] += 1
            places[uint64(slot)], entries = place + 1, entries + (place == entries)
        starts[text + 1] = entries
    return 0


@kernel(_nrt=False, fastmath={"reassoc", "contract"})
def pool(
    work: Array, damped: bool, terms: Array, rows: Array, own: Array, bits: Array, linear: Floats, out: Floats
) -> int:
    """Write each text's vector at length 1, and return how many are zeros. With f a term's count or its root,

        c = Σ f · (scale · row - weight · mean)
        vector = gains · c + sign · axesᵀ axes c + Σ f · signature

    The rows of `linear` are the gains, the mean, the sign, and any axes with zeros after them. They are
    padded with zeros to whole SIMD steps.
    """
    numbers, counts, starts, dim, zeros = work[1], work[2], work[3], rows.shape[1], 0
    scratch = work[0, -work.ctypes.data // 4 % 16 :].view(np.float32)  # It begins at a cache line.
    gains, mean, width = linear[0], linear[1], linear.shape[1]
    total, vector = scratch[:width], scratch[width : 2 * width]
    texts = len(out) // dim
    for i in range(width):
        total[i] = 0
    for text in range(texts):
        first, last, weight, lowest = starts[text], starts[text + 1], float32(0), 0
        for at in range(first, last, 4):  # Four rows are added in each pass over the sum.
            for ahead in range(at and at + AHEAD, min(at + AHEAD + 4, starts[texts])):
                prefetch(int64(terms.ctypes.data) + terms.itemsize * numbers[uint64(ahead + AHEAD)])
                offset = rows.strides[0] * terms[uint64(numbers[uint64(ahead)])].row
                for line in range(0, 256, 64):
                    prefetch(int64(rows.ctypes.data) + offset + line)
            a, b = _entry(at, last, work, damped, terms), _entry(at + 1, last, work, damped, terms)
            c, d = _entry(at + 2, last, work, damped, terms), _entry(at + 3, last, work, damped, terms)
            weight, lowest = weight + a[2] + b[2] + c[2] + d[2], lowest | a[3] | b[3] | c[3] | d[3]
            for i in range(dim):
                total[i] += (
                    a[1] * _widen(rows[a[0], i])
                    + b[1] * _widen(rows[b[0], i])
                    + c[1] * _widen(rows[c[0], i])
                    + d[1] * _widen(rows[d[0], i])
                )
        unstored = range(first, last if lowest < 0 else first)
        for at in unstored:
            term = terms[numbers[at]]
            if term.row < 0:
                factor, row = term.scale * _factor(counts[at], damped), own[numbers[at] - len(rows)]
                for i in range(dim):
                    total[i] += factor * float32(row[i])
        for i in range(width):
            total[i] -= weight * mean[i]
            vector[i] = gains[i] * total[i]
        along = float32(0)
        for axis in range(3, len(linear)):  # Each axis is added while the product with the next is found.
            product, previous, direction = float32(0), linear[axis - 1], linear[axis]
            for i in range(width):
                product += total[i] * direction[i]
                vector[i] += along * previous[i]
            along = product * linear[2, 0]
        for at in unstored:
            term = terms[numbers[at]]
            if term.row < 0:
                factor, row = term.signature * _factor(counts[at], damped), bits[numbers[at] - len(rows)]
                for i in range(len(row)):
                    signs, eight = SIGNS[row[i]], vector[8 * i :]
                    for j in range(8):
                        eight[j] += factor * signs[j]
        square = float32(0)
        for i in range(dim):
            square += vector[i] * vector[i]
        zeros, factor = zeros + (square == 0), float32(1) / np.sqrt(square) if square else square
        result = out[text * dim :]
        for i in range(dim):
            result[i], total[i] = vector[i] * factor, 0
    return zeros


@inlined
def _factor(count: int, damped: bool) -> Any:
    return np.sqrt(float32(count)) if damped else float32(count)


@inlined
def _entry(at: int, last: int, work: Array, damped: bool, terms: Array) -> Any:
    """The stored row to add, its factor, the mean's factor, and the term's own row. Past `last`, nothing."""
    place = uint64(min(at, last - 1))
    term, factor = terms[uint64(work[1, place])], _factor(work[2, place] * (at < last), damped)
    scale = term.scale * float32(term.row >= 0)
    return uint64(max(term.row, 0)), factor * scale, factor * term.weight, term.row
