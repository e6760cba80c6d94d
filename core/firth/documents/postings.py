"""Which documents hold which terms, so that a search finds a name or a number that has no vector."""

from array import array
from collections.abc import Mapping, Sequence

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
from firth.runtime import budget
from firth.storage.layout import Section
from firth.storage.words import Words, pack_words

POSTINGS = "postings"
SATURATION, LENGTH_EFFECT = 1.2, 0.75  # BM25's usual k1 and b (Robertson and Zaragoza 2009)
LEVELS = 255  # a term's strength in a document is kept in one byte
POSTING_WORK = 100


class TermCounts:
    """The terms of each document in turn, as they are gathered."""

    def __init__(self) -> None:
        self._numbers: dict[str, int] = {}
        self._terms, self._counts, self._starts = array("I"), array("f"), array("q", [0])

    def add(self, terms: Sequence[str], counts: Floats) -> None:
        numbers = self._numbers
        self._terms.extend([numbers.setdefault(term, len(numbers)) for term in terms])
        self._counts.frombytes(counts.tobytes())
        self._starts.append(len(self._terms))

    def by_document(self) -> tuple[Ints, Ints]:
        """Document i holds the terms numbered `terms[starts[i] : starts[i + 1]]`."""
        return np.asarray(self._terms), np.asarray(self._starts)

    def section(self) -> Section:
        (terms, starts), counts = self.by_document(), np.asarray(self._counts)
        owners = np.repeat(np.arange(len(starts) - 1, dtype=np.uint32), np.diff(starts))
        lengths = np.add.reduceat(counts, starts[:-1])
        damping = SATURATION * (1 - LENGTH_EFFECT + LENGTH_EFFECT * lengths / lengths.mean())
        strengths = np.ceil(LEVELS * counts / (counts + damping[owners])).astype(np.uint8)
        order = np.argsort(terms, kind="stable")
        arrays = {
            "starts": np.append(0, np.bincount(terms).cumsum()),
            "documents": owners[order],
            "strengths": strengths[order],
        }
        return Section(pack_words(list(self._numbers)) | arrays)


class Postings:
    def __init__(self, arrays: Mapping[str, Array], size: int) -> None:
        self.terms, self._size = Words(arrays), size
        self._starts, self._documents = arrays["starts"], arrays["documents"]
        self._strengths = arrays["strengths"]

    def scores(self, terms: Sequence[str]) -> Floats:
        """Each document's BM25, as a share of the most that any could score."""
        scores, most = np.zeros(self._size, np.float32), 0.0
        for number in map(self.terms.find, terms):
            start, end = self._starts[number : number + 2].tolist() if number >= 0 else (0, 0)
            budget.spend(POSTING_WORK * (end - start))
            weight = float(idf(end - start, self._size))
            scores[self._documents[start:end]] += self._strengths[start:end] * np.float32(weight / LEVELS)
            most += weight
        return scores / np.float32(most)


def idf(holders: int | Ints, documents: int) -> Array:
    return np.asarray(np.log1p((documents - holders + 0.5) / (holders + 0.5)))
