"""How alike two texts are: the mean of their vectors' cosine and of how well their words pair off."""

import numpy as np
from rapidfuzz.distance import Prefix
from rapidfuzz.process import cdist

from firth.numerics.arrays import Floats
from firth.runtime import budget
from firth.text.bags import EncodedText

METRIC = "cosine+alignment"
PAIRED_TERMS = 500  # The lighter terms of a long text match only themselves, which bounds the work.
LEAST_STEM = 0.5  # A shared beginning counts from this share of the longer word. Chosen on STS dev.


class Comparable:
    """A text, prepared once for being compared with many others."""

    def __init__(self, text: EncodedText) -> None:
        self._vector, self._terms = text.vector, text.terms
        self._members = set(text.terms)
        weights, directions, rarest = text.cache.weighed(text.numbers)
        weights = weights * np.sqrt(text.counts, dtype=np.float64)
        # A number is near every other number and means none of them, so it pairs only with itself.
        literal = np.array([not t.isalpha() and any(map(str.isdigit, t)) for t in self._terms], bool)
        weights[literal] = rarest * np.sqrt(text.counts[literal])
        self._shares = weights**2 / (weights @ weights or 1)
        heaviest = np.argsort(-weights, kind="stable")
        self._paired = heaviest[~literal[heaviest]][:PAIRED_TERMS]
        self._spellings = [self._terms[place] for place in self._paired.tolist()]
        self._directions = directions[self._paired]

    def score(self, other: "Comparable") -> float:
        """From -0.5 to 1. The same words in any order score 1."""
        budget.spend(5 * budget.ELEMENT * len(self._paired) * len(other._paired))
        # Squaring keeps near synonyms and drops the loose ties that any two words have.
        pairs = np.maximum(self._directions @ other._directions.T, 0) ** 2
        stems = cdist(
            self._spellings, other._spellings, scorer=Prefix.normalized_similarity, score_cutoff=LEAST_STEM
        )
        np.maximum(pairs, stems, out=pairs)
        alignment = (self._matched(pairs, other) * other._matched(pairs.T, self)) ** 0.5
        return min(1.0, round((float(self._vector @ other._vector) + alignment) / 2, 6))

    def _matched(self, pairs: Floats, other: "Comparable") -> float:
        """The share of this text's weight that finds a match in the other."""
        best = np.fromiter(map(other._members.__contains__, self._terms), np.float64, len(self._terms))
        best[self._paired] = np.maximum(best[self._paired], pairs.max(axis=1, initial=0))
        return float(self._shares @ best)
