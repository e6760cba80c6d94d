"""A list of distinct strings, with a hash table that is probed in place, and how frequent each is."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import numpy as np
from xxhash import xxh3_64_intdigest

from firth.errors import InputError, ModelFileError, quoted
from firth.numerics.arrays import Array, Floats, Ints, blocks


class Words:
    """Reads what `pack_words` made. Any section that needs a table of strings can use the pair.

    Each row has one word. An alias is a further key of a row: it is found, but is never a result.
    """

    def __init__(self, arrays: Mapping[str, Array], aliases: Mapping[str, Array] | None = None) -> None:
        self.aliases = None if aliases is None else Words(aliases)
        self.alias_rows = np.empty(0, np.uint32) if aliases is None else aliases["rows"]
        self.text, self.offsets = arrays["text"], arrays["offsets"]
        # Indexing a memoryview costs a third of indexing an array.
        self._text, self._offsets, self._table = self.text.data, self.offsets.data, arrays["table"].data
        self._slots = len(self._table)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, row: int) -> str:
        try:
            return str(self._text[self._offsets[row] : self._offsets[row + 1]], "utf-8")
        except (IndexError, UnicodeDecodeError) as error:
            raise _damaged() from error

    def __iter__(self) -> Iterator[str]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, word: object) -> bool:
        return isinstance(word, str) and self.find(word) >= 0

    def keys(self) -> Iterator[str]:
        """The rows' words, and then the aliases."""
        return itertools.chain(self, self.aliases or ())

    def key(self, number: int) -> str:
        """One of `keys`, by its place among them."""
        return (
            self[number] if self.aliases is None or number < len(self) else self.aliases[number - len(self)]
        )

    @property
    def key_count(self) -> int:
        return len(self) + len(self.alias_rows)

    def find(self, word: str) -> int:
        """The row of a word or an alias, or -1."""
        key = word.encode("utf-8", "surrogatepass")
        table, offsets = self._table, self._offsets
        slot = first = xxh3_64_intdigest(key) % self._slots
        try:
            while entry := table[slot]:
                if self._text[offsets[entry - 1] : offsets[entry]] == key:
                    return entry - 1
                slot = (slot + 1) % self._slots
                if slot == first:
                    raise _damaged()
        except IndexError as error:
            raise _damaged() from error
        if self.aliases is None or (alias := self.aliases.find(word)) < 0:
            return -1
        if alias >= len(self.alias_rows) or (row := int(self.alias_rows[alias])) >= len(self):
            raise _damaged()
        return row


class Frequency:
    """How frequent the words are: from counts, from their order, or not known at all."""

    def __init__(self, size: int, counts: Array | None, by_frequency: bool) -> None:
        self._size, self.counts = size, counts
        self.by_frequency = by_frequency  # the rows are in falling order of frequency
        self.known = by_frequency or counts is not None

    def most_frequent(self, limit: int) -> Ints:
        """Rows, most frequent first; in stored order where nothing is known."""
        if self.by_frequency or self.counts is None:
            return np.arange(min(limit, self._size))
        return np.argsort(-self.counts.astype(np.float64), kind="stable")[:limit]

    def shares(self, rows: Ints) -> Floats:
        """Each word's share of running text. Zipf's law stands in for missing counts."""
        shares: Array
        if self.counts is not None:
            shares = np.maximum(self.counts[rows], 1) / self._total
        elif self.by_frequency:
            shares = 1 / ((np.asarray(rows) + 1) * (np.log(self._size) + np.euler_gamma))
        else:
            shares = np.full(len(rows), 1 / self._size)
        return shares.astype(np.float32)

    @cached_property
    def _total(self) -> float:
        assert self.counts is not None
        return max(1.0, float(self.counts.sum(dtype=np.float64)))


def pack_words(words: Sequence[str]) -> dict[str, Array]:
    """The arrays `text`, `offsets` and `table`."""
    text, lengths, hashes = bytearray(), np.zeros(len(words) + 1, np.uint64), np.empty(len(words), np.uint64)
    remaining = iter(words)
    for block in blocks(len(words), 1):
        try:
            keys = [word.encode() for word in itertools.islice(remaining, block.stop - block.start)]
        except UnicodeEncodeError as error:
            raise InputError(
                f"The word {quoted(error.object)} is not valid Unicode. Fix or drop it."
            ) from None
        text += b"".join(keys)
        lengths[1:][block] = list(map(len, keys))
        hashes[block] = list(map(xxh3_64_intdigest, keys))
    _refuse_repeats(words, hashes)
    return {
        "text": np.frombuffer(text, np.uint8),
        "offsets": np.cumsum(lengths, dtype=np.uint32 if len(text) < 1 << 32 else np.uint64),
        "table": _hash_table(hashes),
    }


def _refuse_repeats(words: Sequence[str], hashes: Array) -> None:
    ordered = np.sort(hashes)
    seen: dict[str, int] = {}
    for row in np.flatnonzero(np.isin(hashes, ordered[1:][ordered[1:] == ordered[:-1]])).tolist():
        if (first := seen.setdefault(words[row], row)) != row:
            raise InputError(f"{quoted(words[row])} is both word {first + 1} and word {row + 1}. Keep one.")


def _hash_table(hashes: Array) -> Array:
    """Linear probing, half full, holding row + 1. Earlier rows, the frequent ones, win a contested slot."""
    table = np.zeros(2 * len(hashes) + 1, np.uint32)
    entries, slots = np.arange(1, len(hashes) + 1), (hashes % np.uint64(len(table))).astype(np.int64)
    while len(entries):
        free = table[slots] == 0
        table[slots[free][::-1]] = entries[free][::-1]
        waiting = table[slots] != entries
        entries, slots = entries[waiting], (slots[waiting] + 1) % len(table)
    return table


def _damaged() -> ModelFileError:
    return ModelFileError("The model's word table is damaged. Run firth verify, and copy the file again.")
