"""A batch of texts as bags of terms, and the sums that make their vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
from firth.numerics.sums import weighted_sums
from firth.text.cache import HASH_BITS, NUMBER_BITS, TermCache
from firth.text.terms import Estimate, signatures

TEXT_SHIFT, NUMBER_MASK = NUMBER_BITS + HASH_BITS, (1 << NUMBER_BITS) - 1
MOST_TEXTS = (1 << (63 - TEXT_SHIFT)) - 1  # in one batch
_TEXT_BITS = np.arange(MOST_TEXTS + 1) << TEXT_SHIFT


@dataclass(slots=True)
class EncodedText:
    text: str
    terms: list[str]  # the distinct tokens, in the text's order; the arrays have one entry for each
    counts: Floats
    weights: Floats  # how much the term matters in this text
    known: Array  # whether the model has the term
    vectors: Floats  # what one occurrence adds to the text's vector
    estimated: list[Estimate]
    vector: Floats  # at length 1, or zeros where nothing had weight

    @property
    def tokens(self) -> int:
        return int(self.counts.sum())

    @property
    def coverage(self) -> float:
        return int(self.counts[self.known].sum()) / max(1, self.tokens)

    @property
    def unknown_tokens(self) -> list[str]:
        return [self.terms[place] for place in np.flatnonzero(~self.known)]

    @property
    def usable(self) -> bool:
        return bool(self.known.any() and self.vector.any())


class Bags:
    """A sparse matrix in CSR form: text i has the entries `starts[i]:starts[i + 1]`, one for each term."""

    def __init__(self, texts: Sequence[str], cache: TermCache, damped: bool) -> None:
        self.texts, self._cache, self._codes = texts, cache, cache.tokens(texts)
        self.tokens: Ints = np.array([len(codes) >> 3 for codes in self._codes])  # how many each text has
        keys = _TEXT_BITS[: len(texts)].repeat(self.tokens)
        keys |= np.frombuffer(b"".join(self._codes), "<i8")
        keys.sort()
        is_edge = np.ones(len(keys) + 1, bool)
        np.not_equal(keys[1:], keys[:-1], out=is_edge[1:-1])
        edges = is_edge.nonzero()[0]
        keys = keys[edges[:-1]]
        self.starts: Ints = keys.searchsorted(_TEXT_BITS[: len(texts) + 1])
        self.counts: Floats = (edges[1:] - edges[:-1]).astype(np.float32)
        self._numbers = keys & NUMBER_MASK
        self._factors = np.sqrt(self.counts) if damped else self.counts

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
        running = np.zeros(len(self.counts) + 1, np.intp)
        np.cumsum(self.counts * self._cache.known[self._numbers], dtype=np.intp, out=running[1:])
        totals = running[self.starts]
        return totals[1:] - totals[:-1]

    def coverage(self) -> Array:
        return self.known_tokens() / np.maximum(self.tokens, 1)

    def terms(self) -> tuple[list[str], Ints]:
        """The distinct terms of the batch, and for each entry the place of its term among them."""
        numbers, places = np.unique(self._numbers, return_inverse=True)
        return list(map(self._cache.terms.__getitem__, numbers.tolist())), places

    def estimates(self) -> list[Estimate]:
        """Of the batch's distinct unknown terms, those that were estimated."""
        cache = self._cache
        unknown = dict.fromkeys(self._numbers[~cache.known[self._numbers]].tolist())
        return [found for number in unknown if (found := cache.estimates.get(cache.terms[number]))]

    def each(self) -> list[EncodedText]:
        return [self._text(place, vector) for place, vector in enumerate(self.sums())]

    def _sums(self) -> tuple[Floats, list[int]]:
        sums = weighted_sums(self._cache.vectors, self._numbers, self._factors, self.starts)
        lengths = np.sqrt(np.vecdot(sums, sums))
        weightless = (lengths == 0).nonzero()[0].tolist()
        if weightless:
            lengths[weightless] = 1
        sums /= lengths[:, None]
        return sums, weightless

    def _text(self, place: int, vector: Floats) -> EncodedText:
        cache, start = self._cache, self.starts[place]
        codes = np.fromiter(dict.fromkeys(np.frombuffer(self._codes[place], "<i8").tolist()), np.int64)
        entries = start + codes.argsort().argsort()
        numbers = self._numbers[entries]
        terms = list(map(cache.terms.__getitem__, numbers.tolist()))
        return EncodedText(
            self.texts[place],
            terms,
            self.counts[entries],
            cache.weights[numbers] * self._factors[entries],
            cache.known[numbers],
            cache.vectors.take(numbers, axis=0),
            list(filter(None, map(cache.estimates.get, terms))),
            vector,
        )
