"""A served model, with the methods, results and errors of a local one."""

import asyncio
import random
import time
from collections.abc import Generator, Iterable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, overload

import numpy as np
import orjson
from pydantic import TypeAdapter, ValidationError

from firth.errors import FirthError, InputError, UnknownWordError
from firth.io.containers import no_table
from firth.numerics.arrays import Floats
from firth.queries.answers import Answer, to_json
from firth.queries.catalog import Queries, query_named
from firth.queries.declaration import Query, Refusal
from firth.queries.description import Description
from firth.queries.lookup import Padded
from firth.queries.parameters import Key
from firth.remote import problems
from firth.remote.problems import OverloadedError, ServerError, UnavailableError
from firth.space import UnknownPolicy, check_policy
from firth.text.batching import batches
from firth.tokenization.normal_forms import well_formed

if TYPE_CHECKING:  # importing it takes longer than opening a model
    import httpx

T = TypeVar("T")
# The protocol is written once, as generators that yield a request to send or seconds to wait.
# The synchronous and the asynchronous client differ only in how they carry those out.
Exchange = Generator["httpx.Request | float", Any, T]
RETRIED = {429: OverloadedError, 502: UnavailableError, 503: UnavailableError}
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 30.0  # seconds
TEXTS_AT_ONCE, CHARACTERS_AT_ONCE = 1000, 150_000
_adapter = cache(TypeAdapter)


