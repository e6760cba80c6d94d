"""What a word was taken to mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from firth.numerics.arrays import Floats
from firth.space import Space

# Callers search for the words of `based_on`, so relatives below this share of the strongest are not named.
NEGLIGIBLE = 0.08


@dataclass(slots=True)
class Resolution:
    word: str  # As it was asked.
    source: str  # exact, normalized, phrase, spelling, subword, context or guess
    based_on: list[str]  # The stored words that are its evidence, strongest first. Empty for an exact match.
    weights: list[float]  # One for each of `based_on`.
    vector: Floats
    row: int = -1  # Set only where `vector` is that row's own.
    matched_row: int = -1  # The row of the one word that it was read as, which is left out of results.
    confidence: float = 1.0  # The probability that the vector is related to the word.
    weak: bool = False  # Whether it is refused, unless the caller asks for a guess.

    @classmethod
    def stored(cls, word: str, source: str, space: Space, row: int, confidence: float = 1) -> Self:
        vector, confidence = space.vectors[row], round(float(confidence), 3)
        return cls(word, source, [space.words[row]], [1.0], vector, row, row, confidence)

    @classmethod
    def estimated(
        cls, word: str, source: str, evidence: Mapping[str, float], vector: Floats, confidence: float
    ) -> Self:
        least = NEGLIGIBLE * max(evidence.values(), default=0) if source == "subword" else 0
        based_on = sorted((name for name in evidence if evidence[name] >= least), key=lambda n: -evidence[n])
        total = sum(evidence[name] for name in based_on)
        weights = [round(evidence[name] / total, 4) for name in based_on]
        return cls(word, source, based_on, weights, vector, confidence=round(float(confidence), 3))
