"""Numbers the tokens of a corpus in the order in which they first appear, and counts them.

Compiled code cuts the text at white space and recognises the chunks that it has seen (`Paris,`). Only new
chunks, a few in a hundred, reach the tokeniser.
"""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import regex

from firth.numerics.arrays import Array
from firth.runtime.compiling import inlined, kernel
from firth.runtime.threads import in_parallel
from firth.tokenization.tokenizer import TOKENIZERS
from firth_trainer.corpus.encoded import DROP, END, MARKERS, STOP
from firth_trainer.simd import fetch_value

BLOCK = 1 << 21  # bytes
SPACES = b" \t\n\r\v\f"
SLOT_BITS = 22
# The table of chunks is emptied when its slots are three quarters full, or when it has taken in so much text.
# The latter happens in Chinese, where a chunk is a paragraph that never comes again.
MOST_CHUNKS, MOST_BYTES = 3 << 20, 64 << 20
AHEAD = 16  # Table entries are prefetched so many chunks before their use.
SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}[\p{Pe}\p{Pf}\"']*$")


class Encoder:
    """For one corpus, of text or of tokens. With `sentences`, a STOP follows each sentence."""

    def __init__(self, tokenizer: str, sentences: bool = False) -> None:
        self._tokenizer, self._sentences = TOKENIZERS[tokenizer], sentences
        self._numbers: dict[str, int] = defaultdict(itertools.count().__next__)
        self._counts = np.zeros(0, np.int64)

    def __len__(self) -> int:
        return max(0, len(self._numbers) - 1)

    @property
    def tokens(self) -> list[str]:
        return list(self._numbers)[1:]  # The first stands for END.

    @property
    def counts(self) -> Array:
        return self._counts[: len(self)]

    def encode_tokens(self, texts: Iterable[Sequence[str]]) -> Iterator[Array]:
        """Ids for texts that are lists of tokens, a block at a time."""
        self._numbers[""] = END
        block: list[str] = []
        for tokens in texts:
            block += tokens
            block.append("")
            if len(block) >= BLOCK // 8:
                yield self._count(self._number(block))
                block = []
        yield self._count(self._number(block))

    def encode_text(self, fragments: Iterable[bytes]) -> Iterator[Array]:
        """Ids for UTF-8, a block at a time. A line feed ends each text; a fragment may end anywhere."""
        # Three stages run at once. Only the middle one, on the caller's thread, needs the GIL.
        chunks = in_parallel(_Chunks().number, _blocks(fragments), 1, ahead=3)
        return in_parallel(lambda job: self._count(_expand(*job)), self._tokenized(chunks), 1, ahead=3)

    def _tokenized(self, blocks: Iterable[tuple[Array, int, Array]]) -> Iterator[tuple[Array, Array, Array]]:
        """Each block's chunks, and a table in which chunk c is ids[starts[c] : starts[c + 1]]."""
        self._numbers["\n"] = END
        for chunks, known, new in blocks:
            if not known:  # The table is new or was emptied. Chunk 0 is the line feed.
                ids, starts, known = np.array([END], np.int32), np.array([0, 1], np.uint32), 1
            lines = new.tobytes().decode().split("\n")[:-1]
            new_ids = self._number_lines(lines)
            breaks = np.flatnonzero(new_ids == END)
            if self._sentences:
                new_ids[breaks[[bool(SENTENCE_END.search(line)) for line in lines]]] = STOP
            kept = new_ids != END
            ids = _extend(ids, int(starts[known]), new_ids[kept])
            starts = _extend(starts, known + 1, starts[known] + np.cumsum(kept)[breaks])
            yield chunks, starts, ids

    def _number_lines(self, lines: list[str]) -> Array:
        """With END after each line. ASCII lines are tokenised apart from the rest, which is far quicker."""
        plain = np.fromiter(map(str.isascii, lines), bool, len(lines))
        texts = ("\n".join([*itertools.compress(lines, chosen.tolist()), ""]) for chosen in (plain, ~plain))
        ids = np.concatenate([self._number(self._tokenizer.by_line(text)) for text in texts])
        ends = ids == END
        line_of = np.argsort(~plain, kind="stable")[np.cumsum(ends) - ends]
        return ids[np.argsort(line_of, kind="stable")]

    def _number(self, tokens: Sequence[str]) -> Array:
        return np.fromiter(map(self._numbers.__getitem__, tokens), np.int32, len(tokens))

    def _count(self, ids: Array) -> Array:
        if len(self._counts) < len(self):
            self._counts = np.concatenate([self._counts, np.zeros(len(self), np.int64)])
        count_ids(ids, self._counts)
        return ids


