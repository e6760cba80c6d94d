"""Reads a text as the words of a model."""

from collections.abc import Callable, Sequence

import numpy as np

from firth.oov.forms import Forms
from firth.oov.resolver import Resolver
from firth.runtime import budget
from firth.space import Space
from firth.text.estimates import estimate_terms
from firth.text.fitting import FOLDING
from firth.text.terms import Estimate, Terms, signatures
from firth.text.weighting import weighting_of
from firth.tokenization.normal_forms import key_of
from firth.tokenization.phrases import PHRASES
from firth.tokenization.tokenizer import model_tokenizer, word_tokenizer

CASE_SAMPLE = 300  # words; a cased model has "The" and "I" among its first
TERM_WORK = 50_000
# An estimate from a word's parts gets this share of the stand-in too, since words with the same parts differ.
SIGNATURE_SHARE = 0.5


class WordVocabulary:
    most_tokens: int | None = None
    end_of_chunk = "\n"

    def __init__(self, space: Space) -> None:
        self._space, self._weighting = space, space.part(weighting_of)
        self.damped, self.rarest = FOLDING not in space.file, self._weighting.rarest
        self._tokenizer, self._has_phrases = space.part(word_tokenizer), PHRASES in space.file
        self._fold = self._tokenizer.fold
        self._find = self._commonest_case if self._loses_case() else space.part(Resolver).find
        # A phrase spans white space, so there the chunks are the tokens themselves, already joined.
        self.split: Callable[[str], list[str]] = (
            space.part(model_tokenizer) if self._has_phrases else str.split
        )

    def tokenize(self, chunks: list[str]) -> list[str]:
        if self._has_phrases:
            return [token for chunk in chunks for token in (chunk, self.end_of_chunk)]
        return self._tokenizer.by_line("\n".join(chunks) + "\n")

    def look_up(self, terms: Sequence[str]) -> Terms:
        budget.spend(TERM_WORK * len(terms))
        stored, weighting = self._space.vectors, self._weighting
        rows = np.fromiter(map(self._find, terms), np.intp, len(terms))
        known = (rows >= 0) & (stored.scales[rows] > 0)
        words, lacking = stored[rows], np.flatnonzero(~known)
        if not len(lacking):
            return Terms(rows, known, words, *weighting.weighed(rows, words), [])
        unknown, estimates = [terms[place] for place in lacking.tolist()], list[Estimate]()
        rows[lacking], words[lacking] = -1, 0
        if weighting.open_vocabulary:
            rows[lacking], words[lacking], estimates = estimate_terms(self._space, unknown)
        weights, vectors = weighting.weighed(rows, words)
        has_vector = words[lacking].any(axis=1)
        bare = lacking[~has_vector]
        vectors[bare], weights[bare] = 0, self.rarest if weighting.open_vocabulary else 0
        shares = np.where(has_vector, SIGNATURE_SHARE * (rows[lacking] < 0), 1)
        vectors[lacking] += signatures(unknown, stored.dim) * (weighting.signature_length * shares[:, None])
        return Terms(rows, known, words, weights, vectors, estimates)

    def _loses_case(self) -> bool:
        """Does the tokeniser fold capitals that the model's words have, as in many imported models?"""
        words = self._space.words
        if self._fold("A") == "A" or not self._space.frequency.known:
            return False
        return any(words[row].istitle() for row in range(min(CASE_SAMPLE, len(words))))

    def _commonest_case(self, term: str) -> int:
        """Beside "London", a cased model's "london" is a rare word, with a poor vector and a great weight."""
        for row in self._space.part(Forms).rows(key_of(term)):
            if self._fold(self._space.words[row]) == term:
                return row
        return self._space.part(Resolver).find(term)
