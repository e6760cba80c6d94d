"""The queries about how a word is written: how it is understood, and what else may have been meant."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field

from firth.errors import InputError
from firth.oov.resolver import Resolver
from firth.oov.suggestions import completions, spellings
from firth.queries.answers import Answer, Input, Vector
from firth.queries.declaration import query
from firth.queries.parameters import K, Unknown, Word, list_of
from firth.space import Space

MAX_SENTENCES = 100
MAX_SENTENCE_LENGTH = 5000


@dataclass
class Evidence:
    word: str
    weight: float


@dataclass
class Resolved(Answer["Resolved"]):
    word: str
    source: str
    based_on: list[str]
    confidence: float  # For an estimate, the chance that it is related to the word.
    evidence: list[Evidence]  # `based_on`, with weights that sum to 1
    suggestions: list[str]  # stored words of like spelling; none for a word that is in the model
    vector: Vector

    @property
    def value(self) -> Self:
        return self


@query("/resolve", Resolved)
def resolve(
    space: Space,
    word: Annotated[Word, Field(description="The word.")],
    *,
    context: Annotated[
        Sequence[str],
        list_of(Annotated[str, Field(min_length=1, max_length=MAX_SENTENCE_LENGTH)], MAX_SENTENCES),
        Field(description="Sentences that use the word. They count if the model lacks it."),
    ] = (),
    unknown: Unknown = None,
) -> Resolved:
    """How a word is understood: the evidence for its vector, and what else may have been meant."""
    if context and unknown == "error":
        raise InputError("context is evidence for an estimate, which unknown=error forbids. Leave one out.")
    resolver = space.part(Resolver)
    found = resolver.resolve(word, unknown, context)
    return Resolved(
        [Input(word, found.source, found.based_on, found.confidence)],
        word,
        found.source,
        found.based_on,
        found.confidence,
        list(map(Evidence, found.based_on, found.weights)),
        [] if found.source == "exact" else resolver.suggestions(word),
        found.vector,
    )


@dataclass
class Suggestions(Answer[list[str]]):
    suggestions: list[str]


@query("/suggest", Suggestions)
def suggest(
    space: Space,
    word: Annotated[Word, Field(description="A word, or its beginning.")],
    k: K = 10,
    *,
    by: Annotated[
        Literal["prefix", "spelling", "both"],
        Field(description="Words that begin so, words spelled like it, or the first and then the second."),
    ] = "both",
) -> Suggestions:
    """Stored words that complete or correct what was typed, the likeliest first."""
    if space.items and by == "spelling":
        raise InputError("This model's keys are ids, which have no spelling. Ask by prefix.")
    words = [] if by == "spelling" else completions(space, word, k)
    if by != "prefix" and len(words) < k and not space.items:
        words = list(dict.fromkeys(words + spellings(space, word, k)))[:k]
    return Suggestions([], words)
