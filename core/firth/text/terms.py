"""What a text is made of, and what each of its terms adds to its vector."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
from firth.text.chunks import Chunks


class Estimate(NamedTuple):
    """What an unknown term was taken to mean."""

    word: str
    source: str  # spelling or subword
    based_on: list[str]  # stored words
    confidence: float | None  # for a misspelling, the chance that the correction is right
    matched_row: int = -1  # for a misspelling, the row of the word that was meant


@dataclass(slots=True)
class Terms:
    """The arrays have one entry for each term."""

    rows: Ints  # of the stored word that the term is read as, or -1
    known: Array  # whether the model has the term
    words: Floats  # the word vectors, stored or estimated; zeros for the rest
    weights: Floats  # how much the term matters
    vectors: Floats  # what one occurrence adds to a text's vector
    estimates: list[Estimate]


class Vocabulary(Protocol):
    """How one kind of model reads text."""

    stored_as_read: bool  # whether a token that is a stored word always adds that word's weighted vector
    damped: bool  # whether a term that occurs n times counts √n times, not n
    most_tokens: int | None  # the rest of a longer text is ignored
    rarest: float  # the weight of the rarest term

    def split(self, text: str, /) -> list[str]:
        """Into chunks, each of which has the same tokens wherever it stands."""

    def split_all(self, texts: Sequence[str]) -> Chunks | None:
        """The chunks of all the texts at once, or None where it is better to split each."""

    def tokenize(self, chunks: list[str]) -> Iterable[Iterable[str]]:
        """The tokens of each chunk."""

    def look_up(self, terms: Sequence[str]) -> Terms: ...


def has_digit(term: str) -> bool:
    return not term.isalpha() and any(map(str.isdigit, term))


def signatures(terms: Sequence[str], dim: int) -> Floats:
    """A fixed random direction for each term, so that texts differing in a name or a number differ."""
    size = (dim + 7) // 8
    digests = b"".join([hashlib.shake_128(t.encode("utf-8", "surrogatepass")).digest(size) for t in terms])
    bits = np.unpackbits(np.frombuffer(digests, np.uint8).reshape(len(terms), size), axis=1, count=dim)
    return (bits - np.float32(0.5)) * np.float32(2 / dim**0.5)
