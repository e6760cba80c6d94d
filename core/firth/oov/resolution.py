"""What a word was taken to mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

from firth.numerics.arrays import Floats


@dataclass(slots=True)
class Resolution:
    word: str  # as asked
    source: str  # exact, normalized, phrase, spelling, subword or context
    based_on: list[str]  # the evidence, strongest first; empty for an exact match
    weights: list[float]  # one for each of `based_on`
    vector: Floats
    row: int = -1  # set only where `vector` is that row's own
    matched_row: int = -1  # the row of the one word that it was read as, if any; left out of results
    odds: float = 0  # for a correction, the log odds that the word was misspelled

    @classmethod
    def estimated(cls, word: str, source: str, evidence: Mapping[str, float], vector: Floats) -> Self:
        based_on, total = sorted(evidence, key=evidence.__getitem__, reverse=True), sum(evidence.values())
        return cls(word, source, based_on, [round(evidence[name] / total, 4) for name in based_on], vector)
