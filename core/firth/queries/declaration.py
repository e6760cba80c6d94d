"""A query is one typed function. Its method, routes, command and client call all follow from it."""

import inspect
from collections.abc import Callable, Coroutine, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from types import MethodType
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, TypeVar, get_type_hints, overload

from pydantic import BaseModel, ValidationError

from firth.errors import InputError, UnknownWordError
from firth.nearest.request import Hit, Search
from firth.nearest.searcher import Searcher
from firth.queries.answers import Answer
from firth.runtime.settings import documented, explain, parameters_model
from firth.space import Space

P = ParamSpec("P")
V = TypeVar("V")
V_co = TypeVar("V_co", covariant=True)
Refusal = InputError | UnknownWordError  # what can go wrong with one query of a batch
# Writes out the shorthands in a Python caller's arguments. It also gets the dimensions of a model of ids.
Prepare = Callable[[Mapping[str, Any], int | None], Mapping[str, Any]]


@dataclass(slots=True)
class PendingSearch(Generic[V_co]):
    """An answer that waits for a search, so that a batch can run all its searches together."""

    search: Search
    finish: Callable[[list[Hit]], Answer[V_co]]


class Asker(Protocol):
    """A model, local or remote."""

    def _value(self, query: "Query[..., Any]", given: dict[str, Any]) -> object: ...


class AsyncAsker(Protocol):
    async def _value(self, query: "Query[..., Any]", given: dict[str, Any]) -> object: ...


@dataclass(eq=False)
class Query(Generic[P, V]):
    """As a class attribute it is a method, which returns the answer's plain `value`."""

    path: str
    answer: type[Answer[V]]
    function: Callable[Concatenate[Space, P], Answer[V] | PendingSearch[V]]
    prepare: Prepare | None

    def __post_init__(self) -> None:
        self.name: str = self.function.__name__
        self.__doc__ = self.description = inspect.getdoc(self.function) or ""
        self.signature = list(inspect.signature(self.function).parameters.values())[1:]
        self._positional = [p.name for p in self.signature if p.kind is p.POSITIONAL_OR_KEYWORD]

    @cached_property
    def parameters(self) -> type[BaseModel]:
        return parameters_model(f"{self.name.title().replace('_', '')}Query", self.function, self.signature)

    def named(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        """A Python call's arguments, by name."""
        given = dict(zip(self._positional, args, strict=False))
        given.update(kwargs)
        if len(given) != len(args) + len(kwargs):
            raise TypeError(f"{self.name}() takes {', '.join(self._positional)} by position, each once")
        return given

    def check(self, given: Any, item_dim: int | None) -> dict[str, Any]:
        """`validate`, for a Python caller. `item_dim` is the model's dimensions, if it holds items."""
        if self.prepare and isinstance(given, Mapping):
            given = self.prepare(given, item_dim)
        return self.validate(given)

    def check_all(self, batch: Iterable[Any], item_dim: int | None) -> list[dict[str, Any] | Refusal]:
        return [_or_refusal(self.check, given, item_dim) for given in batch]

    def validate(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Every parameter, checked and with its default."""
        try:
            valid: BaseModel = self.parameters.__pydantic_validator__.validate_python(given)
            return valid.__dict__
        except ValidationError as error:
            raise explain(error) from None

    def run(self, space: Space, valid: Mapping[str, Any]) -> Answer[V]:
        outcome = self._start(space, valid)
        if isinstance(outcome, PendingSearch):
            return outcome.finish(space.part(Searcher).find(outcome.search))
        return outcome

    def run_all(self, space: Space, batch: Sequence[dict[str, Any] | Refusal]) -> list[Answer[V] | Refusal]:
        """An answer or an error for each set of valid parameters. An error in `batch` keeps its place."""
        outcomes = [_or_refusal(self._start, space, v) if isinstance(v, dict) else v for v in batch]
        searches = [outcome.search for outcome in outcomes if isinstance(outcome, PendingSearch)]
        found = iter(space.part(Searcher).find_all(searches) if searches else ())
        return [o.finish(next(found)) if isinstance(o, PendingSearch) else o for o in outcomes]

    def _start(self, space: Space, valid: Mapping[str, Any]) -> Answer[V] | PendingSearch[V]:
        function: Callable[..., Answer[V] | PendingSearch[V]] = self.function
        space.file.check_unchanged()
        return function(space, **valid)

    @cached_property
    def _method(self) -> Callable[..., Any]:
        """The query as a function with its own name, signature and docstring, for `help` and editors."""

        def method(asker: Asker, /, *args: Any, **kwargs: Any) -> object:
            return asker._value(self, self.named(args, kwargs))

        hints = get_type_hints(self.function)
        own = [p.replace(annotation=hints[p.name]) for p in self.signature]
        signature = inspect.Signature([inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY), *own])
        vars(method)["__signature__"] = signature
        method.__name__ = method.__qualname__ = self.name
        method.__doc__ = documented(self.description, self.parameters.model_fields)
        return method

    @overload
    def __get__(self, asker: None, owner: type) -> Callable[..., V]: ...
    @overload
    def __get__(self, asker: AsyncAsker, owner: type) -> Callable[P, Coroutine[Any, Any, V]]: ...
    @overload
    def __get__(self, asker: Asker, owner: type) -> Callable[P, V]: ...
    def __get__(self, asker: Any, owner: type) -> Any:
        return self._method if asker is None else MethodType(self._method, asker)


def _or_refusal(function: Callable[..., V], *args: Any) -> V | Refusal:
    try:
        return function(*args)
    except (InputError, UnknownWordError) as error:
        return error.with_traceback(None)


def query(
    path: str, answer: type[Answer[V]], prepare: Prepare | None = None
) -> Callable[[Callable[Concatenate[Space, P], Answer[V] | PendingSearch[V]]], Query[P, V]]:
    """Declare a query. The first line of the function's docstring is its summary everywhere."""
    return lambda function: Query(path, answer, function, prepare)
