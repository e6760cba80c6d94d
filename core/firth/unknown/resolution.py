"""What a word was taken to mean."""

from dataclasses import dataclass

from firth.arrays import Floats


@dataclass(slots=True)
class Resolution:
    word: str  # as asked
    source: str  # exact, normalized, subword, spelling, context, ...
    based_on: list[str]  # the evidence, strongest first; empty for an exact match
    weights: list[float]  # one for each of `based_on`
    vector: Floats
    row: int = -1  # set only where `vector` is that row's own
    reading: int = -1  # the row of the one word that it was read as, if any; left out of results
