"""A batch: reading it, finding its models, and answering it in bounded memory."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import Annotated, Any

from pydantic import Field

from firth.errors import FirthError, InputError, LimitError, UnknownWordError
from firth.nearest.exact import QUERIES_AT_ONCE
from firth.queries.answers import Answer, to_json
from firth.queries.declaration import Query
from firth.remote.problems import to_problem
from firth.runtime import budget
from firth.runtime.settings import Settings
from firth_server.http.responses import as_json, as_npy
from firth_server.models.registry import Registry, Served
from firth_server.settings import AppSettings

MOST_BYTES = 1 << 28  # in the answer to a batch
HITS_AT_ONCE = 20_000  # more live objects than this make the garbage collector's pauses felt
MOST_UNKNOWN_MODELS = 32  # Each such name makes the server look through its folders.
Outcome = Answer[Any] | FirthError


class Target(Settings):
    """The parameters that every query takes."""

    model: Annotated[str | None, Field(description="A model's name. Needed if there is no default.")] = None
    version: Annotated[str | None, Field(description="Answer only from this version, or give 409.")] = None


class Batch:
    def __init__(self, query: Query[..., Any], body: Any, in_url: dict[str, Any], limits: AppSettings):
        if not isinstance(body, dict) or not isinstance(queries := body.pop("queries", None), list):
            raise InputError('The body must be {"queries": [{…}, …]}, with the parameters of a GET in each.')
        if len(queries) > (most := limits.max_batch):
            raise LimitError(f"That is {len(queries):,} queries, and the limit is {most:,}. Ask in parts.")
        if any(body.get(name, value) != value for name, value in in_url.items()):
            raise InputError("The URL and the body name different models or versions. Name them once.")
        self._query, self._queries, self._most_results = query, queries, limits.max_results
        self._target = Target(**in_url | body)
        self._models: dict[str | None, Served | FirthError] = {}

    async def open(self, registry: Registry) -> list[Served]:
        """Each model that the batch uses, in the one version that all its queries will see."""
        shared = self._target.model
        own = [given.get("model") for given in self._queries if isinstance(given, dict)]
        names = {shared if name is None else name for name in own if isinstance(name, str | None)}
        if len(names) > len(registry.entries) + MOST_UNKNOWN_MODELS:
            raise InputError("The batch names far more models than are served. See /models.")
        opened: dict[str, Served] = {}
        for name in names or [shared]:
            try:
                served = await registry.get(name)
                self._models[name] = served = opened.setdefault(served.name, served)
                if name == shared:
                    served.require(self._target.version)
            except FirthError as error:
                if name == shared:
                    raise
                self._models[name] = error.with_traceback(None)
        return list(opened.values())

    def answer(self, array: str, binary: bool) -> tuple[list[bytes], Counter[tuple[str, str]]]:
        """The reply's body, and how many words each model found in each way."""
        budget.foresee(5 * budget.OBJECT * len(self._queries))
        answers: list[Any] = [None] * len(self._queries)
        sources, size = [], 0
        for place, served, outcome in self._outcomes():
            budget.spend(5 * budget.OBJECT)
            comma = b"," if place else b""
            if isinstance(outcome, FirthError):
                if binary:  # An array has no room for an error, so the first one fails the batch.
                    raise _at(place, outcome)
                if served and isinstance(outcome, UnknownWordError):
                    sources.append((served.name, "unknown"))
                answers[place] = [comma + to_json({"error": to_problem(outcome)})]
            elif served:
                sources += [(served.name, asked.source) for asked in outcome.inputs]
                answers[place] = vars(outcome)[array] if binary else as_json(served, outcome, array, comma)
                size += answers[place].nbytes if binary else sum(map(len, answers[place]))
                if size > MOST_BYTES:
                    raise LimitError(f"The answer is over the limit of {MOST_BYTES:,} bytes. Ask in parts.")
        if binary:
            return as_npy(answers, stacked=True), Counter(sources)
        return [b'{"answers":[', *chain.from_iterable(answers), b"]}"], Counter(sources)

    def _outcomes(self) -> Iterator[tuple[int, Served | None, Outcome]]:
        checked: dict[str | None, dict[int, dict[str, Any]]] = {name: {} for name in self._models}
        for place, given in enumerate(self._queries):
            try:
                name, valid = self._check(given)
                checked[name][place] = valid
            except FirthError as error:
                yield place, None, error.with_traceback(None)
        results = sum(valid.get("k") or 0 for group in checked.values() for valid in group.values())
        if results > (most := self._most_results):
            raise LimitError(f"k adds up to {results:,} results, and the limit is {most:,}. Ask in parts.")
        for name, group in checked.items():
            if isinstance(served := self._models[name], Served):
                outcomes = _run_in_groups(self._query, served, list(group.values()))
                for place, outcome in zip(group, outcomes, strict=True):
                    yield place, served, outcome

    def _check(self, given: Any) -> tuple[str | None, dict[str, Any]]:
        if not isinstance(given, dict):
            raise InputError("A query must be an object that holds the parameters of a GET.")
        name = self._target.model
        if "model" in given or "version" in given:
            given = dict(given)
            own = Target(model=given.pop("model", None), version=given.pop("version", None))
            name = name if own.model is None else own.model
            if isinstance(served := self._models[name], FirthError):
                raise served
            served.require(self._target.version if own.version is None else own.version)
        return name, self._query.validate(given)


def _run_in_groups(query: Query[..., Any], served: Served, batch: list[dict[str, Any]]) -> Iterator[Outcome]:
    """Searches go in groups, to share a scan. Any other answer may be huge, so only one is alive at once."""
    k = max((valid.get("k") or 0 for valid in batch), default=0)
    step = min(QUERIES_AT_ONCE, 1 + HITS_AT_ONCE // k) if k else 1
    for start in range(0, len(batch), step):
        yield from query.run_all(served.model.space, batch[start : start + step])


def _at(place: int, error: FirthError) -> FirthError:
    if isinstance(error, UnknownWordError):
        return UnknownWordError(error.word, error.suggestions, f"queries.{place}: {error}")
    return type(error)(f"queries.{place}: {error}")
