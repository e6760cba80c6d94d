"""Query expansion: for each token of a query, the terms that a search engine should also accept."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import AfterValidator, GetPydanticSchema

from firth.documents import analysis
from firth.documents.inverting import TERMS
from firth.documents.matching import TermIndex
from firth.documents.query_terms import knows_shares
from firth.documents.released import POSTINGS, released_vocabulary
from firth.documents.substitutes import FIND_WORK, Substitutes
from firth.documents.vocabulary import Vocabulary, vocabulary_of
from firth.numerics.arrays import Ints
from firth.oov.dictionary import is_listed
from firth.oov.resolver import Resolver
from firth.runtime import budget
from firth.space import Space
from firth.text.encoder import TextEncoder
from firth.tokenization.tokenizer import TOKENIZERS

MODEL_WORDS = 100_000  # Forms are sought among this many of a model's most frequent words.
MOST_FORMS, MOST_CORRECTIONS = 4, 2
MOST_EXPANDED = 100  # distinct tokens; any further ones stand alone
FORM_WEIGHT = 0.9
LEAST_PROBABILITY = 0.1  # of a correction
# A correction weighs its probability, times one of these where the token is in the model or the vocabulary.
DOUBTFUL, SEEN = 0.3, 0.7
RELATED_WEIGHT = 0.4  # A related word weighs this times its cosine.
FUNCTION_SHARE = 0.001  # of running text
# Like Lucene's standard tokeniser, it keeps "3.5" and "men's" whole, and splits at hyphens.
_tokenize = TOKENIZERS["unicode"]


class Term(NamedTuple):
    term: str
    weight: float


@dataclass
class WeightedTerm:
    term: str
    weight: float


# A named tuple in Python, and an object in JSON.
_from_json = Annotated[WeightedTerm, AfterValidator(lambda given: Term(given.term, given.weight))]
Weighted = Annotated[Term, GetPydanticSchema(lambda _, handler: handler.generate_schema(_from_json))]


@dataclass
class Group:
    token: str
    terms: list[Weighted]  # the token itself at weight 1, and then the others by falling weight


class Expander:
    """Expands into one vocabulary: a catalogue's listed words, or else a collection's or the model's own."""

    def __init__(self, space: Space, listed: str | None = None) -> None:
        self._model = model = space.part(TextEncoder).space
        self._resolver = model.part(Resolver)
        if listed is not None:
            budget.spend(FIND_WORK * len(listed))
            words = list(dict.fromkeys(_tokenize(listed.replace("_", " "))))
            rows = np.fromiter(map(self._resolver.find, words), np.intp, len(words))
            self.vocabulary = vocabulary_of(words, _counts(model, rows))
        elif TERMS in space.file:
            self.vocabulary = space.part(TermIndex).vocabulary
        elif POSTINGS in space.file:
            self.vocabulary = released_vocabulary(space)
        else:
            self.vocabulary = _frequent_words(model)
        self._substitutes = Substitutes(self.vocabulary, model)

    def groups(self, text: str) -> list[Group]:
        budget.spend(FIND_WORK * len(text))
        tokens = _tokenize(analysis.fold(self.vocabulary.with_dotless_i(text)))
        terms = {token: self._terms(token) for token in list(dict.fromkeys(tokens))[:MOST_EXPANDED]}
        return [Group(token, list(terms.get(token, [Term(token, 1.0)]))) for token in tokens]

    def _terms(self, token: str) -> list[Term]:
        vocabulary, row = self.vocabulary, self._resolver.find(token)
        if row >= 0 and self._is_function_word(row):
            return [Term(token, 1.0)]
        forms = vocabulary.forms(token)
        found = [(form, FORM_WEIGHT) for form in forms if form != token][:MOST_FORMS]
        if not forms:
            found += self._corrections(token, row)
            if row >= 0:
                found += [(word, RELATED_WEIGHT * cosine) for word, cosine in self._substitutes.related(row)]
        elif row < 0:
            found += [(word, SEEN * chance) for word, chance in vocabulary.corrections(token)[:1]]
        weights = {token: 1.0}
        for term, weight in sorted(found, key=lambda pair: -pair[1]):
            weights.setdefault(term, round(weight, 2))
        return [Term(*pair) for pair in weights.items()]

    def _is_function_word(self, row: int) -> bool:
        """An engine may drop "be" as a stop word, and then "being" must not stand in for it."""
        return knows_shares(self._model) and bool(
            self._model.frequency.shares(np.array([row]))[0] > FUNCTION_SHARE
        )

    def _corrections(self, token: str, row: int) -> list[tuple[str, float]]:
        meant = self.vocabulary.corrections(token)
        if not meant and row < 0 and (word := self._substitutes.spelling(token)):
            meant = [(word, 1.0)] if self.vocabulary.stem(word) >= 0 else []
        if not meant and (parts := self.vocabulary.split(token)):
            meant = [(" ".join(parts), 0.5)]
        trust = DOUBTFUL if row >= 0 or is_listed(token) else 1
        return [(word, trust * p) for word, p in meant[:MOST_CORRECTIONS] if p >= LEAST_PROBABILITY]


def _frequent_words(model: Space) -> Vocabulary:
    budget.spend(FIND_WORK * min(MODEL_WORDS, len(model.words)))
    rows: dict[str, int] = {}
    for row in model.frequency.most_frequent(MODEL_WORDS).tolist():
        for word in filter(None, analysis.fold(model.words[row]).split("_")):  # Some occur only in phrases.
            rows.setdefault(word, row)
    return vocabulary_of(list(rows), _counts(model, np.fromiter(rows.values(), np.intp)))


def _counts(model: Space, rows: Ints) -> Ints:
    """Occurrences in a billion words of the model's corpus. A word that it lacks counts as a rare one."""
    return np.where(rows >= 0, model.frequency.shares(np.maximum(rows, 0)) * 1e9 + 1, 1000).astype(np.int64)