class _Chunks:
    """The chunks seen so far, each known by its 64-bit hash."""

    def __init__(self) -> None:
        self._slots = np.zeros(1 << SLOT_BITS, np.int32)
        self._hashes = np.zeros(MOST_CHUNKS, np.uint64)
        self._size = self._bytes = 0

    def number(self, block: bytes) -> tuple[Array, int, Array]:
        """The number of each chunk, how many were known before, and the new ones, one a line."""
        text = np.frombuffer(block, np.uint8)
        most = min(len(text), BLOCK + 1)
        hashes, places = np.empty(most, np.uint64), np.empty(most, np.int64)
        count = _split(text, hashes, places)
        if self._size + count >= MOST_CHUNKS or self._bytes > MOST_BYTES:
            self._slots[:], self._size, self._bytes = 0, 0, 0
        known, chunks, new = self._size, np.empty(count, np.int32), np.empty(len(text), np.uint8)
        self._size, length = _recognise(
            text, hashes[:count], places, self._slots, self._hashes, max(known, 1), chunks, new
        )
        self._bytes += length
        return chunks, known, new[:length]


def _blocks(fragments: Iterable[bytes]) -> Iterator[bytes]:
    """Blocks that end with white space, and hold at most BLOCK chunks."""
    block, half = bytearray(), BLOCK // 2
    for fragment in fragments:
        for start in range(0, len(fragment), half):
            searched = len(block)
            block += fragment[start : start + half]
            if len(block) >= half and (cut := max(block.rfind(space, searched) for space in SPACES) + 1):
                yield bytes(block[:cut])
                del block[:cut]
    yield bytes(block + b" ")


def _extend(array: Array, used: int, values: Array) -> Array:
    if used + len(values) > len(array):
        array = np.concatenate([array[:used], np.empty(used + len(values), array.dtype)])
    array[used : used + len(values)] = values
    return array


def renumbering(size: int, kept: Array, dropped: int = DROP) -> Array:
    """A table for `renumber`: the id kept[n] becomes n, and all others below `size` become `dropped`."""
    table = np.concatenate([np.full(size, dropped), MARKERS]).astype(np.int32)
    table[kept] = np.arange(len(kept))
    return table


@kernel
def renumber(ids: Array, table: Array) -> Array:
    """table[id] for each id, without those that become DROP. It overwrites `ids`."""
    size = 0
    for old in ids:
        ids[size] = new = table[old]
        size += new != DROP
    return ids[:size]


@kernel
def count_ids(ids: Array, counts: Array) -> None:
    for word in ids:
        if word >= 0:
            counts[word] += 1


@inlined
def _is_space(byte: int) -> bool:
    return byte == 32 or 9 <= byte <= 13


@kernel
def _split(text: Array, hashes: Array, places: Array) -> int:
    """The place and the FNV-1a hash of each chunk. A line feed is a chunk, with the hash 0."""
    count = at = 0
    while at < len(text):
        start, mixed = at, np.uint64(0xCBF29CE484222325)
        byte = text[at]
        while not _is_space(byte):
            mixed = (mixed ^ np.uint64(byte)) * np.uint64(0x100000001B3)
            at += 1
            byte = text[np.uint64(at)]
        if at > start:
            hashes[count], places[count] = mixed, start
            count += 1
        if byte == 10:
            hashes[count] = 0
            count += 1
        at += 1
    return count


@inlined
def _slot(mixed: np.uint64) -> np.int64:
    return np.int64(mixed * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - SLOT_BITS))


@kernel
def _recognise(
    text: Array, hashes: Array, places: Array, slots: Array, known: Array, size: int, found: Array, new: Array
) -> tuple[int, int]:
    """Number each chunk in `found`, and copy new ones to `new`. Returns the sizes of `known` and `new`."""
    length = 0
    for at in range(len(hashes)):
        if at + 2 * AHEAD < len(hashes):
            fetch_value(slots, _slot(hashes[at + 2 * AHEAD]))
            fetch_value(known, slots[_slot(hashes[at + AHEAD])])
        mixed, chunk = hashes[at], 0
        if mixed:
            slot = _slot(mixed)
            while slots[slot] and known[slots[slot]] != mixed:
                slot = (slot + 1) & (len(slots) - 1)
            chunk = slots[slot]
            if not chunk:
                slots[slot] = chunk = size
                known[chunk] = mixed
                size += 1
                place = places[at]
                while not _is_space(text[place]):
                    new[length] = text[place]
                    length, place = length + 1, place + 1
                new[length] = 10
                length += 1
        found[at] = chunk
    return size, length


@kernel
def _expand(chunks: Array, starts: Array, ids: Array) -> Array:
    """The ids of the chunks, end to end."""
    firsts, sizes = np.empty(len(chunks), np.uint32), np.empty(len(chunks), np.uint32)
    for place, chunk in enumerate(chunks):
        firsts[place], sizes[place] = starts[chunk], starts[chunk + 1] - starts[chunk]
    block, size = np.empty(sizes.sum(), np.int32), 0
    for place in range(len(chunks)):
        for at in range(firsts[place], firsts[place] + sizes[place]):
            block[size], size = ids[at], size + 1
    return block
