"""Remembers the chunks and terms that texts have held, so that each is tokenised and looked up once."""

import itertools
from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from firth.numerics.arrays import Array, Floats, blocks
from firth.text.terms import Estimate, Vocabulary

# A token is held as an int64. Its low bits are its term's number, and a hash of the term lies above them,
# so that sorted tokens have the same order whatever was cached first. The rest is left for the text's number.
NUMBER_BITS, HASH_BITS = 28, 24
MOST_BYTES = 64 << 20
ENTRY_BYTES = 170  # what Python spends on a short string, its value and their place in a dict
TERMS_AT_ONCE = 512  # their float64 vectors fit a core's own cache
_END = b"\xff" * 8  # it follows each chunk's tokens while they are joined, and is no token itself


class _TermCodes(dict[str, bytes]):
    """Numbers the terms as it meets them."""

    def __init__(self, end_of_chunk: str) -> None:
        self[end_of_chunk] = _END
        self.terms: list[str] = []

    def __missing__(self, term: str) -> bytes:
        order = xxh3_64_intdigest(term.encode("utf-8", "surrogatepass")) >> (64 - HASH_BITS)
        self[term] = code = (order << NUMBER_BITS | len(self.terms)).to_bytes(8, "little")
        self.terms.append(term)
        return code


class TermCache:
    """One thread at a time may add to it. What it holds never changes, so any thread may read that."""

    def __init__(self, vocabulary: Vocabulary, dim: int, axes: Floats | None) -> None:
        self._vocabulary, self._axes = vocabulary, axes
        self._term_codes = _TermCodes(vocabulary.end_of_chunk)
        self._chunk_codes: dict[str, bytes] = {}
        self.terms = self._term_codes.terms
        self.estimates: dict[str, Estimate] = {}
        self._looked_up = self._characters = 0
        self.vectors = np.empty((0, dim), np.float32)
        self.weights, self.known = np.empty(0, np.float32), np.empty(0, bool)

    @property
    def full(self) -> bool:
        entries = len(self._chunk_codes) + len(self.terms) + 2 * len(self.estimates)
        vector_bytes = len(self.terms) * self.vectors.shape[1] * 4
        return vector_bytes + ENTRY_BYTES * entries + 6 * self._characters > MOST_BYTES

    def tokens(self, texts: Sequence[str]) -> list[bytes]:
        """The tokens of each text, eight bytes to a token. All their terms are in the arrays afterwards."""
        chunks, codes_of = list(map(self._vocabulary.split, texts)), self._chunk_codes.__getitem__
        try:
            tokens = [b"".join(map(codes_of, text)) for text in chunks]
        except KeyError:
            self._tokenize_new_chunks(chunks)
            tokens = [b"".join(map(codes_of, text)) for text in chunks]
        if self._looked_up < len(self.terms):
            self._look_up_new_terms()
        if most := self._vocabulary.most_tokens:
            return [codes[: 8 * most] for codes in tokens]
        return tokens

    def _tokenize_new_chunks(self, texts: list[list[str]]) -> None:
        chunks = itertools.chain.from_iterable(texts)
        new = list(dict.fromkeys(itertools.filterfalse(self._chunk_codes.__contains__, chunks)))
        codes = b"".join(map(self._term_codes.__getitem__, self._vocabulary.tokenize(new)))
        self._chunk_codes.update(zip(new, codes.split(_END)[:-1], strict=True))
        self._characters += sum(map(len, new))

    def _look_up_new_terms(self) -> None:
        first, size = self._looked_up, len(self.terms)
        if size > len(self.known):
            grown = [_grown(array, first, 4 * size) for array in (self.vectors, self.weights, self.known)]
            self.vectors, self.weights, self.known = grown
        for block in blocks(size - first, 1, TERMS_AT_ONCE):
            new = slice(first + block.start, first + block.stop)
            found = self._vocabulary.look_up(self.terms[new])
            self.vectors[new] = found.vectors if self._axes is None else found.vectors @ self._axes
            self.weights[new], self.known[new] = found.weights, found.known
            self.estimates.update((estimate.word, estimate) for estimate in found.estimates)
            self._looked_up = new.stop


def _grown(array: Array, used: int, size: int) -> Array:
    """Rows take no memory until they are written."""
    grown = np.empty((size, *array.shape[1:]), array.dtype)
    grown[:used] = array[:used]
    return grown
