"""A text as a model reads it: its distinct terms, their weights, and one vector."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from firth.errors import InputError, UnknownWordError, ZeroVectorError, quoted
from firth.numerics.arrays import Array, Floats, unit
from firth.oov.estimator import WORK as ESTIMATE_WORK
from firth.oov.forms import Forms
from firth.oov.resolution import Resolution
from firth.oov.resolver import Resolver
from firth.runtime import budget
from firth.space import Space, UnknownPolicy
from firth.text.weighting import weighting_of
from firth.tokenization.normal_forms import key_of
from firth.tokenization.tokenizer import TOKENIZERS, model_tokenizer

READER = "reader"  # a collection carries its word model as the sections "reader/…"
SIGNATURE_LENGTH = 0.5  # of the stand-in for a term that has no vector; a word is about 1 long
LONGEST_ESTIMATED = 40  # characters; anything longer is a key, a hash or an address
MOST_ESTIMATES = 1000  # for one request; each takes about half a millisecond
CASE_SAMPLE = 300  # words; a cased model has "The" and "I" among its first
CHARACTER_WORK, TERM_WORK = 3_000, 30_000


class Estimates:
    """The estimates of one request or job. Each is made once, and after `most` no more are made."""

    def __init__(self, most: float = MOST_ESTIMATES) -> None:
        self.most = most
        self.made: dict[str, Resolution | None] = {}  # None: the term was refused


@dataclass(slots=True)
class EncodedText:
    text: str
    terms: list[str]  # the distinct tokens; the arrays have one entry for each
    counts: Floats
    weights: Floats
    known: Array  # whether the model has the term
    words: Floats  # the terms' vectors, stored or estimated; zeros for the rest
    estimated: list[Resolution]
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


class TextEncoder:
    """Get it with `space.part(TextEncoder)`."""

    def __init__(self, space: Space) -> None:
        self._axes: Floats | None = (
            None  # from the word model's space to a collection's, which may be rotated
        )
        if READER in space.file:
            self._axes = space.file.section(READER).arrays["axes"]
            space = Space(space.file.inner(f"{READER}/"), space.unknown)
        if space.items:
            raise InputError(
                "This model holds items, not words, so it cannot read a text. Use a model of words."
            )
        self.space, self.weighting = space, space.part(weighting_of)
        self.tokenize, self._resolver = space.part(model_tokenizer), space.part(Resolver)
        self._find = self._commonest_case if _loses_case(space) else self._resolver.find

    def read(
        self, text: str, unknown: UnknownPolicy | None = None, seen: Estimates | None = None
    ) -> EncodedText:
        """Whoever reads many texts passes one `seen`, so that no term is estimated twice."""
        budget.spend(CHARACTER_WORK * len(text))
        return self.read_counted(text, Counter(self.tokenize(text)), unknown, seen or Estimates())

    def read_counted(
        self, text: str, counted: Mapping[str, int], unknown: UnknownPolicy | None, seen: Estimates
    ) -> EncodedText:
        budget.spend(TERM_WORK * len(counted))
        terms, counts = list(counted), np.fromiter(counted.values(), np.float32, len(counted))
        rows = np.fromiter(map(self._find, terms), np.intp, len(terms))
        words = self.space.vectors[rows]
        known = (rows >= 0) & (self.space.vectors.scales[rows] > 0)
        estimated, bare = [], []
        lacking = np.flatnonzero(~known).tolist()
        budget.foresee(ESTIMATE_WORK * min(len(lacking), MOST_ESTIMATES))
        for place in lacking:
            found = self._estimate(terms[place], unknown, seen)
            if found is None:
                bare.append(place)
                words[place], rows[place] = 0, -1
            else:
                estimated.append(found)
                words[place], rows[place] = found.vector, found.matched_row
        weights = self.weighting.weights(rows, counts)
        vector = self._sum(terms, weights, words, bare)
        return EncodedText(text, terms, counts, weights, known, words, estimated, vector)

    def require(self, reading: EncodedText) -> EncodedText:
        """Refuse a text that the model cannot place."""
        if reading.usable:
            return reading
        text = quoted(reading.text)
        if not reading.terms:
            raise InputError(f"The text {text} holds no words. Give at least one.")
        if reading.known.any():
            raise ZeroVectorError(f"The words of {text} add up to nothing in this model. Add a rarer word.")
        meant = [
            self.space.words[found.matched_row] for found in reading.estimated[:5] if found.matched_row >= 0
        ]
        advice = "Add a commoner word, or use" if reading.estimated else "Use"
        advice = f"Did you mean {quoted(' '.join(meant))}?" if meant else f"{advice} a model in its language."
        raise UnknownWordError(reading.terms[0], meant, f"No word of {text} is in the model. {advice}")

    def _commonest_case(self, term: str) -> int:
        """Beside "London", a cased model's "london" is a rare word, with a poor vector and a great weight."""
        words, fold = self.space.words, TOKENIZERS[self.space.tokenizer].fold
        rows = (row for row in self.space.part(Forms).rows(key_of(term)) if fold(words[row]) == term)
        return row if (row := next(rows, -1)) >= 0 else self._resolver.find(term)

    def _estimate(self, term: str, unknown: UnknownPolicy | None, seen: Estimates) -> Resolution | None:
        if (unknown or self.space.unknown) == "error":
            self._resolver.resolve(term, "error")
        wanted = self.weighting.open_vocabulary and len(term) <= LONGEST_ESTIMATED and not has_digit(term)
        if wanted and term not in seen.made and len(seen.made) < seen.most:
            found = self._resolver.estimate(term)
            seen.made[term] = found if found is not None and found.vector.any() else None
        return seen.made.get(term)

    def _sum(self, terms: list[str], weights: Floats, words: Floats, bare: list[int]) -> Floats:
        vector, shares = np.zeros(words.shape[1], np.float32), weights.copy()
        shares[bare] = 0
        if (total := shares.sum()) > 0:
            vector += total * self.weighting.corrected((shares / total) @ words)
        if bare and self.weighting.open_vocabulary:
            vector += weights[bare] @ signatures([terms[place] for place in bare], len(vector))
        return unit(vector if self._axes is None else vector @ self._axes)


def _loses_case(space: Space) -> bool:
    """Does the tokeniser fold capitals that the model's words have, as in many imported models?"""
    if TOKENIZERS[space.tokenizer].fold("A") == "A" or not space.frequency.known:
        return False
    return any(space.words[row].istitle() for row in range(min(CASE_SAMPLE, len(space.words))))


def has_digit(term: str) -> bool:
    return not term.isalpha() and any(map(str.isdigit, term))


def signatures(terms: list[str], dim: int) -> Floats:
    """A fixed random direction for each term, so that texts differing in a name or a number differ."""
    size = (dim + 7) // 8
    digests = b"".join(hashlib.shake_128(t.encode("utf-8", "surrogatepass")).digest(size) for t in terms)
    bits = np.unpackbits(np.frombuffer(digests, np.uint8).reshape(len(terms), size), axis=1, count=dim)
    return (bits - np.float32(0.5)) * np.float32(2 * SIGNATURE_LENGTH / dim**0.5)
