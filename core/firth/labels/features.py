"""Texts as the network takes them: counts of terms, and a vector and a weight for each term."""

from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints, blocks, owners, unit
from firth.text.encoder import TextEncoder
from firth.text.terms import Terms, signatures

TERMS_AT_ONCE = 500
SIGNATURE_LENGTH = 0.5  # The stand-in for a term that has no vector is half as long as a word.
# A large vocabulary holds nearly every string of a few letters, so finding one there proves little.
SHORT, RARE_SHARE = 3, 3.4e-6  # letters, and a share of running text
UNKNOWN_SHARE = 1e-7  # A term that the model lacks is about as frequent as English's 100,000th word.
LONG = 6  # A string of this many letters is not one typing error from a word by chance.


class Features:
    """A sparse matrix of texts by terms: text i has the entries `starts[i]:starts[i + 1]`.

    Each term also has a vector, a weight, a frequency as a share of running text, and a plausibility from 0
    to 1, which is how surely it is a word and not keys hit at random.
    """

    def __init__(self, texts: Sequence[str], encoder: TextEncoder) -> None:
        bags, dim = encoder.read_batch(texts, "estimate"), encoder.space.vectors.dim
        self.starts, self.counts, (self.terms, self.columns) = bags.starts, bags.counts, bags.terms()
        self.vectors = np.empty((len(self.terms), dim), np.float32)
        self.weights, self.frequencies, self.plausibility = np.empty((3, len(self.terms)), np.float32)
        for block in blocks(len(self.terms), 1, TERMS_AT_ONCE):
            found, vectors = encoder.look_up(terms := self.terms[block]), self.vectors[block]
            # These are uncorrected, since the strongest directions are often what tells labels apart.
            vectors[:] = unit(found.words)
            if len(bare := np.flatnonzero(~found.words.any(axis=1))):
                vectors[bare] = SIGNATURE_LENGTH * signatures([terms[place] for place in bare], dim)
            self.weights[block] = np.where(found.weights > 0, found.weights, encoder.rarest)
            stored = encoder.space.frequency.shares(np.maximum(found.rows, 0))
            self.frequencies[block] = np.where(found.rows >= 0, stored, UNKNOWN_SHARE)
            self.plausibility[block] = _plausibility(terms, found, self.frequencies[block])


def shares(starts: Ints, counts: Floats, weights: Floats) -> list[Floats]:
    """Each entry's share of its text: in a plain mean, where "not" counts, and in a weighted one."""
    texts, kinds = owners(starts), (counts, np.sqrt(counts) * weights)
    return [values / np.bincount(texts, values).astype(np.float32)[texts] for values in kinds]


def _plausibility(terms: list[str], found: Terms, frequencies: Floats) -> Array:
    short = (found.rows >= 0) & [len(term) <= SHORT and term.isascii() for term in terms]
    common = frequencies > RARE_SHARE
    mistyped = (found.rows >= 0) & ~found.known & [len(term) >= LONG for term in terms]
    return np.asarray(found.known * np.where(short, 0.5 * common, 1) + mistyped)
