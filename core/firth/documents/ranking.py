"""Ranks a collection's documents by a weighted mean of five signals. `benchmarks/fit_search.py` fits it."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import faiss
import numpy as np
import orjson

from firth.documents.analysis import fold
from firth.documents.postings import TERMS, Postings
from firth.documents.reading import QueryReader, Word
from firth.documents.vocabulary import StemmedVocabulary
from firth.numerics.arrays import Array, Floats, Ints, blocks, top_k, unit
from firth.runtime import budget
from firth.runtime.threads import one_faiss_thread
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Vectors
from firth.text.encoder import TextEncoder

SIGNS, OPENINGS = "signs", "openings"
SIGNALS = ("words", "n-grams", "pairs", "cosine", "feedback")
# The signals' weights for a query that the model cannot read, and among short and among long documents.
WEIGHTS = Path(__file__).with_name("weights.json")
SHORT = 30  # Words. Documents of this mean length count as half short and half long.
NATIVE = 0.7  # The model knows the documents' language if it has this share of their words.
CANDIDATES = 60  # Beyond k, by their terms and again by their vectors.
# On the fitting queries, five did better than ten, and the second is about a right answer's score.
FEEDBACK_DOCUMENTS, GOOD_MATCH = 5, 0.35


@dataclass(slots=True)
class Scored:
    """Documents in no order, among which are the best."""

    rows: Ints
    scores: Floats
    matched: Sequence[tuple[float, list[str]]] = ()  # The weight and the spellings of each telling word.
    corrections: Sequence[tuple[str, str]] = ()


def signs_section(vectors: Floats, coverage: float, mean_length: float) -> Section:
    """One bit for each dimension. It takes no time to build, and is quick enough to scan for each query."""
    bits = np.concatenate([np.packbits(vectors[block] > 0, axis=1) for block in blocks(*vectors.shape)])
    bits = np.pad(bits, [(0, 0), (0, -bits.shape[1] % 32)])  # FAISS scans 32 bytes twice as fast as 21.
    axes, mean = np.eye(vectors.shape[1], dtype=np.float32), vectors.mean(axis=0, keepdims=True)
    settings = {"coverage": coverage, "mean_length": mean_length}
    return Section({"bits": bits, "axes": axes, "mean": mean}, settings, spatial=("axes", "mean"))


class Hybrid:
    metric = "cosine+bm25"

    def __init__(self, space: Space, sections: Mapping[str, Section], loosen: Callable[[str], str]) -> None:
        """`loosen` gives the spelling from which the documents' n-grams were taken."""
        budget.block()
        from firth.documents import matching

        self._matching, self._loosen, self._vectors, signs = matching, loosen, space.vectors, sections[SIGNS]
        self._bits, self._axes, (self._mean,) = (signs.arrays[name] for name in ("bits", "axes", "mean"))
        self._openings = Vectors(sections[OPENINGS]) if OPENINGS in sections else None
        self._native, self._length = signs.settings["coverage"] >= NATIVE, signs.settings["mean_length"]
        self.postings = Postings(sections[TERMS].arrays, len(self._bits))
        model = space.part(TextEncoder).space
        self.reader = QueryReader(StemmedVocabulary(sections), model, self._native, self.postings)
        fitted = orjson.loads(WEIGHTS.read_bytes())
        self.weights = np.array([[row[name] for name in SIGNALS] for row in fitted["signals"].values()])
        # A document that shares no word needs this cosine, since the nearest of many is near by chance.
        self._least_cosine = fitted["least cosine"] + fitted["for each tenfold"] * math.log10(len(self._bits))

    def score(self, text: str, vector: Floats, k: int, within: Ints | None, exact: bool) -> Scored:
        rows, signals, mix, words = self.signals(text, vector, k, within, exact)
        weights = (mix @ self.weights).astype(np.float32)
        matched = [(words[word], self.reader.spellings(word)) for word in words if word.importance > 0.5]
        corrections = [(word.token, word.correction) for word in words if word.correction]
        return Scored(rows, (signals * (weights / weights.sum())[:, None]).sum(axis=0), matched, corrections)

    def signals(
        self, text: str, vector: Floats, k: int, within: Ints | None = None, exact: bool = False
    ) -> tuple[Ints, Floats, Array, dict[Word, float]]:
        """The rows that match, their SIGNALS, how much each row of WEIGHTS counts, and the query's words."""
        matching, size, chunks = self._matching, len(self._bits), self.reader.read(text)
        words = matching.word_weights(chunks, self.postings)
        # Vectors say little of codes and names, so they count by the share of the query that has a meaning.
        known = sum(weight for word, weight in words.items() if word.known) / (sum(words.values()) or 1)
        meaning, short = self._native * known**2, SHORT / (SHORT + self._length)
        mix = np.array([1 - meaning, meaning * short, meaning * (1 - short)])
        weights = (mix @ self.weights).astype(np.float32)
        spelled = [self._loosen(fold(chunk)) for chunk in text.split()]
        terms = np.array([*matching.terms_of(chunks, spelled, words, self.postings)]).reshape(-1, 5)
        budget.spend(budget.CHARACTER * len(terms) + budget.ELEMENT * size * (1 + len(terms) // 10))
        tally, matched, rows, scores = matching.bm25(self.postings.arrays, terms, size, self._length, weights)
        rows = rows[top_k(scores, k + CANDIDATES)]
        if meaning:
            bits = np.zeros_like(self._bits[:1])
            bits[0, : -(-len(self._axes) // 8)] = np.packbits(self._axes @ vector > 0)
            with one_faiss_thread():
                nearest = faiss.knn_hamming(bits, self._bits, min(k + CANDIDATES, size))[1][0]
            rows = np.array(sorted({*rows.tolist(), *nearest.tolist()}))
        rows = np.arange(size) if exact else rows if within is None else np.union1d(rows, within)
        signals, found = np.zeros((len(SIGNALS), len(rows)), np.float32), matched[rows]
        signals[:3] = tally[rows, :3].T * found  # To share only "I" and "my" counts for nothing.
        if meaning:
            signals[3] = _cosines(self._vectors, vector, rows)
            if self._openings:  # They stay in the space of the bits, whatever rotates the collection.
                signals[3] = np.maximum(signals[3], _cosines(self._openings, self._axes @ vector, rows))
            found |= signals[3] * known**0.5 >= self._least_cosine
            # A document gains for resembling the best few, as in Rocchio's blind feedback.
            top = top_k(scores := (weights[:, None] * signals).sum(axis=0) * found, FEEDBACK_DOCUMENTS)
            direction = unit(scores[top].clip(0) ** 3 @ (self._vectors.unit(rows[top]) - self._mean))
            signals[4] = (_cosines(self._vectors, direction, rows) - direction @ self._mean).clip(0, 1)
            signals[4] *= min(1, scores[top[0]] / GOOD_MATCH)  # To resemble a poor match says little.
        if within is not None:
            found &= np.isin(rows, within)
        return rows[found], signals[:, found], mix, words


def _cosines(vectors: Vectors, query: Floats, rows: Ints) -> Floats:
    cosines = np.empty(len(rows), np.float32)
    for block in blocks(len(rows), vectors.dim):
        budget.spend(budget.CHARACTER * (block.stop - block.start))
        cosines[block] = vectors.scores(query, rows[block])
    return cosines
