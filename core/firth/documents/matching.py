"""Scores documents against a text by BM25 over stems, character n-grams and pairs of adjacent stems."""

import itertools

import numpy as np

from firth.documents import analysis
from firth.documents.inverting import TERMS
from firth.documents.postings import Postings, idf
from firth.documents.query_terms import QueryReader
from firth.documents.vocabulary import SECTIONS, Vocabulary
from firth.numerics.arrays import Array, Floats, Ints
from firth.runtime import budget
from firth.space import Space
from firth.text.encoder import TextEncoder

LEAST_ENTRIES = 20_000  # N-grams and pairs are read from the rarest on, up to this many entries or more.
COMMON_FROM = 2000  # documents; a stem is common if a quarter of them hold it, and at least this many
STOP_SHARE = 0.02  # A term with less than this share of the greatest weight makes no match on its own.
# Without a stem, a match needs more than this share of some chunk's n-grams. A word of the model is unlikely
# to be misspelled, so it needs the second: "washer" is in "dishwasher", but "fridge" is not in "bridge".
LEAST_OVERLAP, REAL_OVERLAP = 0.5, 0.65
MOST_CHUNKS, MOST_NGRAMS = 50, 64  # Only so many chunks, of at most this length, can match in that way.
DOCUMENT_WORK = 20


class TermIndex:
    """Get it with `space.part(TermIndex)`."""

    def __init__(self, space: Space) -> None:
        self.size, self.postings = len(space.words), Postings(space.file.section(TERMS).arrays)
        self.vocabulary = Vocabulary({name: space.file.section(name) for name in SECTIONS})
        self.reader = QueryReader(self.vocabulary, space.part(TextEncoder).space)

    def bm25(self, text: str) -> Floats:
        """Each document's plain BM25 over stems, which is the baseline that search must beat."""
        stems = map(self.vocabulary.stem, analysis.words(analysis.fold(" ".join(text.split()))))
        spans = self.postings.spans(np.array([stem for stem in stems if stem >= 0], np.uint32))
        scores = np.zeros(self.size, np.float32)
        self.postings.add(scores, spans, idf(spans[:, 1] - spans[:, 0], self.size).astype(np.float32))
        return scores


class Matches:
    """One text's scores. `partial` ranks all documents, and `shares` gives the whole score of some.

    Common stems have most of the entries and little of the weight. So where rarer stems give at least
    `wanted` documents, the common ones are left out of `partial`, and looked up for the best of those.
    """

    def __init__(self, index: TermIndex, text: str, wanted: int, native: bool) -> None:
        budget.spend(DOCUMENT_WORK * index.size)
        self._postings, size = index.postings, index.size
        self.terms = terms = index.reader.read(text, native)
        self._spans = spans = self._postings.spans(terms.keys)
        holders = spans[:, 1] - spans[:, 0]
        self._weights = weights = (idf(holders, size) * terms.factors).astype(np.float32)

        stems = list(zip(holders[: terms.stems].tolist(), weights[: terms.stems].tolist(), strict=True))
        least = STOP_SHARE * max((weight for _, weight in stems), default=0)
        telling = [place for place, (_, weight) in enumerate(stems) if weight >= least]
        common = max(COMMON_FROM, size // 4)
        if not any(wanted <= stems[place][0] <= common for place in telling):
            common = size
        self._later = [place for place, (held, _) in enumerate(stems) if held > common]
        first = [place for place in telling if stems[place][0] <= common]

        others = terms.stems + holders[terms.stems :].argsort(kind="stable")
        others = others[: holders[others].cumsum().searchsorted(max(LEAST_ENTRIES, size // 4), "right")]
        self.most = float(weights[: terms.stems].sum() + weights[others].sum()) or 1.0
        rest = sorted({*range(terms.stems)} - {*first, *self._later}) + others[holders[others] > 0].tolist()
        self.partial = np.zeros(size, np.float32)
        self._postings.add(self.partial, spans[first], weights[first])
        self.has_stem = self.partial > 0
        self._postings.add(self.partial, spans[rest], weights[rest])

    def shares(self, rows: Ints) -> Floats:
        """BM25 as a share of the most that a document could score."""
        scores, later = self.partial[rows], self._later
        if later:
            scores += (self._weights[later, None] * self._postings.strengths(self._spans[later], rows)).sum(
                axis=0
            )
        return scores / np.float32(self.most)

    def overlap(self, rows: Ints) -> Array:
        """Whether each document holds most of some chunk's n-grams, as a compound or a longer code does."""
        enough, own, chunks = np.zeros(len(rows), bool), self.terms.ngrams, self.terms.chunks
        spans, weights = self._spans[own], self._weights[own]
        starts, least = np.unique(chunks, return_index=True)[1].tolist(), STOP_SHARE * weights.max(initial=0)
        for start, end in itertools.pairwise([*starts, len(chunks)][: MOST_CHUNKS + 1]):
            if end - start <= MOST_NGRAMS and weights[start:end].max() >= least:
                held = self._postings.strengths(spans[start:end], rows) > 0
                needed = REAL_OVERLAP if self.terms.real[chunks[start]] else LEAST_OVERLAP
                enough |= held.sum(axis=0) > needed * (end - start)
        return enough
