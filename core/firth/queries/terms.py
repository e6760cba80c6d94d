"""The words of one query: resolves each, and keeps the record that the answer reports."""

import math
from collections.abc import Iterable

import numpy as np

from firth.errors import ZeroVectorError, quoted
from firth.numerics.arrays import Floats
from firth.oov.forms import Forms
from firth.oov.multiword import parts_of
from firth.oov.resolution import Resolution
from firth.oov.resolver import Resolver
from firth.queries.answers import Input
from firth.runtime import budget
from firth.space import Space, UnknownPolicy
from firth.tokenization.letter_case import InAnyCase
from firth.tokenization.normal_forms import loose_key


class QueryTerms:
    def __init__(self, space: Space, unknown: UnknownPolicy | None) -> None:
        self._space, self._unknown = space, unknown
        self.resolutions: list[Resolution] = []
        self.inputs: list[Input] = []

    def resolve(self, word: str) -> Resolution:
        budget.spend(2 * budget.OBJECT)
        found = self._space.part(Resolver).resolve(word, self._unknown)
        self.resolutions.append(found)
        self.inputs.append(Input.of(found))
        return found

    def unit(self, word: str) -> Floats:
        """The word's direction."""
        found = self.resolve(word)
        if found.row >= 0 and not self._space.vectors.is_zero(found.row):
            return self._space.vectors.unit(found.row)
        return direction(found.vector, f"The vector of {quoted(word)}")

    def units(self, words: Iterable[str]) -> Floats:
        return np.array([self.unit(word) for word in words], np.float32).reshape(-1, self._space.vectors.dim)

    def words(self, *, parts: bool = True) -> set[str]:
        """The words asked, as typed and as resolved, with the `parts` of those that are terms."""
        space, words = self._space, set()
        for found in self.resolutions:
            words.add(found.word)
            if found.matched_row >= 0 and (found.source != "exact" or space.words.aliases is not None):
                words.add(space.words[found.matched_row])
            elif parts and found.source == "phrase":
                words.update(found.based_on)
        if parts and not space.items and not "".join(words).isalnum():
            words.update([part for word in words for part in parts_of(word)])
        return words

    def seeds(self, places: Iterable[int]) -> list[int]:
        """The rows of the stored words that these of the asked words are, or were estimated from."""
        rows: list[int] = []
        for found in map(self.resolutions.__getitem__, places):
            rows += [found.row] if found.row >= 0 else map(self._space.words.find, found.based_on)
        return [row for row in rows if row >= 0]

    def rows(self) -> list[int]:
        """The rows of `words` in any letter case, which are nobody's answer to this query."""
        space, words = self._space, self.words()
        if space.items:
            return [row for row in map(space.words.find, words) if row >= 0]
        asked, forms = InAnyCase(space, words), space.part(Forms)
        rows = {row for word in words for row in forms.rows(loose_key(word))}
        return [row for row in sorted(rows) if space.words[row] in asked]


def direction(vector: Floats, name: str, least: float = 0) -> Floats:
    wide = vector.astype(np.float64)
    if not (length := math.sqrt(wide.dot(wide))) > least:
        raise ZeroVectorError(f"{name} is all zeros, so it has no cosine with anything. Ask for another.")
    return (wide / length).astype(np.float32)
