"""Corrects many misspellings at once, by symmetric deletion as in SymSpell.

Two strings that are one edit apart become equal when each loses at most one letter. So the frequent words
are listed under the hash of each such shortening, and a term is looked up under the hashes of its own.
"""

import math
import operator
from collections.abc import Iterator, Sequence

import numpy as np
from rapidfuzz.distance import OSA

from firth.numerics.arrays import Array, Ints
from firth.numerics.deletions import deletion_hashes
from firth.oov.dictionary import is_another_word
from firth.oov.weights import chance
from firth.runtime import budget
from firth.space import Space
from firth.text.common import first_words
from firth.tokenization.normal_forms import is_ideographic, key_of

LISTED_WORDS = 30_000  # a string near a rarer word is more likely a word itself
SHORTEST, LONGEST = 3, 20  # letters
WORD_WORK = 10_000
# The log odds that a correction is right. benchmarks/fit_typos.py fits these weights to `features`.
WEIGHTS = (-11.0, -0.6, 4.7, -2.4, -1.3, -1.8, 1.8, 3.2, 0.8)
LEAST_CHANCE = 0.35  # It is under a half, since a term that is left alone often adds only noise.


class TypoIndex:
    """Get it with `space.part(TypoIndex)`."""

    def __init__(self, space: Space) -> None:
        # Where nothing says which words are frequent, a large model has no few that are likely to be meant.
        ranked = space.frequency.known or len(space.words) <= LISTED_WORDS
        rows = space.frequency.most_frequent(LISTED_WORDS if ranked else 0)
        budget.spend(WORD_WORK * len(rows))
        self._rows: list[int] = rows[space.vectors.scales[rows] > 0].tolist()
        self._space, self._ranked = space, space.frequency.known
        first = space.part(first_words)
        self._spellings = [_lower(first[row] if row < len(first) else space.words[row]) for row in self._rows]
        hashes, ranks = _shortenings(self._spellings)
        entries = np.sort(hashes.astype(np.uint64) << 32 | ranks.astype(np.uint64))
        self._hashes, self._ranks = (entries >> 32).astype(np.uint32), entries.astype(np.uint16)

    def correct(self, terms: Sequence[str]) -> list[tuple[int, float]]:
        """For each term, the row of the word that it is a misspelling of, or -1, and the chance of that."""
        best: dict[int, tuple[float, int]] = {}
        for place, row, evidence in self.candidates(terms):
            score = sum(map(operator.mul, WEIGHTS, evidence))
            if place not in best or score > best[place][0]:
                best[place] = score, row
        found = [(-1, 0.0)] * len(terms)
        for place, (score, row) in best.items():
            if chance(score) >= LEAST_CHANCE and not is_another_word(self._space, key_of(terms[place]), row):
                found[place] = row, round(chance(score), 2)
        return found

    def candidates(self, terms: Sequence[str]) -> Iterator[tuple[int, int, tuple[float, ...]]]:
        """A term's place, the row of a word that it may be a misspelling of, and the pair's `features`."""
        typed = [term.lower() for term in terms]
        hashes, owners = _shortenings(typed)
        starts, ends = self._hashes.searchsorted(hashes), self._hashes.searchsorted(hashes, "right")
        listed = np.flatnonzero(starts < ends)
        for owner, start, end in zip(*(a[listed].tolist() for a in (owners, starts, ends)), strict=True):
            for rank in self._ranks[start : min(end, start + 3)].tolist():
                share = (rank + 1) / len(self._space.words) if self._ranked else 0.5
                if evidence := features(typed[owner], self._spellings[rank], share):
                    yield owner, self._rows[rank], evidence


def _lower(word: str) -> str:
    """Most words are in lower case already, and then their string is shared."""
    return word if word.islower() else word.lower()


def _shortenings(words: Sequence[str]) -> tuple[Array, Ints]:
    """`deletion_hashes` of the words whose length lets them be corrected, with each hash's word."""
    places = [place for place, word in enumerate(words) if SHORTEST <= len(word) < LONGEST]
    hashes, owners = deletion_hashes([words[place] for place in places])
    return hashes, np.array(places, np.intp)[owners]


def features(typed: str, meant: str, rank: float) -> tuple[float, ...]:
    """The evidence that `typed` is `meant`, or none. The word's rank is a share of the vocabulary."""
    edits = OSA.distance(typed, meant, score_cutoff=2)
    if edits > 2 or not meant.replace("'", "").isalpha() or is_ideographic(typed):
        return ()
    same_letters = set(typed) == set(meant)
    return (
        1,
        math.log(rank),
        math.log(len(typed)),
        edits - 1,
        typed[0] != meant[0],
        typed[-1] != meant[-1],
        len(typed) < len(meant),  # an omission
        same_letters and sorted(typed) == sorted(meant),  # a swap
        same_letters and len(typed) != len(meant),  # a letter doubled, or not doubled
    )
