"""A batch of texts as bags of terms."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from firth.numerics.arrays import Floats, Ints
from firth.runtime import budget
from firth.text.estimates import Estimate

if TYPE_CHECKING:  # It imports the compiler.
    from firth.text.cache import ChunkCache


class EncodedText:
    """`terms` are its distinct tokens, in order. `numbers`, `counts` and `known` have an entry for each."""

    def __init__(self, text: str, cache: "ChunkCache", numbers: Ints, counts: Floats, vector: Floats) -> None:
        self.text, self.cache, self.numbers, self.counts, self.vector = text, cache, numbers, counts, vector
        self.terms, self.known = cache.terms.names(numbers), cache.terms.records["known"][numbers]
        self.unknown_tokens = list(itertools.compress(self.terms, (~self.known).tolist()))
        self.estimated = cache.terms.estimates(numbers[~self.known])
        self.tokens = int(counts.sum())
        self.coverage = int(counts[self.known].sum()) / max(1, self.tokens)
        # A text is usable if it has a stored word, or the misspelling of one.
        read = self.coverage or any(estimate.matched_row >= 0 for estimate in self.estimated)
        self.usable = bool(read and vector.any())


class Bags:
    """A sparse matrix in CSR form: text i has the entries `starts[i]:starts[i + 1]`, one for each term."""

    def __init__(self, texts: Sequence[str], cache: "ChunkCache") -> None:
        self.texts, self._cache, self._work = texts, cache, (work := cache.read(texts))
        self.starts: Ints = work[3, : len(texts) + 1].astype(np.intp)
        self._numbers, self.tokens = work[1, : self.starts[-1]], work[4, : len(texts)]
        self.counts = work[2, : len(self._numbers)].astype(np.float32)
        (unknown,), known_tokens = (~cache.terms.records["known"][self._numbers]).nonzero(), self.tokens
        if len(unknown):
            owners = self.starts[1:].searchsorted(unknown, "right")
            known_tokens = known_tokens - np.bincount(owners, self.counts[unknown], len(texts))
        self._unknown, self.coverage = self._numbers[unknown], known_tokens / np.maximum(self.tokens, 1)

    def vectors(self) -> Floats:
        """Each text's vector at length 1. Only a blank text gets zeros."""
        return self._cache.pool(self._work, self.texts).reshape(len(self.texts), -1)

    def terms(self) -> tuple[list[str], Ints]:
        """The distinct terms of the batch, and for each entry the place of its term among them."""
        distinct, places = np.unique(self._numbers, return_inverse=True)
        return self._cache.terms.names(distinct), places

    def estimates(self) -> list[Estimate]:
        """Of the batch's distinct unknown terms, those that were estimated."""
        return self._cache.terms.estimates(self._unknown)

    def sources(self) -> list[str]:
        """The source of each of `estimates`, for a caller that needs no more."""
        budget.spend(budget.CHARACTER * len(self._unknown))
        records = (self._cache.terms.records.item(number) for number in set(self._unknown.tolist()))
        return ["spelling" if row >= 0 else "subword" for row, scale, *_ in records if scale]

    def each(self) -> Iterator[EncodedText]:
        """Here a text in which nothing has weight gets zeros too."""
        vectors = self._cache.pool(self._work, [""] * len(self.texts)).reshape(len(self.texts), -1)
        for text, a, b, vector in zip(self.texts, self.starts, self.starts[1:], vectors, strict=False):
            yield EncodedText(text, self._cache, self._numbers[a:b], self.counts[a:b], vector)
