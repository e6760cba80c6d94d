"""Vectors for the unknown terms of texts, many at a time.

A misspelling is read as it is when asked alone. Any other term gets the best that the model has at a few
microseconds each: trained n-grams, a teacher's pieces, or the stored words that begin and end it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Floats, Ints
from firth.oov.pieces import PIECES, Pieces
from firth.oov.subwords import SUBWORDS, trained_ngrams
from firth.runtime import budget
from firth.space import Space
from firth.spelling.speller import model_speller

LONGEST = 40  # Anything with more characters is a key, a hash or an address.


class Estimate(NamedTuple):
    """What an unknown term was taken to mean."""

    word: str
    source: str  # spelling or subword
    based_on: list[str]  # Stored words.
    confidence: float | None  # For a misspelling, the probability that the correction is right.
    matched_row: int = -1  # For a misspelling, the row of the word that was meant.


class Estimates:
    """For each term, `rows` has its correction or -1, and `vectors` what is composed for it, or zeros."""

    def __init__(self, space: Space, terms: Sequence[str]) -> None:
        self._words, self._terms, speller = space.words, terms, space.part(model_speller)
        self.rows, self._confidences = speller.correct(terms)
        self.vectors: Floats = np.zeros((len(terms), space.vectors.dim), np.float32)
        self._stems: Ints = np.full((len(terms), 2), -1)
        # A number is near every other number and means none of them, so it gets no estimate.
        new = [at for at in np.flatnonzero(self.rows < 0).tolist() if _is_word(terms[at])]
        words = [terms[at] for at in new]
        if SUBWORDS in space.file:
            budget.spend(10 * budget.OBJECT * len(words))
            self.vectors[new] = space.part(trained_ngrams).vectors(words)
        elif PIECES in space.file:
            self.vectors[new] = space.part(Pieces).sums(space.part(Pieces).split(words))
        else:
            stems, left = speller.stems(words)
            lengths = np.fromiter(map(len, words), int, len(words))
            self._stems[new] = np.where((2 * left <= lengths)[:, None], stems, -1)  # They must be half of it.
            for column in self._stems.T:
                self.vectors[column >= 0] += space.vectors[column[column >= 0]]
            self.vectors[self._stems.min(axis=1) >= 0] /= 2
        self._composed = np.asarray(self.vectors.any(axis=1))

    def estimate(self, at: int) -> Estimate | None:
        if (row := int(self.rows[at])) >= 0:
            return Estimate(
                self._terms[at], "spelling", [self._words[row]], float(self._confidences[at]), row
            )
        stems = [self._words[row] for row in self._stems[at].tolist() if row >= 0]
        return Estimate(self._terms[at], "subword", stems, None) if self._composed[at] else None


def _is_word(term: str) -> bool:
    return len(term) <= LONGEST and (term.isalpha() or not any(map(str.isdigit, term)))
