"""The queries that fetch vectors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple

import numpy as np
from pydantic import BeforeValidator, Field

from firth.errors import LimitError, UnknownWordError
from firth.numerics.arrays import Floats, Ints
from firth.queries.answers import Answer, Input, Vector, array_of
from firth.queries.declaration import query
from firth.queries.parameters import MAX_ANSWER_VALUES, MAX_WORDS, Unknown, Word, list_of
from firth.queries.terms import QueryTerms
from firth.runtime import budget
from firth.space import Space


@dataclass
class WordVector(Answer[Floats]):
    vector: Vector


@query("/vector", WordVector)
def vector(
    space: Space, word: Annotated[Word, Field(description="The word.")], *, unknown: Unknown = None
) -> WordVector:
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
    if (size := shape[0] * shape[1] * shape[2]) > MAX_ANSWER_VALUES:
        raise LimitError(f"That is {size:,} values, and the limit is {MAX_ANSWER_VALUES:,}. Ask in parts.")
    budget.spend(100 * size)
    asked, padded = QueryTerms(space, unknown), np.zeros(shape, np.float32)
    known: dict[str, Floats | float] = {}
    for row, tokens in zip(padded, sequences, strict=True):
        for place, token in enumerate(tokens, shape[1] - len(tokens) if pad == "left" else 0):
            if token not in known:
                try:
                    known[token] = asked.resolve(token).vector
                except UnknownWordError:
                    if missing == "error":
                        raise
                    known[token] = 0.0
                    asked.inputs.append(Input(token, "missing", [], 0.0))
            row[place] = known[token]
    return TokenVectors(asked.inputs, padded, [len(tokens) for tokens in sequences])
