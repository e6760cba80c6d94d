"""Reads a text as the words of a model."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from firth.oov.forms import Forms
from firth.runtime import budget
from firth.space import Space
from firth.text.chunks import Chunks, distinct_chunks
from firth.text.estimates import estimate_terms
from firth.text.fitting import FOLDING
from firth.text.terms import Estimate, Terms, signatures
from firth.text.weighting import weighed, weighting_of
from firth.tokenization.normal_forms import key_of
from firth.tokenization.phrases import PHRASES
from firth.tokenization.tokenizer import model_tokenizer, word_tokenizer

CASE_SAMPLE = 300  # words; a cased model has "The" and "I" among its first
CHUNK_WORK, TERM_WORK = 30_000, 50_000
LEAST_FOR_ARROW = 30_000  # characters; Python has split fewer before Arrow's calls have paid for themselves
# An estimate from a word's parts gets this share of the stand-in too, since words with the same parts differ.
SIGNATURE_SHARE = 0.5
# Capitals drop ß and Greek accents, and lowering them does not bring those back.
LOSSY_CAPITALS = re.compile("ss|[α-ω]")


class WordVocabulary:
    most_tokens: int | None = None

    def __init__(self, space: Space) -> None:
        self._space, self._weighting = space, space.part(weighting_of)
        self.damped, self.rarest = FOLDING not in space.file, self._weighting.rarest
        self._tokenizer, self._forms = space.part(word_tokenizer), space.part(Forms)
        self._fold = self._tokenizer.fold
        self._lowers, self._drops_punctuation = self._fold("I") == "i", self._tokenizer("a.") == ["a"]
        self._with_phrases = space.part(model_tokenizer) if PHRASES in space.file else None
        self._cased = self._loses_case()
        self.stored_as_read = self._weighting.open_vocabulary and not self._cased

    def split(self, text: str) -> list[str]:
        if self._with_phrases:  # a phrase spans white space, so the chunks are the tokens themselves
            return self._with_phrases(text)
        return (text.lower() if self._lowers and text.isascii() else text).split()

    def split_all(self, texts: Sequence[str]) -> Chunks | None:
        if self._with_phrases or sum(map(len, texts)) < LEAST_FOR_ARROW:
            return None
        try:
            return distinct_chunks(texts, self._lowers, self._drops_punctuation)
        except UnicodeEncodeError:  # Arrow cannot hold a lone surrogate
            return None

    def tokenize(self, chunks: list[str]) -> Iterable[Iterable[str]]:
        if self._with_phrases:
            return zip(chunks)
        budget.spend(CHUNK_WORK * len(chunks))
        fold, tokens_of = self._fold, self._tokenizer
        return (
            [fold(chunk)] if chunk.isascii() and chunk.isalnum() else tokens_of(chunk) for chunk in chunks
        )

    def look_up(self, terms: Sequence[str]) -> Terms:
        budget.spend(TERM_WORK * len(terms))
        stored, weighting = self._space.vectors, self._weighting
        rows = np.fromiter(map(self._find, terms), np.intp, len(terms))
        known = (rows >= 0) & (stored.scales[rows] > 0)
        words, lacking = stored[rows], np.flatnonzero(~known)
        if not len(lacking):
            return Terms(rows, known, words, *weighed(weighting, rows, words), [])
        unknown, estimates = [terms[place] for place in lacking.tolist()], list[Estimate]()
        rows[lacking], words[lacking] = -1, 0
        if weighting.open_vocabulary:
            rows[lacking], words[lacking], estimates = estimate_terms(self._space, unknown)
        weights, vectors = weighed(weighting, rows, words)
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

    def _find(self, term: str) -> int:
        words = self._space.words
        if self._cased:
            # Beside "London", a cased model's "london" is a rare word, with a poor vector and a great weight.
            for row in self._forms.rows(key_of(term)):
                if self._fold(words[row]) == term:
                    return row
        if (row := words.find(term)) < 0 and (row := self._forms.find(term)) < 0:
            return self._forms.find(term.upper()) if self._lowers and LOSSY_CAPITALS.search(term) else -1
        return row
