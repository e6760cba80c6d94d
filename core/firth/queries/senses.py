"""The query that tells a word's meanings apart."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from firth.errors import InputError
from firth.numerics.arrays import Floats, unit
from firth.oov.context import context_weights
from firth.queries.answers import Answer
from firth.queries.declaration import query
from firth.queries.parameters import K, Unknown, Word
from firth.queries.terms import QueryTerms
from firth.runtime import budget
from firth.senses.disambiguation import probabilities
from firth.senses.induction import Cluster, SenseInducer
from firth.space import Space

MAX_CONTEXT_LENGTH = 10_000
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
    word: Annotated[Word, Field(description="The word.")],
    k: Annotated[K, Field(description="How many words to show for each sense, at most.")] = 10,
    *,
    context: Context = None,
    unknown: Unknown = None,
) -> Senses:
    """A word's meanings, with their nearest words. The largest is first, or the one that context uses."""
    asked = QueryTerms(space, unknown)
    vector = asked.unit(word)
    found = _ranked(space, asked, vector, None if context is None else _weights(space, word, context))
    listed = [
        Sense([space.words[row] for row in c.rows[:k].tolist()], round(c.share, 4), p) for c, p in found
    ]
    return Senses(asked.inputs, listed)


def in_context(space: Space, asked: QueryTerms, word: str, vector: Floats, context: str) -> Floats:
    """The unit vector of the sense that `context` uses. `asked` has resolved `word`, and nothing else."""
    if not (weights := _weights(space, word, context)):
        return vector
    (best, _), *others = _ranked(space, asked, vector, weights)
    if not others:
        return vector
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
    given = probabilities(space, found, weights)
    return [(found[place], round(float(given[place]), 4)) for place in (-given).argsort().tolist()]
