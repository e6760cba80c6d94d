from collections.abc import Sequence

from firth.errors import UnknownWordError
from firth.space import Space, UnknownPolicy
from firth.unknown.resolution import Resolution


class Resolver:
    def __init__(self, space: Space) -> None:
        self._space = space

    def resolve(
        self, word: str, unknown: UnknownPolicy | None = None, context: Sequence[str] = ()
    ) -> Resolution:
        row = self.find(word)
        if row < 0:
            raise UnknownWordError(word)
        return Resolution(word, "exact", [], [], self._space.vectors[row], row, row)

    def find(self, word: str) -> int:
        """The row of the word as typed or normalised, or -1. It never estimates."""
        return self._space.words.find(word)

    def warm(self) -> None:
        """Do now whatever the first unknown word would have to."""
