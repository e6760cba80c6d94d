"""The forms of one word (letter case, Unicode form, separators), and the words in alphabetical order."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable, Iterable

import numpy as np
import regex
from xxhash import xxh3_64_intdigest

from firth.arrays import Array, Ints
from firth.space import Space
from firth.storage.layout import Section
from firth.unknown.derived import Derived

LONGEST_WORD = 64  # longer strings are matched, but not taken apart
_SEPARATORS = re.compile(r"(?<=[^\s_-])[\s_-]+")  # a leading hyphen is a sign
_SPELLED = regex.compile(r"\p{L}[\p{L}\p{M}\u200c\u200d'_.]*")
_TYPOGRAPHY = str.maketrans("’ʼ‐–", "''--", "\u00ad\u200b\u2060\ufeff")
_ACCENTS = re.compile("[\u0300-\u036f]+")  # of Latin, Greek and Cyrillic; other scripts' marks are letters


def bare(word: str) -> str:
    """Without the punctuation of a sentence. Other signs make another word: c++, c#, .net."""
    return word.strip().lstrip("\"'`“”„‘’«»([{¿¡「『").rstrip("\"'`“”‘’«»)]}.,;:!?…。、」』").strip()


def plain(word: str) -> str:
    """In one Unicode form, with "_" for any separator."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).translate(_TYPOGRAPHY)
    return word if word.isalnum() else _SEPARATORS.sub("_", word)


def key_of(word: str) -> str:
    """What spellings are compared by: plain, without letter case and without accents."""
    if word.isascii():
        return (word if word.isalnum() else plain(word)).lower()
    return _composed(_ACCENTS.sub("", unicodedata.normalize("NFD", plain(word).casefold())))


def is_spelled(key: str) -> bool:
    """Made of letters, unlike a number, an id or an address."""
    return _SPELLED.fullmatch(key) is not None


def is_ideographic(key: str) -> bool:
    """One character of such a script is a stem, and another character is another word, not a slip."""
    return not key.isascii() and any(unicodedata.east_asian_width(letter) == "W" for letter in key)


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
        for form in (_composed, plain, _lower, _folded):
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


def _composed(word: str) -> str:
    return unicodedata.normalize("NFC", word)


def _lower(word: str) -> str:
    return plain(word).lower()


def _folded(word: str) -> str:
    return _composed(plain(word).casefold().replace("i\u0307", "i"))  # Turkish İ folds to i and a dot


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
