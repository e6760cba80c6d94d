"""The forms of one word (letter case, Unicode form, separators), and the words in alphabetical order."""

from bisect import bisect_left
from collections.abc import Callable, Iterable

import numpy as np
from xxhash import xxh3_64_intdigest

from firth.numerics.arrays import Array, Ints
from firth.oov.derived import Derived
from firth.space import Space
from firth.storage.layout import Section
from firth.tokenization.normal_forms import bare, composed, folded, key_of, lowered, plain


def keys_of(space: Space, rows: Ints) -> list[str]:
    return list(map(key_of, map(space.words.__getitem__, rows.tolist())))


class Forms:
    """Finds words by key. Most words are their own key; the rest are listed by their key's hash."""

    SECTION = "forms"

    def __init__(self, space: Space) -> None:
        self._words = space.words
        self.section = space.part(Derived).section(self.SECTION, _list_forms)
        self._hashes, self._rows = self.section.arrays["hashes"].data, self.section.arrays["rows"].data
        self._frequency = space.frequency

    def rows(self, key: str) -> list[int]:
        """Of the words with this key, the most frequent first."""
        row = self._words.find(key)
        rows = [row] if row >= 0 else []
        place = bisect_left(self._hashes, wanted := _hash(key))
        while place < len(self._hashes) and self._hashes[place] == wanted:
            if key_of(self._words[self._rows[place]]) == key:
                rows.append(self._rows[place])
            place += 1
        if len(rows) > 1:
            counts = self._frequency.counts
            rows.sort(key=lambda row: (0 if counts is None else -int(counts[row]), row))
        return rows

    def find(self, word: str) -> int:
        """The row of the word in any form, or -1. The least change wins, and then frequency."""
        row = self._find(word := word.strip())
        return self._find(inner) if row < 0 and (inner := bare(word)) != word else row

    def _find(self, word: str) -> int:
        if not (rows := self.rows(key_of(word))):
            return -1
        for form in (composed, plain, lowered, folded):
            wanted = form(word)
            for row in rows:
                if form(self._words[row]) == wanted:
                    return row
        return -1


class Alphabetical:
    """The rows in the order of their keys. An id is its own key."""

    SECTION = "alphabetical"

    def __init__(self, space: Space) -> None:
        self._words, self._key_of = space.words, _keying(space)
        self.section = space.part(Derived).section(self.SECTION, _sort)
        self.rows = self.section.arrays["rows"]

    def key(self, row: int) -> str:
        return self._key_of(self._words[row])

    def place(self, key: str) -> int:
        return bisect_left(self.rows.data, key, key=self.key)

    def starting_with(self, prefix: str) -> Ints:
        key = self._key_of(prefix)
        return self.rows[self.place(key) : self.place(key + "\U0010ffff")]


def _keying(space: Space) -> Callable[[str], str]:
    return str if space.items else key_of


def _hash(key: str) -> int:
    return xxh3_64_intdigest(key.encode("utf-8", "surrogatepass")) & 0xFFFFFFFF


def _narrow(rows: Iterable[int], space: Space) -> Array:
    return np.fromiter(rows, np.uint16 if len(space.words) <= 1 << 16 else np.uint32)


def _list_forms(space: Space) -> Section:
    entries = (
        _hash(key) << 32 | row for row, word in enumerate(space.words) if (key := key_of(word)) != word
    )
    listed = np.sort(np.fromiter(entries, np.uint64))
    return Section({"hashes": (listed >> 32).astype(np.uint32), "rows": _narrow(listed & 0xFFFFFFFF, space)})


def _sort(space: Space) -> Section:
    keys = list(map(_keying(space), space.words))
    return Section({"rows": _narrow(sorted(range(len(keys)), key=keys.__getitem__), space)})
