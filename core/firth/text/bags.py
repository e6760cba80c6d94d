"""A batch of texts as bags of terms, and the sums that make their vectors."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
from firth.numerics.sums import each_times, weighted_sums
from firth.text.cache import HASH_BITS, NUMBER_BITS, TermCache
from firth.text.terms import Estimate, signatures

TEXT_SHIFT = NUMBER_BITS + HASH_BITS
_CODE_MASK, _NUMBER_MASK = (1 << TEXT_SHIFT) - 1, np.array((1 << NUMBER_BITS) - 1)
MOST_TEXTS = (1 << (63 - TEXT_SHIFT)) - 1  # in one batch
_TEXT_BITS = np.arange(MOST_TEXTS + 1) << TEXT_SHIFT


@dataclass(slots=True)
class EncodedText:
    text: str
    terms: list[str]  # the distinct tokens, in the text's order; the arrays have one entry for each
    counts: Floats
    known: Array  # whether the model has the term
    estimated: list[Estimate]
    vector: Floats  # at length 1, or zeros where nothing had weight
    weighed: Callable[[], tuple[Floats, Floats]]  # how much each term matters, and what one occurrence adds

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
        return bool(self.known.any() and self.vector.any())


class Bags:
    """A sparse matrix in CSR form: text i has the entries `starts[i]:starts[i + 1]`, one for each term."""

    def __init__(self, texts: Sequence[str], cache: TermCache, axes: Floats | None) -> None:
        self.texts, self._cache, self._axes = texts, cache, axes
        self._codes, self.tokens = cache.tokens(texts)  # the second says how many each text has
        keys = _TEXT_BITS[: len(texts)].repeat(self.tokens)
        keys |= self._codes
        keys.sort()
        is_edge = np.empty(len(keys) + 1, bool)
        is_edge[0] = is_edge[-1] = True
        np.not_equal(keys[1:], keys[:-1], is_edge[1:-1])
        edges = is_edge.nonzero()[0]
        self._keys = keys = keys[edges[:-1]]
        self.starts: Ints = keys.searchsorted(_TEXT_BITS[: len(texts) + 1])
        self.counts: Floats = (edges[1:] - edges[:-1]).astype(np.float32)
        self._numbers = keys & _NUMBER_MASK
        self._uncommon = (self._numbers >= cache.common.rows).nonzero()[0]  # entries that the cache describes

    def sums(self) -> Floats:
        """Each text's vector at length 1, or zeros where nothing in it has weight."""
        return self._sums()[0]

    def vectors(self) -> Floats:
        """`sums`, with a fixed random direction in place of zeros. Only a blank text stays zero."""
        vectors, weightless = self._sums()
        for place in weightless:
            if chunks := self.texts[place].split():
                vectors[place] = signatures([" ".join(chunks)], vectors.shape[1])[0]
        return vectors

    def known_tokens(self) -> Ints:
        """How many of each text's tokens the model has."""
        if not len(unknown := self._unknown()):
            return self.tokens
        lacking = np.bincount(self._keys[unknown] >> TEXT_SHIFT, self.counts[unknown], len(self.texts))
        return self.tokens - lacking.astype(np.intp)

    def coverage(self) -> Array:
        return self.known_tokens() / np.maximum(self.tokens, 1)

    def terms(self) -> tuple[list[str], Ints]:
        """The distinct terms of the batch, and for each entry the place of its term among them."""
        _, firsts, places = np.unique(self._keys & _CODE_MASK, return_index=True, return_inverse=True)
        return self._cache.names(self._numbers[firsts]), places

    def estimates(self) -> list[Estimate]:
        """Of the batch's distinct unknown terms, those that were estimated."""
        unknown = dict.fromkeys(self._cache.names(self._numbers[self._unknown()]))
        return list(filter(None, map(self._cache.estimates.get, unknown)))

    def each(self) -> Iterator[EncodedText]:
        cache, known = self._cache, np.ones(len(self.counts), bool)
        known[self._unknown()] = False
        tokens = iter(self._codes.tolist())
        for text, size, start, vector in zip(self.texts, self.tokens, self.starts, self.sums(), strict=False):
            distinct = np.fromiter(dict.fromkeys(itertools.islice(tokens, size)), np.int64)
            entries = start + distinct.argsort().argsort()
            terms = cache.names(numbers := self._numbers[entries])
            estimated = list(filter(None, map(cache.estimates.get, terms)))
            weighed = partial(self._weighed, numbers)
            yield EncodedText(text, terms, self.counts[entries], known[entries], estimated, vector, weighed)

    def _unknown(self) -> Ints:
        entries: Ints = self._uncommon
        if len(entries):
            entries = entries[~self._cache.known[self._numbers[entries] - self._cache.common.rows]]
        return entries

    def _sums(self) -> tuple[Floats, list[int]]:
        cache, entries = self._cache, self._uncommon
        factors = np.sqrt(self.counts) if cache.vocabulary.damped else self.counts
        sums = cache.common.sums(self._numbers, factors, self.starts)
        if len(entries):
            numbers = self._numbers[entries] - cache.common.rows
            sums += weighted_sums(cache.vectors, numbers, factors[entries], entries.searchsorted(self.starts))
        if self._axes is not None:
            sums = each_times(sums, self._axes)
        lengths = np.sqrt(np.vecdot(sums, sums))
        weightless = []
        if np.count_nonzero(lengths) < len(lengths):
            weightless = np.flatnonzero(lengths == 0).tolist()
            lengths[weightless] = 1
        sums /= lengths[:, None]
        return sums, weightless

    def _weighed(self, numbers: Ints) -> tuple[Floats, Floats]:
        cache = self._cache
        weights = np.empty(len(numbers), np.float32)
        vectors = np.empty((len(numbers), cache.vectors.shape[1]), np.float32)
        common = numbers < cache.common.rows
        if common.any():
            weights[common], vectors[common] = cache.common.weighed(numbers[common])
        others = numbers[~common] - cache.common.rows
        weights[~common], vectors[~common] = cache.weights[others], cache.vectors[others]
        return weights, vectors
