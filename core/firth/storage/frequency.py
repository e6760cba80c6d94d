"""How frequent the words are: from counts, from their order, or not known at all."""

from functools import cached_property

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints


class Frequency:
    def __init__(self, size: int, counts: Array | None, by_frequency: bool) -> None:
        self._size, self.counts = size, counts
        self.by_frequency = by_frequency  # the rows are in falling order of frequency
        self.known = by_frequency or counts is not None

    def most_frequent(self, limit: int) -> Ints:
        """Rows, most frequent first; in stored order where nothing is known."""
        if self.by_frequency or self.counts is None:
            return np.arange(min(limit, self._size))
        return np.argsort(-self.counts.astype(np.float64), kind="stable")[:limit]

    def shares(self, rows: Ints) -> Floats:
        """Each word's share of running text. Zipf's law stands in for missing counts."""
        shares: Array
        if self.counts is not None:
            shares = np.maximum(self.counts[rows], 1) / self._total
        elif self.by_frequency:
            shares = 1 / ((np.asarray(rows) + 1) * (np.log(self._size) + np.euler_gamma))
        else:
            shares = np.full(len(rows), 1 / self._size)
        return shares.astype(np.float32)

    @cached_property
    def _total(self) -> float:
        assert self.counts is not None
        return max(1.0, float(self.counts.sum(dtype=np.float64)))
