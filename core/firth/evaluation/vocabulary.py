"""The words that a test may use, matched as gensim matches them, so that scores can be compared."""

import numpy as np

from firth.numerics.arrays import Ints
from firth.space import Space


class ScoredWords:
    def __init__(self, space: Space, limit: int | None, case_sensitive: bool) -> None:
        self.fold = str if case_sensitive or space.items else str.upper
        rows = space.frequency.most_frequent(limit or len(space.words))
        self.rows: Ints = rows[space.vectors.scales[rows] > 0]  # a zero vector has no cosine
        self._first: dict[str, int] = {}
        # For each of `rows`, the row of the most frequent word that is spelled like it but for case.
        self.canonical: Ints = np.array(
            [self._first.setdefault(self.fold(space.words[row]), row) for row in self.rows.tolist()], np.int64
        )

    def find(self, word: str) -> int:
        """The row that stands for the word, or -1."""
        return self._first.get(self.fold(word), -1)
