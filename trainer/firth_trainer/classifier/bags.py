"""Texts as the network takes them: counts of terms, and a vector for each term."""

from array import array
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from firth.numerics.arrays import Floats, blocks, unit
from firth.runtime.progress import Progress
from firth.text.encoder import EncodedText, Estimates, TextEncoder, signatures

# A large vocabulary holds nearly every string of a few letters, so finding one there proves little.
SHORT, RARE_WEIGHT = 3, 8.0  # letters; the weight of about three occurrences in a million
LONG = 6  # letters; a string this long is not one slip from a word by chance


@dataclass
class Bags:
    counts: csr_array  # texts × terms
    terms: list[str]
    vectors: Floats
    weights: Floats
    credit: Floats  # from 0 to 1: how surely the term is a word, and not keys hit at random

    @classmethod
    def of(cls, texts: Iterable[str], reader: TextEncoder, seen: Estimates | None = None) -> "Bags":
        seen = seen or Estimates(most=np.inf)
        numbers: dict[str, int] = {}
        columns, counts, starts = array("i"), array("f"), array("q", [0])
        for text in texts:
            counted = Counter(reader.tokenize(text))
            columns.extend([numbers.setdefault(term, len(numbers)) for term in counted])
            counts.extend(counted.values())
            starts.append(len(columns))
        terms, dim = list(numbers), reader.space.vectors.dim
        matrix = csr_array((counts, columns, starts), (len(starts) - 1, len(terms)), np.float32)
        vectors, weights = np.empty((len(terms), dim), np.float32), np.empty(len(terms), np.float32)
        credit = np.empty_like(weights)
        with Progress("Looking up words", len(terms)) as progress:
            for block in blocks(len(terms), dim):
                read = reader.read_counted("", dict.fromkeys(terms[block], 1), "estimate", seen)
                placed = read.words.any(axis=1, keepdims=True)
                # Uncorrected, since the strongest directions are often what tells labels apart.
                vectors[block] = np.where(placed, unit(read.words), signatures(read.terms, dim))
                weights[block] = np.where(read.weights > 0, read.weights, reader.weighting.rarest)
                credit[block] = _credit(read)
                progress.advance(len(read.terms))
        return cls(matrix, terms, vectors, weights, credit)


def _credit(read: EncodedText) -> Floats:
    short = [len(term) <= SHORT and term.isascii() for term in read.terms]
    mistyped = {found.word for found in read.estimated if found.matched_row >= 0 and len(found.word) >= LONG}
    credit = read.known * np.where(short, 0.5 * (read.weights < RARE_WEIGHT), 1)
    return np.asarray(credit + [term in mistyped for term in read.terms], np.float32)


def averages(counts: csr_array, weights: Floats) -> list[csr_array]:
    """Each term's share of its text: in a plain mean, which hears "not", and in one weighted by rarity."""
    owners = np.repeat(np.arange(counts.shape[0]), np.diff(counts.indptr))
    shares = []
    for values in (counts.data, np.sqrt(counts.data) * weights[counts.indices]):
        totals = np.bincount(owners, values, counts.shape[0]).astype(np.float32)
        shares.append(csr_array((values / totals[owners], counts.indices, counts.indptr), counts.shape))
    return shares
