"""A batch of texts as bags of terms."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
from firth.text.estimates import Estimate
from firth.text.terms import BARE

if TYPE_CHECKING:  # It imports the compiler.
    from firth.text.cache import ChunkCache


@dataclass(slots=True)
class EncodedText:
    text: str
    terms: list[str]  # The distinct tokens, in the text's order. The arrays have one entry for each.
    counts: Floats
    known: Array  # Whether the model has the term.
    estimated: list[Estimate]
    vector: Floats  # At length 1, or zeros where nothing had weight.
    weighed: Callable[
        [], tuple[Floats, Floats, float]
    ]  # Each term's weight and direction; the rarest weight.

    @property
    def tokens(self) -> int:
        return int(self.counts.sum())

    @property
    def coverage(self) -> float:
        return int(self.counts[self.known].sum()) / max(1, self.tokens)

    @property
    def unknown_tokens(self) -> list[str]:
        return list(itertools.compress(self.terms, (~self.known).tolist()))

    @property
    def usable(self) -> bool:
        """Whether it has a stored word, or the misspelling of one."""
        read = self.known.any() or any(estimate.matched_row >= 0 for estimate in self.estimated)
        return bool(read and self.vector.any())


class Bags:
    """A sparse matrix in CSR form: text i has the entries `starts[i]:starts[i + 1]`, one for each term."""

    def __init__(self, texts: Sequence[str], cache: "ChunkCache") -> None:
        self.texts, self._cache = texts, cache
        self._work = work = cache.read(texts)
        self.starts: Ints = work[3, : len(texts) + 1].astype(np.intp)
        self._numbers, self._counts = work[1:3, : self.starts[-1]]
        self.counts = self._counts.astype(np.float32)
        self._known = cache.terms.records["known"][self._numbers]
        self.tokens = self._totals(self._counts)

    def vectors(self) -> Floats:
        """Each text's vector at length 1. Only a blank text gets zeros."""
        return self._cache.pool(self._work, self.texts).reshape(len(self.texts), -1)

    def known_tokens(self) -> Ints:
        """How many of each text's tokens the model has."""
        return self._totals(self._counts * self._known)

    def coverage(self) -> Array:
        return self.known_tokens() / np.maximum(self.tokens, 1)

    def terms(self) -> tuple[list[str], Ints]:
        """The distinct terms of the batch, and for each entry the place of its term among them."""
        distinct, places = np.unique(self._numbers, return_inverse=True)
        return self._cache.terms.names(distinct), places

    def estimates(self) -> list[Estimate]:
        """Of the batch's distinct unknown terms, those that were estimated."""
        return [] if self._known.all() else self._cache.terms.estimates(self._numbers)

    def sources(self) -> Counter[str]:
        """How many of `estimates` have each source."""
        records = self._cache.terms.records[list(set(self._numbers[~self._known].tolist()))]
        rows = records["row"][records["batch"] > 0].tolist()
        return Counter("spelling" if row >= 0 else "subword" for row in rows if row != BARE)

    def each(self) -> Iterator[EncodedText]:
        table, blanks = self._cache.terms, [""] * len(self.texts)
        vectors = self._cache.pool(self._work, blanks).reshape(len(blanks), -1)
        for text, start, end, vector in zip(self.texts, self.starts, self.starts[1:], vectors, strict=False):
            numbers, known = self._numbers[start:end], self._known[start:end]
            estimated, weighed = (
                [] if known.all() else table.estimates(numbers),
                partial(self._cache.weighed, numbers),
            )
            yield EncodedText(
                text, table.names(numbers), self.counts[start:end], known, estimated, vector, weighed
            )

    def _totals(self, counts: Ints) -> Ints:
        running = np.zeros(len(counts) + 1, np.intp)
        np.add.accumulate(counts, out=running[1:])
        running = running[self.starts]
        return running[1:] - running[:-1]
