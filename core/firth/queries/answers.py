"""The answers that queries share, and their JSON form."""

from collections.abc import Iterable
from dataclasses import dataclass, field, make_dataclass
from typing import Annotated, Any, Generic, TypeVar

import numpy as np
import orjson
from pydantic import AfterValidator, GetPydanticSchema

from firth.nearest.request import Hit
from firth.numerics.arrays import Floats
from firth.oov.resolution import Resolution
from firth.queries.parameters import checked_as
from firth.text.estimates import Estimate

V_co = TypeVar("V_co", covariant=True)


def array_of(nested_list: Any) -> GetPydanticSchema:
    """A float32 array in Python, nested lists of numbers in JSON."""
    return checked_as(Annotated[nested_list, AfterValidator(lambda values: np.array(values, np.float32))])


def object_of(kind: type[tuple[Any, ...]], name: str) -> GetPydanticSchema:
    """A named tuple in Python, and in JSON an object whose schema has this name."""
    fields = make_dataclass(name, kind.__annotations__.items())
    return checked_as(Annotated[fields, AfterValidator(lambda given: kind(**vars(given)))])


Scored = Annotated[Hit, object_of(Hit, "ScoredWord")]
Vector = Annotated[Floats, array_of(list[float])]
Table = Annotated[Floats, array_of(list[list[float]])]


@dataclass
class Input:
    """How a word that was asked was understood."""

    word: str
    source: str
    based_on: list[str]
    # The probability that an estimate is related to the word. Texts' quick estimates have none.
    confidence: float | None = 1.0

    @classmethod
    def of(cls, found: Resolution | Estimate) -> "Input":
        return cls(found.word, found.source, list(found.based_on), found.confidence)


@dataclass
class Answer(Generic[V_co]):
    inputs: list[Input]

    @property
    def value(self) -> V_co:
        """What the Python method returns: the field after `inputs`, unless an answer says otherwise."""
        value: V_co = getattr(self, self.__match_args__[1])  # type: ignore[misc]
        return value


class Results(list[Hit]):
    """(word, score) pairs, best first, that also say how the question was understood."""

    def __init__(
        self, hits: Iterable[Hit], inputs: list[Input], missing: list[str], missing_count: int = 0
    ) -> None:
        super().__init__(hits)
        self.inputs, self.missing, self.missing_count = inputs, missing, missing_count


@dataclass
class Ranking(Answer[Results]):
    results: list[Scored]
    metric: str = "cosine"
    missing: list[str] = field(default_factory=list)  # members that the model lacks; of a named set, ten
    missing_count: int = 0  # how many members the model lacks

    @property
    def value(self) -> Results:
        return Results(self.results, self.inputs, self.missing, self.missing_count)


def to_json(value: object, *, indent: bool = False) -> bytes:
    """Answers, and anything that holds them."""
    options = orjson.OPT_SERIALIZE_NUMPY | (orjson.OPT_INDENT_2 if indent else 0)
    return orjson.dumps(value, _plain, options)


def _plain(value: Any) -> Any:
    if isinstance(value, Hit):
        return {"word": value[0], "score": value[1]}
    if isinstance(value, np.ndarray):  # orjson takes only contiguous arrays.
        return value.tolist()
    return value._asdict()
