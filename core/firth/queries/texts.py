"""The queries about texts."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from firth.arrays import Floats, unit
from firth.errors import UnknownWordError, quoted
from firth.queries.answers import Answer, Vector
from firth.queries.declaration import query
from firth.queries.parameters import Unknown
from firth.space import Space
from firth.text.tokenizer import model_tokenizer
from firth.unknown.resolver import Resolver

MAX_TEXT_LENGTH = 100_000  # characters
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH)]


@dataclass
class TextVector(Answer[Floats]):
    vector: Vector
    tokens: int
    coverage: float
    unknown_tokens: list[str]

    @property
    def value(self) -> Floats:
        return self.vector


@query("/text/vector", TextVector)
def text_vector(
    space: Space, text: Annotated[Text, Field(description="The text.")], *, unknown: Unknown = None
) -> TextVector:
    """A text's vector, at length 1."""
    tokens = space.part(model_tokenizer)(text)
    rows = np.array([space.part(Resolver).find(token) for token in tokens], np.intp)
    if not (known := rows[rows >= 0]).size:
        raise UnknownWordError(text, message=f"The model has no word of {quoted(text)}.")
    weights = 1e-3 / (1e-3 + space.frequency.shares(known))
    lacking = [token for token, row in zip(tokens, rows, strict=True) if row < 0]
    return TextVector([], unit(weights @ space.vectors[known]), len(rows), len(known) / len(rows), lacking)


class TextQueries:
    text_vector = text_vector
