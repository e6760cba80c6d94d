"""Vectors for the unknown terms of texts, many at a time.

A misspelling is read as it is when asked alone. Any other term gets the best that the model has at a few
microseconds each: trained n-grams, a teacher's pieces, or the stored words that begin and end it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Floats
from firth.oov.pieces import PIECES, Pieces
from firth.oov.subwords import SUBWORDS, trained_ngrams
from firth.runtime import budget
from firth.space import Space
from firth.spelling.speller import model_speller

LONGEST = 40  # Anything with more characters is a key, a hash or an address.
LEAST_COVERED = 0.5  # The share of a term that its stems must make up.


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
        (self.rows, self._confidences), self._stems = speller.correct(terms), np.full((len(terms), 2), -1)
        self.vectors: Floats = np.zeros((len(terms), space.vectors.dim), np.float32)
        # A number is near every other number and means none of them, so it gets no estimate.
        at = np.flatnonzero(
            [len(t) <= LONGEST and (t.isalpha() or not any(map(str.isdigit, t))) for t in terms]
        )
        words = [terms[place] for place in at.tolist()]
        if SUBWORDS in space.file:
            budget.spend(10 * budget.OBJECT * len(words))
            self.vectors[at] = space.part(trained_ngrams).vectors(words)
        elif PIECES in space.file:
            self.vectors[at] = sums = space.part(Pieces).sums(pieces := space.part(Pieces).split(words))
            # A word that the teacher had whole is no misspelling.
            self.rows[at[np.array([len(ids) == 1 for ids in pieces], bool) & sums.any(axis=1)]] = -1
        else:
            self._stems[at] = speller.split(words, LEAST_COVERED)
            stems = self._stems[at := np.flatnonzero((self._stems.max(axis=1) >= 0) & (self.rows < 0))]
            first, second = np.where(stems < 0, stems[:, ::-1], stems).T
            self.vectors[at] = (space.vectors[first] + space.vectors[second]) / 2
        self.vectors[self.rows >= 0] = 0
        self._composed = np.asarray(self.vectors.any(axis=1))

    def estimate(self, at: int) -> Estimate | None:
        if (row := int(self.rows[at])) >= 0:
            confidence = round(float(self._confidences[at]), 3)
            return Estimate(self._terms[at], "spelling", [self._words[row]], confidence, row)
        stems = [self._words[row] for row in self._stems[at].tolist() if row >= 0]
        return Estimate(self._terms[at], "subword", stems, None) if self._composed[at] else None
