"""Searches the collections that firth 0.1.0 wrote, whose `postings` section has whole words alone."""

import numpy as np

from firth.documents.postings import ENTRY_WORK, LEVELS, idf
from firth.documents.ranking import Question, Scored, cosines_of, highest
from firth.documents.vocabulary import Vocabulary, vocabulary_of
from firth.nearest.request import Search
from firth.nearest.searcher import Searcher
from firth.numerics.arrays import Floats
from firth.runtime import budget
from firth.space import Space
from firth.storage.words import Words
from firth.text.encoder import TextEncoder

POSTINGS = "postings"
BY_TERMS, BY_VECTOR = 1000, 50  # candidates beyond k


class WholeWords:
    """The score is the mean of the cosine and of BM25 as a share of the most that any could score."""

    metric = "cosine+bm25"

    def __init__(self, space: Space) -> None:
        self._space, self._arrays = space, space.file.section(POSTINGS).arrays
        self._terms = Words(self._arrays)

    def score(self, question: Question) -> Scored:
        space = self._space
        encoded = space.part(TextEncoder).read(question.text, question.unknown)
        meant = {found.word: found.based_on[0] for found in encoded.estimated if found.matched_row >= 0}
        shares = self._shares(
            [term if term in self._terms else meant.get(term, term) for term in encoded.terms]
        )
        rows = question.within
        if rows is None and (question.exact or len(shares) <= BY_TERMS + question.k):
            rows = np.arange(len(shares))
        elif rows is None:
            search = Search(encoded.vector, question.k + BY_VECTOR)
            hits = space.part(Searcher).find(search) if encoded.vector.any() else []
            nearest = np.array([space.words.find(hit.word) for hit in hits], np.intp)
            rows = np.union1d(highest(shares, question.k + BY_TERMS), nearest)
        if not encoded.usable:
            rows = rows[shares[rows] > 0]
        return Scored(
            rows, (cosines_of(space.vectors, encoded.vector[None], rows)[0] + shares[rows]) / 2, encoded, {}
        )

    def _shares(self, terms: list[str]) -> Floats:
        size, arrays = len(self._space.words), self._arrays
        budget.spend(50 * size)
        scores, most = np.zeros(size, np.float32), 0.0
        for number in map(self._terms.find, terms):
            start, end = arrays["starts"][number : number + 2].tolist() if number >= 0 else (0, 0)
            budget.spend(ENTRY_WORK * (end - start))
            weight = float(idf(end - start, size))
            scores[arrays["documents"][start:end]] += arrays["strengths"][start:end] * np.float32(
                weight / LEVELS
            )
            most += weight
        return scores / np.float32(most or 1)


def released_vocabulary(space: Space) -> Vocabulary:
    arrays = space.file.section(POSTINGS).arrays
    budget.spend(10_000 * len(arrays["starts"]))
    return vocabulary_of(list(Words(arrays)), np.diff(arrays["starts"]))
