"""What the kernels know of one model: the chunks that texts have held, each tokenised once."""

import secrets
from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints, blocks, unit
from firth.numerics.sums import each_times
from firth.runtime import budget
from firth.runtime.compiling import entry_point
from firth.space import Space
from firth.text import kernels
from firth.text.readers import reader_of
from firth.text.terms import AT_ONCE, TERM_BYTES, TermTable, assigned, signatures
from firth.text.weighting import Weighting
from firth.tokenization.normal_forms import well_formed
from firth.tokenization.phrases import Phrases

END = bytes([kernels.END])
PADDING = b" " * 64  # The kernels read 64 bytes at a time.
LAST_END = END + PADDING
SHORT = 2000  # A text of so many bytes fits the work that is kept between calls.
PLAIN_BYTES = np.isin(np.arange(256), list(b"abcdefghijklmnopqrstuvwxyz0123456789"))
INT32, FLOAT32 = np.dtype(np.int32), np.dtype(np.float32)


class ChunkCache:
    """Threads share it as they do its `terms`. A chunk is added only after its terms."""

    def __init__(self, space: Space, axes: Floats | None) -> None:
        self._reader = reader = space.part(reader_of)
        self._turns = [matrix for matrix in (reader.basis, axes) if matrix is not None]
        self._to_bytes, self._dim = reader.to_bytes, reader.rows.dim
        self._width = self._turns[-1].shape[1] if self._turns else self._dim
        phrases = space.part(Phrases.of)
        self.terms, self._phrases = TermTable(space, phrases.reserved), phrases.trie
        self.terms.numbers([name for name, row in phrases.rows.items() if row >= self.terms.ready])
        self._table, self._edges, self._lists = np.zeros((1024, 2), np.int64), 0, np.zeros(1, np.int32)
        self._added: list[tuple[bytes, Ints]] = []  # A larger table is filled from these.
        self._options = kernels.LOWERS * reader.lowers + kernels.TRIMS * reader.trims
        # With a secret seed, nobody can write a text whose chunks all want the same slot.
        self._most, self._seed = reader.most_tokens or 1 << 40, secrets.randbits(62) | 1
        self._damped, self._stored = reader.weighting.damped, reader.rows.kernel_rows
        self._linear = _linear_map(reader.weighting)
        self._spare = 2 * self._linear.shape[1] + 16  # `kernels.pool` needs so much scratch.
        self._idle: list[Array] = []  # Allocating its work would be a tenth of a short text's time.
        work, terms, tables = np.empty((5, 1), INT32), self.terms, (self._table, self._lists, self._phrases)
        self._read_terms = entry_point(kernels.read_terms, END, work, 0, 0, 0, *tables)
        vectors = terms.records, self._stored, terms.vectors, terms.bits
        self._pool = entry_point(kernels.pool, work, True, *vectors, self._linear, self._linear[0])
        # A stored word of small letters and digits is its own chunk, and most chunks are such words.
        words = space.file.section("words").arrays  # This tests their checksum, before a kernel reads them.
        offsets = words["offsets"][: self.terms.ready + 1].astype(np.int64)
        text = words["text"][: offsets[-1]]
        others = np.append(0, (~PLAIN_BYTES[text]).cumsum())[offsets]
        rows = np.flatnonzero((np.diff(others) == 0) & self.terms.records["known"][: len(offsets) - 1])
        self._insert(text.tobytes() + PADDING, offsets[rows], offsets[rows + 1], rows + 1)
        self.terms.bytes = 0  # Only what texts add counts toward the limit.

    def vector(self, text: str) -> Floats:
        """`pool` of `read`, for one text."""
        try:
            work = self._idle.pop()
        except IndexError:
            work = np.empty((5, SHORT + self._spare), INT32)
        vector = self.pool(self.read(one := (text,), work), one, np.empty(self._dim, FLOAT32))
        self._idle.append(work)
        return vector

    def read(self, texts: Sequence[str], work: Array | None = None) -> Array:
        """The texts' terms, as `kernels.read_terms` leaves them."""
        try:
            if len(texts) == 1 and not self._to_bytes:
                data = texts[0].encode() + LAST_END
            else:
                parts = self._to_bytes(texts) if self._to_bytes else map(str.encode, texts)
                data = END.join([*parts, PADDING])
        except UnicodeEncodeError:
            return self.read(list(map(well_formed, texts)))
        budget.spend(budget.ELEMENT * len(data))
        if work is None or len(data) > SHORT:
            work = np.empty((5, len(data) + self._spare), INT32)
        while missed := self._read_terms(
            data, work, self._options, self._seed, self._most, self._table, self._lists, self._phrases
        ):
            if missed < 0:
                work = np.empty((5, 4 * work.shape[1]), INT32)
            for block in blocks(missed, 1, AT_ONCE):
                spans = work[2, 2 * block.start : 2 * block.stop].tolist()
                chunks = dict.fromkeys(map(data.__getitem__, map(slice, spans[::2], spans[1::2])))
                self._add(sorted(chunks, key=bytes.isascii, reverse=True))
        return work

    def pool(self, work: Array, texts: Sequence[str], out: Floats | None = None) -> Floats:
        """The vectors of what `read` gave, end to end. Unless blank, a weightless text gets a signature."""
        terms = self.terms
        out = np.empty(len(texts) * self._dim, FLOAT32) if out is None or self._turns else out
        if self._pool(
            work, self._damped, terms.records, self._stored, terms.vectors, terms.bits, self._linear, out
        ):
            for text, row in zip(texts, out.reshape(-1, self._dim), strict=True):
                if not row.any() and (chunks := text.split()):
                    row[:] = signatures([" ".join(chunks)], self._dim)[0]
        for matrix in self._turns:
            out = unit(each_times(out.reshape(-1, len(matrix)), matrix)).ravel()
        return out

    def weighed(self, numbers: Ints) -> tuple[Floats, Floats, float]:
        """How much each term matters, the vector of a text that has only that term, and the rarest weight."""
        budget.spend(budget.OBJECT * len(numbers))
        work = np.ones((4, len(numbers) + self._spare), INT32)
        work[1, : len(numbers)], work[3] = numbers, np.arange(work.shape[1])
        directions = self.pool(work, [""] * len(numbers)).reshape(-1, self._width)
        return self.terms.describe(numbers).weights, directions, self._reader.weighting.rarest

    def _add(self, chunks: list[bytes]) -> None:
        data, sizes = b" ".join([b"", *chunks, PADDING]), np.fromiter(map(len, chunks), np.int64, len(chunks))
        budget.spend(budget.CHARACTER * len(data))
        numbers, ends = self.terms.numbers(self._reader.tokenize(chunks)), (sizes + 1).cumsum()
        stops = (numbers < 0).nonzero()[0]
        starts = np.concatenate(([0], stops[:-1] + 1))
        with self.terms.lock:
            listed = len(self._lists)
            self._lists = assigned(self._lists, np.arange(listed, listed + len(numbers)), numbers)
            codes = np.where(stops == starts + 1, numbers[starts] + 1, -listed - starts)
            self._insert(data, ends - sizes, ends, codes)

    def _insert(self, data: bytes, starts: Ints, ends: Ints, codes: Ints) -> None:
        self._added.append((data, np.array([starts, ends, codes], np.int64)))
        self._edges += (edges := int(np.maximum((ends - starts + 4) >> 3, 1).sum()))
        self.terms.bytes += 3 * TERM_BYTES + 80 * edges
        table, pending = self._table, self._added[-1:]
        if 2 * self._edges > len(table):
            table, pending = np.zeros((2 << self._edges.bit_length(), 2), np.int64), self._added
        for added in pending:
            kernels.add_chunks(*added, self._options, self._seed, table)
        self._table = table


def _linear_map(weighting: Weighting) -> Floats:
    """As `kernels.pool` takes it. Each row begins at a cache line, where it is read fastest."""
    rows = np.vstack([*np.broadcast_arrays(weighting.gains, weighting.mean, weighting.sign), weighting.axes])
    height, width = len(rows) + bool(len(weighting.axes)), rows.shape[1] + -rows.shape[1] % 64
    room = np.zeros(height * width + 16, np.float32)
    linear = room[-room.ctypes.data // 4 % 16 :][: height * width].reshape(height, width)
    linear[: len(rows), : rows.shape[1]] = rows
    return linear
