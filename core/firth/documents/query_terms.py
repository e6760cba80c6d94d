"""Reads a query as the keys of a collection's terms, each with a factor for its weight."""

import itertools
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from firth.documents import analysis
from firth.documents.analysis import END, FIRST_NGRAM
from firth.documents.substitutes import Substitutes
from firth.documents.vocabulary import Vocabulary
from firth.numerics.arrays import Array, Ints
from firth.oov.dictionary import is_listed
from firth.runtime import budget
from firth.space import Space

NGRAM_WEIGHT, PAIR_WEIGHT = 0.4, 0.35  # beside a stem's 1
MOST_CORRECTIONS, MOST_CORRECTED = 3, 100  # for each word, and words for each text
DOUBTFUL = 0.4  # the weight of a correction where the word as typed is a real word too
# A related word that stands in for an absent one brings no n-grams, so it weighs this times their cosine.
RELATED_WEIGHT = 2.0
MOST_SUBSTITUTED = 10  # words for each text
RARE = 5  # occurrences; a word that the model lacks and the documents have so seldom may be misspelled
OUTNUMBERED = 200  # times, in the model, by the word that a rare name is taken to be a misspelling of
HALVING_SHARE = 0.0015  # of running text; see `_damping`
LEAST_WORDS = 1000  # In a smaller model every word has a large share.
ABSENT = FIRST_NGRAM - 1  # No stem has this key.
CHARACTER_WORK = 10_000


@dataclass(slots=True)
class QueryTerms:
    keys: Array
    factors: Array
    stems: int  # how many of the first keys make a match; the others only add to the score of one
    ngrams: slice  # of the keys
    chunks: Ints  # for each n-gram, the chunk of the text that it is in
    real: list[bool]  # for each chunk, whether the model has all its words
    unmatched: float  # the share of the text that is words which the model has and the collection lacks
    corrected: dict[str, str]


def knows_shares(model: Space) -> bool:
    return model.frequency.known and len(model.words) >= LEAST_WORDS


class QueryReader:
    def __init__(self, vocabulary: Vocabulary, model: Space) -> None:
        self._vocabulary, self._model = vocabulary, model
        self._substitutes = Substitutes(vocabulary, model)

    def read(self, text: str, native: bool) -> QueryTerms:
        """`native` says that the model knows the documents' language, so it may supply words."""
        budget.spend(CHARACTER_WORK * len(text))
        vocabulary = self._vocabulary
        folded = analysis.lines(vocabulary.with_dotless_i(text).split())
        chunked = [line.split() for line in " ".join(analysis.words(folded)).split(END)]
        words = list(itertools.chain.from_iterable(chunked))
        rows = {word: self._model.words.find(word) for word in words}
        damping = self._damping(rows)
        lettered = dict(damping)  # the factor for each word's n-grams
        stems, doubtful = defaultdict[int, float](float), defaultdict[int, float](float)
        sequence, corrected, tries = list[tuple[int, float]](), dict[str, str](), itertools.count()
        unmatched, substituted = 0.0, itertools.count()
        for word in words:
            read, factor = [vocabulary.stem(word)], damping[word]
            suspect = read[0] < 0 or (rows[word] < 0 and vocabulary.count(word) <= RARE)
            meant = vocabulary.corrections(word) if suspect and next(tries) < MOST_CORRECTED else None
            if native and meant and self._is_outnumbered(word, meant[0][0]):
                rows[word] = -1
            if rows[word] >= 0 or (native and is_listed(word)):
                unmatched += factor * (read[0] < 0)
                for other, probability in (meant or [])[:MOST_CORRECTIONS]:
                    doubtful[vocabulary.stem(other)] += DOUBTFUL * probability * factor
            elif read[0] >= 0:
                for other, probability in (meant or [])[:1]:
                    stems[vocabulary.stem(other)] += probability
            elif meant:
                for other, probability in meant[:MOST_CORRECTIONS]:
                    stems[vocabulary.stem(other)] += probability
                corrected[word], read, factor = meant[0][0], [vocabulary.stem(meant[0][0])], 0
            elif meant is not None and (parts := vocabulary.split(word)):
                corrected[word], read = " ".join(parts), list(map(vocabulary.stem, parts))
            if native and read[0] < 0 and next(substituted) < MOST_SUBSTITUTED:
                spelled = None if rows[word] >= 0 else self._substitutes.spelling(word)
                if spelled and (stem := vocabulary.stem(spelled)) >= 0:
                    corrected[word], read = spelled, [stem]
                elif (row := self._model.words.find(spelled or word)) >= 0:
                    for other, cosine in self._substitutes.related(row):
                        stems[vocabulary.stem(other)] += RELATED_WEIGHT * cosine * factor
                        # Once "fridge" is read as refrigerator, its letters in "cartridge" say little.
                        lettered[word] = min(lettered[word], (1 - cosine) * factor)
                        if spelled:
                            corrected[word] = spelled
            for stem in read:
                stems[ABSENT if stem < 0 else stem] += factor
                sequence.append((ABSENT if stem < 0 else stem, damping[word]))
        for first, second in itertools.pairwise(words):
            if first + second in vocabulary.words:
                stems[vocabulary.stem(first + second)] += min(damping[first], damping[second])

        ngrams, chunks = analysis.ngrams(folded)
        by_chunk = [max(map(lettered.__getitem__, chunk), default=0) for chunk in chunked]
        real = [all(rows[word] >= 0 for word in chunk) for chunk in chunked]
        pairs = analysis.pairs(np.array([stem for stem, _ in sequence], np.uint32))
        by_pair = [PAIR_WEIGHT * min(a, b) for (_, a), (_, b) in itertools.pairwise(sequence)]
        keys = np.concatenate([np.array([*stems, *doubtful], np.uint32), pairs, ngrams])
        own = [*stems.values(), *doubtful.values(), *by_pair]
        factors = np.concatenate([own, NGRAM_WEIGHT * np.array(by_chunk)[chunks]])
        unmatched /= sum(map(damping.__getitem__, words)) or 1
        return QueryTerms(
            keys, factors, len(stems), slice(len(own), None), chunks, real, unmatched, corrected
        )

    def _is_outnumbered(self, word: str, meant: str) -> bool:
        """A model has rare names too, but "camra" is more often a misspelling of "camera" than that name."""
        rows = np.array([self._model.words.find(word), self._model.words.find(meant)])
        if rows.min() < 0 or is_listed(word) or not knows_shares(self._model):
            return False
        typed, other = self._model.frequency.shares(rows)
        return bool(other > OUTNUMBERED * typed)

    def _damping(self, rows: dict[str, int]) -> dict[str, float]:
        """Words such as "what" and "how" may be rare in the documents, and still say nothing of the subject.

        So a word counts for less the commoner it is in the model's corpus than in the collection.
        """
        damping, frequency, own = dict.fromkeys(rows, 1.0), self._model.frequency, self._vocabulary
        if knows_shares(self._model) and (known := {word: row for word, row in rows.items() if row >= 0}):
            shares = frequency.shares(np.fromiter(known.values(), np.intp, len(known))).tolist()
            for word, share in zip(known, shares, strict=True):
                here = int(own.counts[row]) / own.tokens if (row := own.words.find(word)) >= 0 else 0
                damping[word] = HALVING_SHARE / (HALVING_SHARE + max(0, share - here))
        return damping
