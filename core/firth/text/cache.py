"""Remembers the chunks and terms that texts have held, so that each is tokenised and looked up once."""

import itertools
from collections.abc import Iterable, Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from firth.numerics.arrays import Array, Ints, blocks
from firth.text.chunks import Chunks
from firth.text.common import CommonWords
from firth.text.terms import Estimate, Vocabulary

MOST_BYTES = 48 << 20
ENTRY_BYTES = 170  # what Python spends on a short string, its value and their place in a dict
TERMS_AT_ONCE = 1024
# A token is held as an int64, whose low bits are its term's number. A hash of the term lies above them, so
# that sorted tokens have the same order whatever was cached first. The top is left for the text's number.
NUMBER_BITS, HASH_BITS = 28, 24
CODE = np.dtype("<i8")


class TermCache:
    """A common word's number is its row. Other terms are numbered from `common.rows`, and are described here.

    One thread at a time may add to it. What it holds never changes, so any thread may read that.
    """

    def __init__(self, vocabulary: Vocabulary, common: CommonWords, dim: int) -> None:
        self.vocabulary, self.common = vocabulary, common
        self._chunk_codes, self._term_codes = common.codes.copy(), dict[str, bytes]()
        self._looked_up = 0
        self.room = MOST_BYTES
        self.terms: list[str] = []
        self.estimates: dict[str, Estimate] = {}
        self.vectors = np.empty((0, dim), np.float32)
        self.weights, self.known = np.empty(0, np.float32), np.empty(0, bool)

    def tokens(self, texts: Sequence[str]) -> tuple[Ints, Ints]:
        """The tokens of all the texts, end to end, and how many each text has."""
        if chunks := self.vocabulary.split_all(texts):
            self._tokenize_new(chunks.distinct)
            tokens, sizes = _spread(list(map(self._chunk_codes.__getitem__, chunks.distinct)), chunks)
        else:
            codes = self._join(list(map(self.vocabulary.split, texts)))
            if most := self.vocabulary.most_tokens:
                codes = [text[: 8 * most] for text in codes]
            tokens, sizes = np.frombuffer(b"".join(codes), CODE), np.array([len(text) >> 3 for text in codes])
        if self._looked_up < len(self.terms):
            self._look_up_new_terms()
        return tokens, sizes

    def names(self, numbers: Ints) -> list[str]:
        words, first = self.common.words, self.common.rows
        return [words[n] if n < first else self.terms[n - first] for n in numbers.tolist()]

    def _join(self, texts: list[list[str]]) -> list[bytes]:
        codes_of = self._chunk_codes.__getitem__
        try:
            return [b"".join(map(codes_of, chunks)) for chunks in texts]
        except KeyError:
            self._tokenize_new(itertools.chain.from_iterable(texts))
            return [b"".join(map(codes_of, chunks)) for chunks in texts]

    def _tokenize_new(self, chunks: Iterable[str]) -> None:
        new = list(dict.fromkeys(itertools.filterfalse(self._chunk_codes.__contains__, chunks)))
        met, common = self._term_codes.get, self.common.codes.get
        for chunk, terms in zip(new, self.vocabulary.tokenize(new), strict=True):
            codes = [common(term) or met(term) or self._add(term) for term in terms]
            self._chunk_codes[chunk] = b"".join(codes)
        self.room -= ENTRY_BYTES * len(new) + 8 * sum(map(len, new))

    def _add(self, term: str) -> bytes:
        order = xxh3_64_intdigest(term.encode("utf-8", "surrogatepass")) >> (64 - HASH_BITS) | 1
        number = self.common.rows + len(self.terms)
        self._term_codes[term] = code = (order << NUMBER_BITS | number).to_bytes(8, "little")
        self.terms.append(term)
        return code

    def _look_up_new_terms(self) -> None:
        first, size = self._looked_up, len(self.terms)
        if size > len(self.known):
            grown = [_grown(array, first, 4 * size) for array in (self.vectors, self.weights, self.known)]
            self.vectors, self.weights, self.known = grown
        for block in blocks(size - first, 1, TERMS_AT_ONCE):
            new = slice(first + block.start, first + block.stop)
            found = self.vocabulary.look_up(self.terms[new])
            self.vectors[new], self.weights[new], self.known[new] = found.vectors, found.weights, found.known
            self.estimates.update((estimate.word, estimate) for estimate in found.estimates)
            self.room -= found.vectors.nbytes + ENTRY_BYTES * (len(found.known) + 2 * len(found.estimates))
            self._looked_up = new.stop


def _spread(codes: list[bytes], chunks: Chunks) -> tuple[Ints, Ints]:
    """From the tokens of each distinct chunk to those of each text."""
    distinct_sizes = np.fromiter(map(len, codes), np.intp, len(codes)) >> 3
    sizes = distinct_sizes[chunks.places]
    starts = np.append(0, sizes.cumsum())
    shifts = (distinct_sizes.cumsum() - distinct_sizes)[chunks.places] - starts[:-1]
    tokens = np.frombuffer(b"".join(codes), CODE)[shifts.repeat(sizes) + np.arange(starts[-1])]
    return tokens, np.diff(starts[chunks.starts])


def _grown(array: Array, used: int, size: int) -> Array:
    """Rows take no memory until they are written."""
    grown = np.empty((size, *array.shape[1:]), array.dtype)
    grown[:used] = array[:used]
    return grown
