"""The parameter types that queries share, with their limits."""

from collections.abc import Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, GetPydanticSchema

from firth.errors import LimitError
from firth.io.containers import no_table
from firth.numerics.arrays import Array
from firth.space import UnknownPolicy

MAX_WORD_LENGTH = 2000
MAX_K = 1000
MAX_WORDS = 10_000  # in a list whose words are each resolved
MAX_MEMBERS = 1_000_000  # in a list whose words are only looked up
MAX_DIM = 65_536
MAX_ANSWER_VALUES = 20_000_000  # numbers in one answer


def checked_as(kind: Any) -> GetPydanticSchema:
    """For a parameter whose Python type is wider than what travels: any sequence, say, for a JSON list."""
    return GetPydanticSchema(lambda _, handler: handler.generate_schema(kind))


def _listed(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype.kind == "f":
        return value.tolist()  # Python's floats are checked five times as fast as numpy's.
    return [value] if isinstance(value, str | int | np.integer) else no_table(value)


def as_word(key: Any) -> Any:
    """An integer id is stored as its digits. Anything else stays as it is."""
    whole = type(key) is not str and isinstance(key, int | np.integer) and not isinstance(key, bool)
    return str(key) if whole else key


def are_whole_numbers(values: Any) -> bool:
    """Whether this is a list that a model of items reads as ids, and any other model as a vector."""
    is_list = isinstance(values, list | tuple) or getattr(values, "ndim", 0) == 1
    return is_list and all(isinstance(value, int | np.integer) for value in values)


def check_size(values: int, advice: str = "Ask in parts.") -> None:
    if values > MAX_ANSWER_VALUES:
        raise LimitError(f"That is {values:,} values, and the limit is {MAX_ANSWER_VALUES:,}. {advice}")


def list_of(item: Any, most: int, least: int = 0) -> GetPydanticSchema:
    """A bounded list. One string stands for a list of one, not for its letters."""
    return checked_as(
        Annotated[
            list[item], Field(min_length=least, max_length=most, fail_fast=True), BeforeValidator(_listed)
        ]
    )


Key = str | int | np.integer[Any]  # a word, or an id, as a Python caller gives it
_Text = Annotated[str, Field(min_length=1, max_length=MAX_WORD_LENGTH)]
Word = Annotated[_Text, BeforeValidator(as_word, json_schema_input_type=_Text | int)]
TheWord = Annotated[Word, Field(description="The word.")]
WordList = Annotated[Sequence[str], list_of(Word, MAX_WORDS)]
SomeWords = Annotated[Sequence[str], list_of(Word, MAX_WORDS, least=1)]
Members = Annotated[Sequence[str], list_of(Word, MAX_MEMBERS)]
Numbers = Annotated[Sequence[float] | Array, list_of(Annotated[float, Field(ge=-1e30, le=1e30)], MAX_DIM)]
K = Annotated[int, Field(ge=1, le=MAX_K, description="How many results.")]
MinScore = Annotated[float | None, Field(description="Leave out results that score less.")]
Exact = Annotated[bool, Field(description="Scan every vector instead of using the index.")]
Unknown = Annotated[
    UnknownPolicy | None,
    Field(
        description="What to do with a word that is out of vocabulary. estimate, the default, refuses a weak "
        "estimate. guess always gives the best one. error never estimates."
    ),
]
Within = Annotated[Members | None, Field(description="Search only these words. The answer is exact.")]
WithinSet = Annotated[
    Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$")] | None,
    Field(description="Search only the words in MODEL.sets/NAME.txt, one a line."),
]
