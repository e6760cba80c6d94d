"""The queries about what a word means: its senses, its relations in a lexicon, and its contexts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from firth.errors import InputError, UnknownWordError, quoted
from firth.lexicon.links import stored_lexicon
from firth.numerics.arrays import Floats, top_k, unit
from firth.oov.context import context_weights
from firth.queries.answers import Answer
from firth.queries.declaration import query
from firth.queries.parameters import K, TheWord, Unknown, Word, list_of
from firth.queries.terms import QueryTerms
from firth.runtime import budget
from firth.senses import Cluster, SenseInducer
from firth.space import Space
from firth.storage.layout import COLUMNS
from firth.storage.words import Words

MAX_CONTEXT_LENGTH = 10_000  # characters
MAX_COMPARED = 100  # words whose contexts are compared
Context = Annotated[
    Annotated[str, Field(max_length=MAX_CONTEXT_LENGTH)] | None,
    Field(description="A sentence that uses the word, and so shows which of its senses is meant."),
]


@dataclass
class Sense:
    words: list[str]  # the nearest first
    share: float  # of the word's vector
    probability: float | None  # that the context uses this sense


@dataclass
class Senses(Answer[list[Sense]]):
    senses: list[Sense]


@query("/senses", Senses)
def senses(
    space: Space,
    word: TheWord,
    k: Annotated[K, Field(description="How many words to show for each sense, at most.")] = 10,
    *,
    context: Context = None,
    unknown: Unknown = None,
) -> Senses:
    """A word's meanings, with their nearest words. The largest is first, or the one that context uses."""
    asked = QueryTerms(space, unknown)
    vector = asked.unit(word)
    weights = None if context is None else _weights(space, word, context)
    listed = [
        Sense([space.words[row] for row in cluster.rows[:k].tolist()], round(cluster.share, 4), probability)
        for cluster, probability in _ranked(space, asked, vector, weights)
    ]
    return Senses(asked.inputs, listed)


def in_context(space: Space, asked: QueryTerms, word: str, vector: Floats, context: str) -> Floats | None:
    """The unit vector of the sense that `context` chooses, if any. `asked` has resolved only `word`."""
    if not (weights := _weights(space, word, context)):
        return None
    (best, _), *others = _ranked(space, asked, vector, weights)
    if not others:
        return None
    centre = space.part(SenseInducer).centre
    return unit(centre + best.direction * float((vector - centre) @ (vector - centre)) ** 0.5)


def _weights(space: Space, word: str, context: str) -> dict[int, float]:
    if space.items:
        raise InputError("This model's keys are ids, so it cannot read a sentence. Leave out context.")
    budget.spend(5 * budget.CHARACTER * len(context))
    return context_weights(space, word, context)


def _ranked(
    space: Space, asked: QueryTerms, vector: Floats, weights: dict[int, float] | None
) -> list[tuple[Cluster, float | None]]:
    found = space.part(SenseInducer).induce(vector, asked.rows())
    if weights is None:
        return [(cluster, None) for cluster in found]
    given = space.part(SenseInducer).probabilities(found, weights)
    return [(found[place], round(float(given[place]), 4)) for place in (-given).argsort().tolist()]


@dataclass
class Related:
    synonyms: list[str]
    similar: list[str]  # adjectives that are near in meaning
    antonyms: list[str]
    hypernyms: list[str]  # broader words
    hyponyms: list[str]  # narrower words
    base_forms: list[str]  # what the word may be an inflection of


@dataclass
class Relations(Related, Answer[Related]):
    @property
    def value(self) -> Related:
        return Related(**{name: words for name, words in vars(self).items() if name != "inputs"})


@query("/relations", Relations)
def relations(space: Space, word: TheWord, *, unknown: Unknown = None) -> Relations:
    """A word's synonyms, antonyms, hypernyms and hyponyms, from the lexicon that firth retrofit stored."""
    lexicon, asked = space.part(stored_lexicon), QueryTerms(space, unknown)
    found = asked.resolve(word)
    if found.matched_row < 0:
        message = f"{quoted(word)} is not in the model. Its vector can be estimated, but not its relations."
        raise UnknownWordError(word, message=message)
    related = lexicon.related(space.words[found.matched_row])
    return Relations(asked.inputs, **{str(relation): words for relation, words in related.items()})


@dataclass
class WeightedContext:
    context: str
    weights: list[float]  # one for each word asked


@dataclass
class Contexts(Answer[list[WeightedContext]]):
    results: list[WeightedContext]
    total: int  # how many there are, of which `results` has the first k


def columns(space: Space) -> Words:
    if COLUMNS not in space.file:
        raise InputError(
            "This model's dimensions are not contexts. For one whose are, run: "
            "firth train CORPUS -o X.firth --method ppmi-svd --dim none"
        )
    names = Words(space.file.section(COLUMNS).arrays)
    if len(names) != space.vectors.dim:
        raise space.file.damaged(f"it names {len(names):,} columns, but has {space.vectors.dim:,}")
    return names


@query("/contexts", Contexts)
def contexts(
    space: Space,
    words: Annotated[
        Sequence[str], list_of(Word, MAX_COMPARED, least=1), Field(description="One word, or several.")
    ],
    *,
    k: K = 10,
    unknown: Unknown = None,
) -> Contexts:
    """The contexts that a word has, or that words share, in a model trained with --dim none.

    They are ordered by the least weight that any of the words gives them.
    """
    names, asked = space.part(columns), QueryTerms(space, unknown)
    budget.spend(budget.ELEMENT * len(words) * len(names))
    rows = np.array([asked.resolve(word).vector for word in words])
    least = rows.min(axis=0)
    shared = np.flatnonzero(least > 0)
    best = shared[top_k(least[shared], k)].tolist()
    return Contexts(asked.inputs, [WeightedContext(names[c], rows[:, c].tolist()) for c in best], len(shared))
