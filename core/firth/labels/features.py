"""Texts as the network takes them: counts of terms, and a vector and a weight for each term."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints, blocks, unit
from firth.text.bags import Bags
from firth.text.encoder import TextEncoder
from firth.text.terms import Terms, signatures

TERMS_AT_ONCE = 500
SIGNATURE_LENGTH = 0.5  # The stand-in for a term that has no vector is half as long as a word.
# A large vocabulary holds nearly every string of a few letters, so finding one there proves little.
SHORT, RARE_SHARE = 3, 3.4e-6  # letters, and a share of running text
UNKNOWN_SHARE = 1e-7  # A term that the model lacks is about as frequent as English's 100,000th word.
LONG = 6  # A string of this many letters is not one typing error from a word by chance.


@dataclass
class TermCounts:
    """A sparse matrix of texts by terms: text i has the entries `starts[i]:starts[i + 1]`."""

    starts: Ints
    columns: Ints
    counts: Floats
    terms: list[str]

    def rows(self) -> Ints:
        """The text of each entry."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


def count_terms(batches: Iterable[Bags]) -> TermCounts:
    numbers: dict[str, int] = {}
    sizes, columns, counts = [np.zeros(1, np.intp)], [np.zeros(0, np.int32)], [np.zeros(0, np.float32)]
    for bags in batches:
        own, places = bags.terms()
        columns.append(np.array([numbers.setdefault(t, len(numbers)) for t in own], np.int32)[places])
        sizes.append(np.diff(bags.starts))
        counts.append(bags.counts)
    return TermCounts(
        np.concatenate(sizes).cumsum(), np.concatenate(columns), np.concatenate(counts), list(numbers)
    )


@dataclass
class Features(TermCounts):
    """The arrays that this adds have an entry for each term."""

    vectors: Floats
    weights: Floats
    frequencies: Floats  # as shares of running text
    plausibility: Floats  # from 0 to 1: how surely the term is a word, and not keys hit at random

    @classmethod
    def of(cls, batches: Iterable[Bags], encoder: TextEncoder) -> "Features":
        read = count_terms(batches)
        terms, dim = read.terms, encoder.space.vectors.dim
        vectors = np.empty((len(terms), dim), np.float32)
        weights, frequencies, plausibility = np.empty((3, len(terms)), np.float32)
        for block in blocks(len(terms), 1, TERMS_AT_ONCE):
            found = encoder.look_up(terms[block])
            # These are uncorrected, since the strongest directions are often what tells labels apart.
            vectors[block] = unit(found.words)
            if len(bare := block.start + np.flatnonzero(~found.words.any(axis=1))):
                vectors[bare] = SIGNATURE_LENGTH * signatures([terms[place] for place in bare], dim)
            weights[block] = np.where(found.weights > 0, found.weights, encoder.rarest)
            stored = encoder.space.frequency.shares(np.maximum(found.rows, 0))
            frequencies[block] = np.where(found.rows >= 0, stored, UNKNOWN_SHARE)
            plausibility[block] = _plausibility(terms[block], found, frequencies[block])
        return cls(read.starts, read.columns, read.counts, terms, vectors, weights, frequencies, plausibility)


def shares(starts: Ints, counts: Floats, weights: Floats) -> list[Floats]:
    """Each entry's share of its text: in a plain mean, where "not" counts, and in a weighted one."""
    owners = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    return [
        values / np.bincount(owners, values).astype(np.float32)[owners]
        for values in (counts, np.sqrt(counts) * weights)
    ]


def _plausibility(terms: list[str], found: Terms, frequencies: Floats) -> Array:
    short = (found.rows >= 0) & [len(term) <= SHORT and term.isascii() for term in terms]
    common = frequencies > RARE_SHARE
    mistyped = (found.rows >= 0) & ~found.known & [len(term) >= LONG for term in terms]
    return np.asarray(found.known * np.where(short, 0.5 * common, 1) + mistyped)
