"""The words of one query: resolves each, and keeps the record that the answer reports."""

import math
from collections.abc import Iterable

import numpy as np

from firth.errors import ZeroVectorError, quoted
from firth.numerics.arrays import Floats
from firth.oov.forms import Forms
from firth.oov.resolution import Resolution
from firth.oov.resolver import Resolver
from firth.queries.answers import Input
from firth.runtime import budget
from firth.space import Space, UnknownPolicy
from firth.tokenization.letter_case import InAnyCase
from firth.tokenization.normal_forms import loose_key

LOOKUP_WORK = 40_000


class QueryTerms:
    def __init__(self, space: Space, unknown: UnknownPolicy | None) -> None:
        self._space, self._unknown = space, unknown
        self.resolutions: list[Resolution] = []
        self.inputs: list[Input] = []

    def resolve(self, word: str) -> Resolution:
        budget.spend(LOOKUP_WORK)
        found = self._space.part(Resolver).resolve(word, self._unknown)
        self.resolutions.append(found)
        self.inputs.append(Input(word, found.source, found.based_on, found.confidence))
        return found

    def unit(self, word: str) -> Floats:
        """The word's direction."""
        found = self.resolve(word)
        if found.row >= 0 and not self._space.vectors.is_zero(found.row):
            return self._space.vectors.unit(found.row)
        return direction(found.vector, f"The vector of {quoted(word)}")

    def units(self, words: Iterable[str]) -> Floats:
        return np.array([self.unit(word) for word in words], np.float32).reshape(-1, self._space.vectors.dim)

    def words(self) -> set[str]:
        """The words asked, as typed and as resolved."""
        words = {found.word for found in self.resolutions}
        for found in self.resolutions:
            if found.source != "exact" and found.matched_row >= 0:
                words.add(self._space.words[found.matched_row])
        return words

    def rows(self) -> list[int]:
        """The rows of those words in any letter case, which are nobody's answer to this query."""
        space, words = self._space, self.words()
        if space.items:
            return [row for row in map(space.words.find, words) if row >= 0]
        asked, forms = InAnyCase(space, words), space.part(Forms)
        rows = {row for word in words for row in forms.rows(loose_key(word))}
        return [row for row in sorted(rows) if space.words[row] in asked]


def direction(vector: Floats, name: str, least: float = 0) -> Floats:
    wide = vector.astype(np.float64)
    if not (length := math.sqrt(wide @ wide)) > least:
        raise ZeroVectorError(f"{name} is all zeros, so it has no cosine with anything. Ask for another.")
    return (wide / length).astype(np.float32)