class _Remote(Queries):
    _http: "httpx.Client | httpx.AsyncClient"

    def __init__(
        self, http: Any, target: dict[str, str], unknown: UnknownPolicy | None, retries: int
    ) -> None:
        self._http, self._target, self._unknown, self._retries = http, target, unknown, retries

    def __repr__(self) -> str:
        return f"<firth client of {self._address}>"

    @property
    def _address(self) -> str:
        return str(self._http.base_url.copy_with(userinfo=b"")).rstrip("/")

    def _ask(
        self, query: Query[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> Exchange[Answer[Any]]:
        (outcome,) = yield from self._batch(query, [query.named(args, kwargs)])
        if isinstance(outcome, FirthError):
            raise outcome
        return outcome

    def _encode(self, texts: Iterable[str], unknown: UnknownPolicy | None) -> Exchange[Floats]:
        if unknown is not None:
            check_policy(unknown)
        if isinstance(texts, str):
            return (yield from self._encode([texts], unknown)).reshape(-1)
        query, target, parts = query_named("encode"), dict(self._target), []
        for part in batches(texts, TEXTS_AT_ONCE, CHARACTERS_AT_ONCE):
            valid = [well_formed(text) for text in part]  # JSON has no lone surrogate
            (outcome,) = yield from self._batch(query, [{"texts": valid, "unknown": unknown}], target)
            if isinstance(outcome, FirthError):
                raise outcome
            parts.append(outcome.value)
        return np.concatenate(parts) if parts else np.empty((0, (yield from self._info()).dim), np.float32)

    def _batch(
        self, query: Query[..., Any], queries: Iterable[Any], pinned: dict[str, str] | None = None
    ) -> Exchange[list[Answer[Any] | Refusal]]:
        """Requests that share one `pinned` target are all answered by the version that answered the first."""
        target = self._target if pinned is None else pinned
        queries, item_dim = list(queries), None
        if any(isinstance(given, Mapping) and query.needs_item_dim(given) for given in queries):
            described = yield from self._info()
            item_dim = described.dim if described.items else None
        checked = [self._check(query, given, item_dim) for given in queries]
        # Always a POST: a query string has no empty or nested list, and ends up in proxies' logs.
        body = to_json({**target, "queries": [valid for valid in checked if isinstance(valid, dict)]})
        reply = yield from self._fetch("POST", query.path, content=body)
        try:
            answers = iter(reply["answers"])
            if pinned is not None and "version" in reply["answers"][0]:
                pinned["version"] = reply["answers"][0]["version"]
            return [self._outcome(query, next(answers)) if isinstance(c, dict) else c for c in checked]
        except (KeyError, TypeError, StopIteration):
            raise self._not_firth() from None

    def _check(self, query: Query[..., Any], given: Any, item_dim: int | None) -> dict[str, Any] | InputError:
        try:
            given = query.bind((), given, item_dim) if isinstance(given, Mapping) else given
            valid = query.validate(given)
        except InputError as error:
            return error
        sent = {name: valid[name] for name in given}
        if self._unknown and valid.get("unknown", "absent") is None:
            sent["unknown"] = self._unknown
        return sent

    def _outcome(self, query: Query[..., Any], answer: dict[str, Any]) -> Answer[Any] | Refusal:
        if "error" not in answer:
            return self._read(query.answer, answer)
        if isinstance(error := problems.from_problem(answer["error"]), InputError | UnknownWordError):
            return error
        raise error

    def _info(self) -> Exchange[Description]:
        return self._read(Description, (yield from self._fetch("GET", "/info", params=self._target)))

    def _read(self, kind: type[T], value: Any) -> T:
        try:
            result: T = _adapter(kind).validate_python(value)  # type: ignore[arg-type]
            return result
        except ValidationError:
            raise self._not_firth() from None

    def _fetch(self, method: str, path: str, **parts: Any) -> Exchange[Any]:
        """No route changes anything, so any request may be sent again."""
        import httpx

        attempt = 0
        while True:
            pause = FIRST_PAUSE * 2**attempt
            try:
                response: httpx.Response = yield self._http.build_request(method, path, **parts)
            except httpx.TimeoutException:
                limit = self._http.timeout.read
                raise ServerError(f"{self._address} did not answer in {limit} s. Raise timeout=.") from None
            except httpx.RequestError as cause:
                error: FirthError = ServerError(f"Cannot reach {self._address}: {cause}. Is it running?")
            else:
                if response.is_success:
                    try:
                        return orjson.loads(response.content)
                    except orjson.JSONDecodeError:
                        raise self._not_firth() from None
                error = self._error(response)
                if response.status_code not in RETRIED:
                    raise error
                if (asked := response.headers.get("retry-after", "")).isdecimal():
                    pause = max(pause, int(asked))
            if (attempt := attempt + 1) > self._retries:
                raise error
            yield min(pause * random.uniform(1, 1.5), LONGEST_PAUSE)

    def _error(self, response: "httpx.Response") -> FirthError:
        try:
            return problems.from_problem(orjson.loads(response.content))
        except (ValueError, KeyError, TypeError):  # a proxy's own page
            kind = RETRIED.get(response.status_code, ServerError)
            return kind(f"{self._address} answered {response.status_code} {response.reason_phrase}.")

    def _not_firth(self) -> ServerError:
        return ServerError(f"{self._address} does not answer as firth does. Check the URL and the versions.")


class Client(_Remote):
    """Safe to share between threads. Get one from `firth.connect`."""

    _http: "httpx.Client"

    __iter__ = None  # a server does not list its words

    @property
    def dim(self) -> int:
        return self.info().dim

    @property
    def version(self) -> str:
        """Of the model that is served now. Like `dim`, `len` and `in`, it asks the server each time."""
        return self.info().version

    def __len__(self) -> int:
        return self.info().words

    def __bool__(self) -> bool:
        return True

    def __contains__(self, word: object) -> bool:
        (outcome,) = self.batch("vector", [{"word": word, "unknown": "error"}])
        return isinstance(outcome, Answer) and outcome.inputs[0].source == "exact"

    def __getitem__(self, words: Key | Iterable[Key]) -> Floats:
        """A word's vector, or a row for each of several words."""
        if isinstance(words, str) or not isinstance(words, Iterable):
            return self[[words]].reshape(-1)
        padded: Padded = self.ask("vectors", [list(no_table(words))]).value
        return padded.vectors[0, : padded.lengths[0]]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def encode(self, texts: Iterable[str], *, unknown: UnknownPolicy | None = None) -> Floats:
        """A float32 row at length 1 for each text, asked for in parts. One string gives one vector."""
        return self._run(self._encode(texts, unknown))

    def ask(self, name: str, /, *args: Any, **kwargs: Any) -> Answer[Any]:
        """The whole answer to a query."""
        return self._run(self._ask(query_named(name), args, kwargs))

    def batch(self, name: str, queries: Iterable[Mapping[str, Any]]) -> list[Answer[Any] | Refusal]:
        """An answer or an error for each set of parameters, in one request."""
        return self._run(self._batch(query_named(name), queries))

    def info(self) -> Description:
        return self._run(self._info())

    def close(self) -> None:
        self._http.close()

    def _value(self, query: Query[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> object:
        return self._run(self._ask(query, args, kwargs)).value

    def _run(self, exchange: Exchange[T]) -> T:
        try:
            step = next(exchange)
            while True:
                try:
                    result = None
                    if isinstance(step, float):
                        time.sleep(step)
                    else:
                        result = self._http.send(step)
                except Exception as error:
                    step = exchange.throw(error)
                else:
                    step = exchange.send(result)
        except StopIteration as end:
            value: T = end.value
            return value


class AsyncClient(_Remote):
    """The same methods, to be awaited. Get one from `firth.connect(url, asynchronous=True)`."""

    _http: "httpx.AsyncClient"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def encode(self, texts: Iterable[str], *, unknown: UnknownPolicy | None = None) -> Floats:
        return await self._run(self._encode(texts, unknown))

    async def ask(self, name: str, /, *args: Any, **kwargs: Any) -> Answer[Any]:
        return await self._run(self._ask(query_named(name), args, kwargs))

    async def batch(self, name: str, queries: Iterable[Mapping[str, Any]]) -> list[Answer[Any] | Refusal]:
        return await self._run(self._batch(query_named(name), queries))

    async def info(self) -> Description:
        return await self._run(self._info())

    async def close(self) -> None:
        await self._http.aclose()

    async def _value(self, query: Query[..., Any], args: Sequence[Any], kwargs: Mapping[str, Any]) -> object:
        return (await self._run(self._ask(query, args, kwargs))).value

    async def _run(self, exchange: Exchange[T]) -> T:
        try:
            step = next(exchange)
            while True:
                try:
                    result = await (asyncio.sleep(step) if isinstance(step, float) else self._http.send(step))
                except Exception as error:
                    step = exchange.throw(error)
                else:
                    step = exchange.send(result)
        except StopIteration as end:
            value: T = end.value
            return value


@overload
def connect(
    url: str,
    *,
    model: str | None = ...,
    version: str | None = ...,
    api_key: str | None = ...,
    unknown: UnknownPolicy | None = ...,
    timeout: float = ...,
    retries: int = ...,
    asynchronous: Literal[False] = ...,
) -> Client: ...
@overload
def connect(
    url: str,
    *,
    model: str | None = ...,
    version: str | None = ...,
    api_key: str | None = ...,
    unknown: UnknownPolicy | None = ...,
    timeout: float = ...,
    retries: int = ...,
    asynchronous: Literal[True],
) -> AsyncClient: ...
def connect(
    url: str,
    *,
    model: str | None = None,
    version: str | None = None,
    api_key: str | None = None,
    unknown: UnknownPolicy | None = None,
    timeout: float = 60.0,
    retries: int = 4,
    asynchronous: bool = False,
) -> Client | AsyncClient:
    """A client of `firth serve`. Nothing is sent until the first query.

    With `version`, any other version of the model raises `VersionError`. A request that meets 429, 502, 503
    or a broken connection is sent again up to `retries` times; one that takes `timeout` seconds is not.
    """
    import httpx

    if unknown is not None:
        check_policy(unknown)
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host or address.query:
        raise InputError("The URL must be like http://localhost:8000, with no query string.")
    headers = {"content-type": "application/json"}
    if api_key is not None:
        if not ((key := api_key.strip()) and key.isascii() and key.isprintable()):
            raise InputError("api_key is empty, or holds a character that no key has. Check how it was read.")
        headers["authorization"] = f"Bearer {key}"
    target = {name: value for name, value in (("model", model), ("version", version)) if value is not None}
    kind, transport = (AsyncClient, httpx.AsyncClient) if asynchronous else (Client, httpx.Client)
    return kind(transport(base_url=address, headers=headers, timeout=timeout), target, unknown, retries)
