"""Ranks a collection's documents by their terms and their vectors together."""

from dataclasses import dataclass

import faiss
import numpy as np

from firth.documents.matching import Matches, TermIndex
from firth.numerics.arrays import Array, Floats, Ints, blocks
from firth.runtime import budget
from firth.runtime.threads import one_faiss_thread
from firth.search import exact
from firth.space import Space, UnknownPolicy
from firth.storage.layout import Section
from firth.storage.vectors import Vectors
from firth.text.bags import EncodedText
from firth.text.encoder import TextEncoder

SIGNS = "signs"
BY_TERMS, BY_VECTOR = 100, 50  # candidates beyond k
VECTOR_WEIGHT = 0.3
# Vectors count for nothing where the model knows only this share of the tokens, and in full from the second.
FOREIGN, NATIVE = 0.6, 0.9
LEAST_COSINE = 0.4  # of a document that shares no word with the text
GROUPS = 32  # The highest scores are sought among the maxima of groups this large.


@dataclass(slots=True)
class Question:
    text: str
    k: int
    within: Ints | None = None  # rows
    exact: bool = False
    unknown: UnknownPolicy | None = None


@dataclass(slots=True)
class Scored:
    """Documents in no order, among which are the best."""

    rows: Ints
    scores: Floats
    encoded: EncodedText
    corrected: dict[str, str]


def signs_section(vectors: Floats, coverage: float) -> Section:
    """One bit for each dimension. It takes no time to build, and is quick enough to scan for each query."""
    bits = np.concatenate([np.packbits(vectors[block] > 0, axis=1) for block in blocks(*vectors.shape)])
    arrays = {"bits": bits, "axes": np.eye(vectors.shape[1], dtype=np.float32)}
    return Section(arrays, {"coverage": coverage}, spatial=("axes",))


class Hybrid:
    metric = "cosine+bm25"

    def __init__(self, space: Space) -> None:
        self._terms, self._encoder = space.part(TermIndex), space.part(TextEncoder)
        self._vectors, signs = space.vectors, space.file.section(SIGNS)
        self._bits, self._axes = signs.arrays["bits"], signs.arrays["axes"]
        self._trust = _trust(signs.settings["coverage"])

    def score(self, question: Question) -> Scored:
        everything = question.exact or question.within is not None
        wanted = self._terms.size + 1 if everything else question.k + BY_TERMS
        matches = Matches(self._terms, question.text, wanted)
        encoded = self._encoder.read(question.text, question.unknown)
        weight = VECTOR_WEIGHT * self._trust * bool(encoded.vector.any())
        while True:
            rows = self._candidates(question, matches, wanted, encoded.vector if weight else None)
            scores, found = matches.shares(rows), matches.has_stem[rows]
            if weight:
                cosines = cosines_of(self._vectors, encoded.vector, rows)
                scores += np.float32(weight) * (cosines - scores)
                found |= cosines >= LEAST_COSINE / self._trust
            if len(sure := scores[found]) < len(rows):
                least = np.partition(sure, -question.k)[-question.k] if len(sure) >= question.k else -np.inf
                if (
                    doubtful := np.flatnonzero(~found & (scores >= least) & (matches.partial[rows] > 0))
                ).size:
                    found[doubtful] = matches.overlap(rows[doubtful])
            # Chance overlaps of letters may have taken the places of true matches.
            if everything or found.sum() >= question.k or np.count_nonzero(matches.partial) <= wanted:
                return Scored(rows[found], scores[found], encoded, matches.corrected)
            wanted *= 8

    def _candidates(self, question: Question, matches: Matches, wanted: int, vector: Floats | None) -> Ints:
        if question.within is not None:
            return question.within
        if question.exact:
            return np.arange(len(self._bits))
        rows = highest(matches.partial, wanted)
        if vector is None:
            return rows
        budget.spend(self._bits.size)
        bits = np.packbits(self._axes @ vector > 0)[None]
        with one_faiss_thread():
            _, nearest = faiss.knn_hamming(bits, self._bits, min(question.k + BY_VECTOR, len(self._bits)))
        return np.union1d(rows, nearest[0])


def _trust(coverage: float) -> float:
    return min(1, max(0, (coverage - FOREIGN) / (NATIVE - FOREIGN)))


def cosines_of(vectors: Vectors, vector: Floats, rows: Ints) -> Floats:
    cosines = np.empty(len(rows), np.float32)
    for block in blocks(len(rows), vectors.dim):
        budget.spend(exact.work(vectors, block.stop - block.start))
        cosines[block] = vectors.scores(vector, rows[block])
    return cosines


def highest(scores: Floats, count: int) -> Ints:
    """The places of the `count` highest scores above zero, in no order. Ties go to the earlier."""
    floor: Array | float = 0.0
    if (width := len(scores) // GROUPS) > count:
        maxima = scores[: GROUPS * width].reshape(GROUPS, width).max(axis=0)
        floor = np.partition(maxima, -count)[-count]
    places = np.flatnonzero(scores >= floor if floor > 0 else scores > 0)
    if len(places) <= count:
        return places
    found = scores[places]
    least = np.partition(found, -count)[-count]
    return np.concatenate([places[found > least], places[found == least]])[:count]
