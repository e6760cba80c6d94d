"""Ranks a collection's documents by their terms and their vectors together."""

import math
from dataclasses import dataclass

import faiss
import numpy as np

from firth.documents.matching import Matches, TermIndex
from firth.nearest import exact
from firth.numerics.arrays import Array, Floats, Ints, blocks, unit
from firth.runtime import budget
from firth.runtime.threads import one_faiss_thread
from firth.space import Space, UnknownPolicy
from firth.storage.layout import Section
from firth.storage.vectors import Vectors
from firth.text.bags import EncodedText
from firth.text.encoder import TextEncoder

SIGNS = "signs"
BY_TERMS, BY_VECTOR = 100, 50  # candidates beyond k
VECTOR_WEIGHT, UNMATCHED_WEIGHT = 0.13, 0.4  # The second is added where no document has the words.
# Vectors count for nothing where the model knows only this share of the tokens, and in full from the second.
FOREIGN, NATIVE = 0.6, 0.8
# A document that shares no word with the text needs this cosine, and more for each tenfold of documents,
# since the nearest of many is near by chance.
LEAST_COSINE, COSINE_STEP = 0.36, 0.038
# Among prose, a document gains for resembling the few that match best, as in Rocchio's blind feedback.
FEEDBACK_WEIGHT, FEEDBACK_DOCUMENTS, PROSE = 0.2, 5, 40  # Prose has this many words a document, or more.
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


def signs_section(vectors: Floats, coverage: float, mean_length: float) -> Section:
    """One bit for each dimension. It takes no time to build, and is quick enough to scan for each query."""
    bits = np.concatenate([np.packbits(vectors[block] > 0, axis=1) for block in blocks(*vectors.shape)])
    axes, mean = np.eye(vectors.shape[1], dtype=np.float32), vectors.mean(axis=0, keepdims=True)
    settings = {"coverage": coverage, "mean_length": mean_length}
    return Section({"bits": bits, "axes": axes, "mean": mean}, settings, spatial=("axes", "mean"))


class Hybrid:
    metric = "cosine+bm25"

    def __init__(self, space: Space) -> None:
        self._terms, self._encoder = space.part(TermIndex), space.part(TextEncoder)
        self._vectors, signs = space.vectors, space.file.section(SIGNS)
        self._bits, self._axes, (self._mean,) = (signs.arrays[name] for name in ("bits", "axes", "mean"))
        self._trust = min(1, max(0, (signs.settings["coverage"] - FOREIGN) / (NATIVE - FOREIGN)))
        self._least_cosine = LEAST_COSINE + COSINE_STEP * math.log10(len(self._bits))
        self._prose = signs.settings["mean_length"] >= PROSE

    def score(self, question: Question) -> Scored:
        everything = question.exact or question.within is not None
        wanted = question.k + BY_TERMS
        enough = self._terms.size + 1 if everything else wanted
        matches = Matches(self._terms, question.text, enough, native=self._trust > 0)
        encoded = self._encoder.read(question.text, question.unknown)
        while True:
            best = highest(matches.partial, wanted)
            rows = self._candidates(question, best, encoded.vector)
            scores, found = matches.shares(rows), matches.has_stem[rows]
            if self._trust:
                weight = np.float32(
                    (VECTOR_WEIGHT + UNMATCHED_WEIGHT * matches.terms.unmatched**2) * self._trust
                )
                vectors = [encoded.vector, *self._feedback(matches, best)]
                cosines, *likeness = cosines_of(self._vectors, np.array(vectors), rows)
                scores += weight * (cosines - scores)
                if likeness:
                    centred = likeness[0] - vectors[1] @ self._mean
                    scores += np.float32(FEEDBACK_WEIGHT * self._trust) * (centred.clip(0, 1) - scores)
                if encoded.known.any() or any(guess.matched_row >= 0 for guess in encoded.estimated):
                    found |= cosines >= self._least_cosine / self._trust
            if len(sure := scores[found]) < len(rows):
                least = np.partition(sure, -question.k)[-question.k] if len(sure) >= question.k else -np.inf
                if (
                    doubtful := np.flatnonzero(~found & (scores >= least) & (matches.partial[rows] > 0))
                ).size:
                    found[doubtful] = matches.overlap(rows[doubtful])
            # Chance overlaps of letters may have taken the places of true matches.
            if everything or len(best) < wanted or found.sum() >= question.k:
                return Scored(rows[found], scores[found], encoded, matches.terms.corrected)
            wanted *= 8

    def _candidates(self, question: Question, best: Ints, vector: Floats) -> Ints:
        if question.within is not None:
            return question.within
        if question.exact:
            return np.arange(len(self._bits))
        if not self._trust:
            return best
        budget.spend(self._bits.size)
        bits = np.packbits(self._axes @ vector > 0)[None]
        with one_faiss_thread():
            _, nearest = faiss.knn_hamming(bits, self._bits, min(question.k + BY_VECTOR, len(self._bits)))
        return np.union1d(best, nearest[0])

    def _feedback(self, matches: Matches, best: Ints) -> list[Floats]:
        """The direction in which the best matches differ from the mean document, if they are prose."""
        if not (self._prose and len(best)):
            return []
        shares = matches.shares(best)
        top = np.lexsort((best, -shares))[:FEEDBACK_DOCUMENTS]
        return [unit((shares[top] / shares[top[0]]) ** 3 @ (self._vectors.unit(best[top]) - self._mean))]


def cosines_of(vectors: Vectors, queries: Floats, rows: Ints) -> Floats:
    """Queries × rows."""
    cosines = np.empty((len(queries), len(rows)), np.float32)
    for block in blocks(len(rows), vectors.dim):
        budget.spend(exact.work(vectors, block.stop - block.start) * len(queries))
        cosines[:, block] = vectors.scores(queries, rows[block])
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
