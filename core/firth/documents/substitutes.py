"""What the word model offers in place of a word that a collection or a catalogue lacks."""

from functools import cached_property

import numpy as np

from firth.documents.analysis import fold
from firth.documents.vocabulary import Vocabulary, correctable
from firth.nearest import exact
from firth.numerics.arrays import Ints
from firth.oov.resolver import Resolver
from firth.runtime import budget
from firth.space import Space

RELATED_WORDS = 20_000  # Related words are sought among this many of the vocabulary's most frequent.
MOST_RELATED, LEAST_COSINE = 2, 0.7
FIND_WORK = 10_000


class Substitutes:
    def __init__(self, vocabulary: Vocabulary, model: Space) -> None:
        self._vocabulary, self._model = vocabulary, model

    def spelling(self, word: str) -> str | None:
        """The correction that `resolve` gives for a word that the model lacks.

        It reaches further than the vocabulary's own, since it also goes by sound, as in "headfones".
        """
        resolver = self._model.part(Resolver)
        guess = resolver.estimate(word) if correctable(word) and resolver.find(word) < 0 else None
        return fold(guess.based_on[0]) if guess and guess.source == "spelling" else None

    def related(self, row: int) -> list[tuple[str, float]]:
        """The vocabulary's words that mean nearly what a row of the model does, with their cosines.

        A number or a code has none: 2019 is very near 2018, and is another thing.
        """
        vectors, words = self._model.vectors, self._model.words
        if any(map(str.isdigit, words[row])) or vectors.is_zero(row) or not len(self._rows):
            return []
        rows, cosines = exact.nearest(vectors, vectors.unit(row)[None], MOST_RELATED, self._rows)
        near = zip(rows[0].tolist(), cosines[0].tolist(), strict=True)
        return [(words[other], cosine) for other, cosine in near if other >= 0 and cosine >= LEAST_COSINE]

    @cached_property
    def _rows(self) -> Ints:
        """The model's rows for the vocabulary's most frequent words."""
        own = self._vocabulary
        budget.spend(FIND_WORK * min(RELATED_WORDS, len(own.words)))
        frequent = np.argsort(-own.counts, kind="stable")[:RELATED_WORDS]
        rows = np.array([self._model.words.find(own.words[n]) for n in frequent.tolist()], np.intp)
        return np.unique(rows[rows >= 0])
