"""Scores documents against a text by BM25 over stems, character n-grams and pairs of adjacent stems."""

import itertools
from collections import Counter

import numpy as np

from firth.documents import analysis
from firth.documents.analysis import END, FIRST_NGRAM
from firth.documents.inverting import TERMS
from firth.documents.postings import Postings, idf
from firth.documents.vocabulary import SECTIONS, Vocabulary
from firth.numerics.arrays import Array, Floats, Ints
from firth.runtime import budget
from firth.space import Space
from firth.text.encoder import TextEncoder

NGRAM_WEIGHT, PAIR_WEIGHT = 0.4, 0.35  # beside a stem's 1
MOST_CORRECTIONS, MOST_CORRECTED = 3, 100  # for each word, and words for each text
DOUBTFUL = 0.4  # the weight of a correction where the word as typed may be right
LEAST_ENTRIES = 20_000  # N-grams and pairs are read from the rarest on, up to this many entries or more.
COMMON_FROM = 2000  # documents; a stem is common if a quarter of them hold it, and at least this many
STOP_SHARE = 0.02  # A stem with less than this share of the greatest weight makes no match on its own.
LEAST_OVERLAP = 0.5  # Without a stem, a match needs more than this share of some chunk's n-grams.
CHARACTER_WORK, DOCUMENT_WORK = 10_000, 20


class TermIndex:
    """Get it with `space.part(TermIndex)`."""

    def __init__(self, space: Space) -> None:
        self.size, self.postings = len(space.words), Postings(space.file.section(TERMS).arrays)
        self.vocabulary = Vocabulary({name: space.file.section(name) for name in SECTIONS})
        self.known_words = space.part(TextEncoder).space.words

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

    def __init__(self, index: TermIndex, text: str, wanted: int) -> None:
        budget.spend(CHARACTER_WORK * len(text) + DOCUMENT_WORK * index.size)
        self._index, postings, size = index, index.postings, index.size
        self.corrected: dict[str, str] = {}
        self._folded = analysis.lines(text.split())
        self.words = [word for word in analysis.words(self._folded) if word != END]
        stems, doubtful, sequence = self._stems()
        self._ngrams, self._chunks = analysis.ngrams(self._folded)
        numbers = [*stems, *doubtful]
        pairs = analysis.pairs(np.array(sequence, np.uint32))
        keys = np.concatenate([np.array(numbers, np.uint32), self._ngrams, pairs])
        spans = postings.spans(keys)
        holders = spans[:, 1] - spans[:, 0]
        weights = idf(holders, size).astype(np.float32)
        sure, ngrams = slice(len(stems)), slice(len(numbers), len(numbers) + len(self._ngrams))
        self._ngram_spans, self._ngram_weights = spans[ngrams], weights[ngrams].copy()
        weights[: len(numbers)] *= [*stems.values(), *doubtful.values()]
        weights[ngrams] *= NGRAM_WEIGHT
        weights[ngrams.stop :] *= PAIR_WEIGHT

        lacking = sequence.count(FIRST_NGRAM - 1) * float(idf(0, size))
        greatest = max(float(weights[sure].max(initial=0)), lacking and float(idf(0, size)))
        own = list(zip(range(len(stems)), holders.tolist(), weights.tolist(), strict=False))
        telling = [(place, held) for place, held, weight in own if weight >= STOP_SHARE * greatest]
        common = max(COMMON_FROM, size // 4)
        if not any(wanted <= held <= common for _, held in telling):
            common = size
        first = [place for place, held in telling if held <= common]
        later = [place for place, held, _ in own if held > common]

        others = len(stems) + holders[len(stems) :].argsort(kind="stable")
        others = others[: holders[others].cumsum().searchsorted(max(LEAST_ENTRIES, size // 4), "right")]
        self.most = float(weights[sure].sum() + weights[others].sum()) + lacking or 1.0
        rest = [*sorted({*range(len(stems))} - {*first, *later}), *others[holders[others] > 0].tolist()]
        self.partial = np.zeros(size, np.float32)
        postings.add(self.partial, spans[first], weights[first])
        self.has_stem = self.partial > 0
        postings.add(self.partial, spans[rest], weights[rest])
        self._later = spans[later], weights[later]

    def shares(self, rows: Ints) -> Floats:
        """BM25 as a share of the most that a document could score."""
        scores, (spans, weights) = self.partial[rows], self._later
        if len(spans):
            scores += (weights[:, None] * self._index.postings.strengths(spans, rows)).sum(axis=0)
        return scores / np.float32(self.most)

    def overlap(self, rows: Ints) -> Array:
        """Whether each document holds most of some chunk's n-grams, as a compound or a longer code does."""
        enough = np.zeros(len(rows), bool)
        starts = np.unique(self._chunks, return_index=True)[1].tolist()
        least_weight = STOP_SHARE * self._ngram_weights.max(initial=0)
        for start, end in itertools.pairwise([*starts, len(self._chunks)]):
            if self._ngram_weights[start:end].max() >= least_weight:
                held = self._index.postings.strengths(self._ngram_spans[start:end], rows) > 0
                enough |= held.sum(axis=0) > LEAST_OVERLAP * (end - start)
        return enough

    def _stems(self) -> tuple[dict[int, float], dict[int, float], list[int]]:
        """The weights of the stems that make a match and of those that only add to one, and their order."""
        vocabulary, read = self._index.vocabulary, dict[str, list[int]]()
        stems, doubtful = Counter[int](), Counter[int]()
        for word, count in Counter(self.words).items():
            read[word] = [FIRST_NGRAM - 1]  # No stem has this number.
            if (stem := vocabulary.stem(word)) >= 0:
                read[word] = [stem]
                stems[stem] += count
            elif len(self.corrected) < MOST_CORRECTED:
                real = word in self._index.known_words
                meant = vocabulary.corrections(word)[:MOST_CORRECTIONS]
                for other, probability in meant:
                    weight = count * probability * (DOUBTFUL if real else 1)
                    (doubtful if real else stems)[vocabulary.stem(other)] += weight
                if not real and (parts := [meant[0][0]] if meant else vocabulary.split(word)):
                    self.corrected[word], read[word] = " ".join(parts), list(map(vocabulary.stem, parts))
                    stems.update(dict.fromkeys(() if meant else read[word], count))
        for first, second in itertools.pairwise(self.words):
            if first + second in vocabulary.words:
                stems[vocabulary.stem(first + second)] += 1
        return stems, doubtful, [stem for word in self.words for stem in read[word]]
