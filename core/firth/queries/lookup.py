"""The queries that look words up: their vectors, how each is understood, and what else may be meant."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, Field

from firth.errors import InputError
from firth.numerics.arrays import Floats, Ints
from firth.oov.forms import Alphabetical
from firth.oov.resolver import Resolver
from firth.queries.answers import Answer, Input, Vector, array_of
from firth.queries.declaration import query
from firth.queries.parameters import (
    MAX_WORDS,
    K,
    TheWord,
    Unknown,
    Word,
    check_size,
    list_of,
)
from firth.queries.terms import QueryTerms
from firth.runtime import budget
from firth.space import Space

MAX_SENTENCES, MAX_SENTENCE_LENGTH = 100, 5000


@dataclass
class WordVector(Answer[Floats]):
    vector: Vector


@query("/vector", WordVector)
def vector(space: Space, word: TheWord, *, unknown: Unknown = None) -> WordVector:
    """A word's vector, at its original length."""
    asked = QueryTerms(space, unknown)
    return WordVector(asked.inputs, asked.resolve(word).vector)


class Padded(NamedTuple):
    vectors: Floats  # sequences × tokens × dimensions
    lengths: Ints


@dataclass
class TokenVectors(Answer[Padded]):
    vectors: Annotated[Floats, array_of(list[list[list[float]]])]
    lengths: list[int]

    @property
    def value(self) -> Padded:
        return Padded(self.vectors, np.array(self.lengths))


def _split(tokens: Any) -> Any:
    return tokens.split() if isinstance(tokens, str) else tokens


Tokens = Annotated[
    list[Word], Field(max_length=MAX_WORDS), BeforeValidator(_split, json_schema_input_type=list[Word] | str)
]


@query("/vectors", TokenVectors)
def vectors(
    space: Space,
    sequences: Annotated[
        Sequence[Sequence[str]],
        list_of(Tokens, MAX_WORDS, least=1),
        Field(description="Lists of tokens. A string is split at white space."),
    ],
    *,
    length: Annotated[
        int | None, Field(ge=1, le=MAX_WORDS, description="Pad or cut to this length, not the longest.")
    ] = None,
    pad: Annotated[Literal["right", "left"], Field(description="Where the zeros go.")] = "right",
    missing: Annotated[
        Literal["error", "zeros"], Field(description="What a token gives that cannot be resolved.")
    ] = "error",
    unknown: Unknown = None,
) -> TokenVectors:
    """Vectors for a batch of token lists, padded with zeros, as a neural network takes them."""
    sequences = [tokens[:length] for tokens in sequences]
    shape = len(sequences), length or max(1, *map(len, sequences)), space.vectors.dim
    check_size(size := math.prod(shape))
    budget.spend(budget.ELEMENT * size)
    inputs: dict[str, Input] = {}

    def resolve(token: str) -> Floats | float:
        budget.spend(2 * budget.OBJECT)
        resolver = space.part(Resolver)
        found = (resolver.resolve if missing == "error" else resolver.attempt)(token, unknown)
        inputs[token] = Input.of(found) if found else Input(token, "missing", [], 0.0)
        return found.vector if found else 0.0

    lengths, columns = np.array([[len(tokens)] for tokens in sequences]), np.arange(shape[1])
    distinct, table, places = distinct_vectors(space, itertools.chain(*sequences), resolve)
    padded = np.full(shape[:2], -1)
    padded[(columns if pad == "right" else columns[::-1]) < lengths] = places
    read = [inputs.get(token) or Input(token, "exact", []) for token in distinct]
    return TokenVectors(read, table.take(padded, axis=0), lengths.ravel().tolist())


def distinct_vectors(
    space: Space, tokens: Iterable[str], resolve: Callable[[str], Floats | float]
) -> tuple[list[str], Floats, list[int]]:
    """The distinct tokens, their vectors followed by a row of zeros, and each token's place among them.

    The stored words are fetched together, and `resolve` gives the others.
    """
    numbers: dict[str, int] = {}
    places, distinct = [numbers.setdefault(token, len(numbers)) for token in tokens], list(numbers)
    budget.spend(budget.OBJECT * len(distinct))
    rows = np.array([*map(space.words.find, distinct), -1])
    table = space.vectors[rows]
    table[-1] = 0
    for place in np.flatnonzero(rows[:-1] < 0).tolist():
        table[place] = resolve(distinct[place])
    return distinct, table, places


@dataclass
class Evidence:
    word: str
    weight: float


@dataclass
class Resolved(Answer["Resolved"]):
    word: str
    source: str
    based_on: list[str]
    confidence: float  # For an estimate, the probability that it is related to the word.
    evidence: list[Evidence]  # `based_on`, with weights that sum to 1
    suggestions: list[str]  # stored words of like spelling; none for a word that is in the model
    vector: Vector

    @property
    def value(self) -> Self:
        return self


@query("/resolve", Resolved)
def resolve(
    space: Space,
    word: TheWord,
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
    evidence = list(map(Evidence, found.based_on, found.weights))
    others = [] if found.source == "exact" else resolver.suggestions(word)
    read = Input.of(found)
    return Resolved([read], **vars(read), evidence=evidence, suggestions=others, vector=found.vector)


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
    words = [] if by == "spelling" else space.part(Alphabetical).completions(word, k)
    if by != "prefix" and len(words) < k and not space.items:
        words = list(dict.fromkeys(words + space.part(Resolver).suggestions(word, k)))[:k]
    return Suggestions([], words)
