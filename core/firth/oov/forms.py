"""The forms of one word (letter case, Unicode form, separators), and the words in alphabetical order."""

import re
from bisect import bisect_left
from collections.abc import Callable, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from firth.numerics.arrays import Array, top_k
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section
from firth.tokenization.letter_case import casing_of
from firth.tokenization.normal_forms import (
    bare,
    composed,
    key_of,
    loose_key,
    plain,
    standard,
    unpointed,
    without_elision,
)
from firth.tokenization.phrases import GLUE, PHRASES
from firth.tokenization.tokenizer import TOKENIZERS

_PLAIN = re.compile("[a-z0-9]+(?:'s)?")  # Such a word is its own key, and has nothing to strip.
_GREEK_ACCENTS = str.maketrans("ΆΈΉΊΌΎΏ", "ΑΕΗΙΟΥΩ")
# A sign between two digits, as in 1.5, is part of the number.
_BETWEEN_PARTS = re.compile(r"(?<=[^\W\d])[./]?_|(?<=[^\W\d])[./](?=\w)|(?<=\w)[_./](?=[^\W\d])")
_OWN_KEY = np.isin(np.arange(256), list(b"abcdefghijklmnopqrstuvwxyz0123456789'"))  # By byte.


def derived(space: Space, name: str, make: Callable[[Space], Section]) -> Section:
    """It is read from the file, or made at first use where the file was written without it."""
    if name in space.file:
        return space.file.section(name)
    budget.spend(5 * budget.OBJECT * len(space.words))
    return make(space)


class Forms:
    """Finds words by their loose key. Most words are their own key; the rest are listed by its hash."""

    SECTION = "variants"

    def __init__(self, space: Space) -> None:
        self._space, self._words, self._casing = space, space.words, space.part(casing_of)
        self.section = derived(space, self.SECTION, _list_forms)
        self._hashes, self._rows = self.section.arrays["hashes"].data, self.section.arrays["rows"].data

    def rows(self, key: str) -> list[int]:
        """The rows of the words that have this key, or differ from it in accents. The most frequent first."""
        key = key if key.isascii() else loose_key(key)
        row = self._words.find(key)
        rows = [row] if row >= 0 else []
        place = bisect_left(self._hashes, wanted := key_hash(key))
        while place < len(self._hashes) and self._hashes[place] == wanted:
            if loose_key(self._words[self._rows[place]]) == key:
                rows.append(self._rows[place])
            place += 1
        return self._commonest_first(rows) if len(rows) > 1 else rows

    def find(self, word: str) -> int:
        """The row of the word in any form, or -1. The least change wins, and then frequency."""
        if (row := self._find(word := word.strip())) >= 0 or word.isalnum():
            return row
        inner = bare(word)
        abbreviation = f"{inner}." if "." in inner else inner
        for form in dict.fromkeys((inner, abbreviation, without_elision(inner))):
            if form != word and (row := self._find(form)) >= 0:
                break
        return row

    def find_term(self, term: str) -> int:
        """Like `find`, whatever stands between the words: "CI/CD" finds ci_cd. The commonest form wins."""
        row = self.find(term)
        if term.isalnum() or (row >= 0 and bare(self._words[row]).casefold() == bare(term).casefold()):
            return row
        parts = list(filter(None, _BETWEEN_PARTS.split(plain(bare(term)))))
        rows = [row, *(self._find(sign.join(parts)) for sign in "_-/." if len(parts) > 1)]
        tokenize = TOKENIZERS.get(self._space.tokenizer, str.split)
        if PHRASES in self._space.file and len(tokens := tokenize(term)) > 1:
            rows.append(self._words.find(GLUE.join(tokens)))
        if max(rows) >= 0 and len(term.split()) == 1 and any(p[1:] for p in parts):  # "U.S" is not "us".
            rows.append(self._find("".join(parts)))
        return next((row for row in self._commonest_first(rows) if row >= 0), -1)

    def _commonest_first(self, rows: list[int]) -> list[int]:
        counts = self._space.frequency.counts
        return sorted(set(rows), key=lambda row: (0 if counts is None else -int(counts[row]), row))

    def may_differ(self, words: Sequence[str]) -> Array:
        """For many words that are not stored as they are: False where `find` surely finds nothing."""
        own = np.array([_PLAIN.fullmatch(word) is not None for word in words], bool)
        hashes, listed = np.fromiter(map(key_hash, words), np.uint32), self.section.arrays["hashes"]
        return np.asarray(~own | (listed.searchsorted(hashes) < listed.searchsorted(hashes, "right")))

    def _find(self, word: str) -> int:
        lower, upper = self._casing
        alias = self._words.find(lower(word)) if self._words.aliases else -1
        if not (rows := self.rows(loose_key(word))):
            return alias
        stored = [self._words[row] for row in rows]

        def small(text: str) -> str:
            return standard(lower(plain(text))).replace("ς", "σ")

        for form in (composed, plain, standard, small):
            if (wanted := form(word)) in (forms := list(map(form, stored))):
                return rows[forms.index(wanted)]
        for row, other in zip(rows, stored, strict=True):
            if unpointed(wanted) == small(other) or _capitalises(word, other, upper):
                return row
            if other.isupper() and _capitalises(other, word, upper):
                return row
        return alias


def _capitalises(capital: str, word: str, upper: Callable[[str], str]) -> bool:
    """Capitals can lose what lower case tells apart: STRASSE is straße, and ΟΔΟΣ is οδός."""
    capital, word = standard(capital), standard(word)
    return capital in (upper(word), upper(word).translate(_GREEK_ACCENTS), upper(word[:1]) + word[1:])


class Alphabetical:
    """The rows in the order of their keys. An id is its own key."""

    SECTION = "alphabetical"

    def __init__(self, space: Space) -> None:
        self._space, self._key_of = space, str if space.items else key_of
        self.section = derived(space, self.SECTION, lambda _: Section({"rows": self._sorted()}))
        self.rows = self.section.arrays["rows"]

    def key(self, row: int) -> str:
        return self._key_of(self._space.words[row])

    def _sorted(self) -> Array:
        return np.array(sorted(range(len(self._space.words)), key=self.key), np.uint32)

    def place(self, key: str) -> int:
        return bisect_left(self.rows.data, key, key=self.key)

    def completions(self, prefix: str, k: int) -> list[str]:
        """The most frequent first, or in alphabetical order where frequency is not known."""
        key, frequency = self._key_of(prefix), self._space.frequency
        rows = self.rows[self.place(key) : self.place(key + "\U0010ffff")]
        if frequency.known:
            budget.spend(budget.ELEMENT * len(rows) + budget.OBJECT * k)
            rows = rows[top_k(frequency.shares(rows.astype(np.intp)), k, rows)]
        return [self._space.words[row] for row in rows[:k].tolist()]


def key_hash(key: str) -> int:
    return xxh3_64_intdigest(key.encode("utf-8", "surrogatepass")) & 0xFFFFFFFF


def _list_forms(space: Space) -> Section:
    words = space.words
    rows = np.flatnonzero(~np.logical_and.reduceat(_OWN_KEY[words.text], words.offsets[:-1].astype(np.intp)))
    signed = ((row, words[row]) for row in rows.tolist())
    entries = (key_hash(key) << 32 | row for row, word in signed if (key := loose_key(word)) != word)
    listed = np.sort(np.fromiter(entries, np.uint64))
    return Section({"hashes": (listed >> 32).astype(np.uint32), "rows": listed.astype(np.uint32)})
