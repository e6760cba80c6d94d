"""A served model, with the methods, results and errors of a local one."""

import asyncio
import random
import time
from collections.abc import Coroutine, Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, Literal, Self, TypedDict, TypeVar, Unpack, cast, overload

import numpy as np
import orjson
from pydantic import TypeAdapter, ValidationError

from firth.errors import FirthError, InputError, UnknownWordError
from firth.io.containers import batches, no_table
from firth.numerics.arrays import Floats
from firth.queries.answers import Answer, to_json
from firth.queries.catalog import Queries, query_named
from firth.queries.declaration import Query, Refusal
from firth.queries.description import Description
from firth.queries.lookup import Padded
from firth.queries.parameters import Key, are_whole_numbers
from firth.remote import problems
from firth.remote.problems import OverloadedError, ServerError, UnavailableError
from firth.space import UnknownPolicy, check_policy

if TYPE_CHECKING:  # Importing it takes longer than opening a model.
    import httpx

T = TypeVar("T")
RETRIED = {429: OverloadedError, 502: UnavailableError, 503: UnavailableError}
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 30.0  # seconds
TEXTS_AT_ONCE, CHARACTERS_AT_ONCE = 1000, 150_000
_adapter = cache(TypeAdapter)


class AsyncClient(Queries):
    """A client whose methods are awaited. Get one from `firth.connect(url, asynchronous=True)`."""

    def __init__(
        self, http: Any, target: dict[str, str], unknown: UnknownPolicy | None, retries: int
    ) -> None:
        self._http, self._target, self._unknown, self._retries = http, target, unknown, retries
        self._address = str(http.base_url.copy_with(userinfo=b"")).rstrip("/")

    def __repr__(self) -> str:
        return f"<firth client of {self._address}>"

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def encode(self, texts: Iterable[str], *, unknown: UnknownPolicy | None = None) -> Floats:
        """A float32 row at length 1 for each text, asked for in parts. One string gives one vector."""
        if unknown is not None:
            check_policy(unknown)
        if isinstance(texts, str):
            return (await self.encode([texts], unknown=unknown)).reshape(-1)
        query, target, parts = query_named("encode"), dict(self._target), []
        for part in batches(texts, TEXTS_AT_ONCE, CHARACTERS_AT_ONCE):
            parts.append((await self._answer(query, {"texts": part, "unknown": unknown}, target)).value)
        return np.concatenate(parts) if parts else np.empty((0, (await self.info()).dim), np.float32)

    async def ask(self, name: str, /, *args: Any, **kwargs: Any) -> Answer[Any]:
        """The whole answer to a query."""
        query = query_named(name)
        return await self._answer(query, query.named(args, kwargs))

    async def batch(self, name: str, queries: Iterable[Mapping[str, Any]]) -> list[Answer[Any] | Refusal]:
        """An answer or an error for each set of parameters, in one request."""
        return await self._batch(query_named(name), list(queries), None)

    async def info(self) -> Description:
        return self._read(Description, await self._fetch("GET", "/info", params=self._target))

    async def close(self) -> None:
        await self._http.aclose()

    async def _value(self, query: Query[..., Any], given: dict[str, Any]) -> object:
        return (await self._answer(query, given)).value

    async def _answer(
        self, query: Query[..., Any], given: dict[str, Any], pinned: dict[str, str] | None = None
    ) -> Answer[Any]:
        (outcome,) = await self._batch(query, [given], pinned)
        if isinstance(outcome, FirthError):
            raise outcome
        return outcome

    async def _batch(
        self, query: Query[..., Any], queries: list[Any], pinned: dict[str, str] | None
    ) -> list[Answer[Any] | Refusal]:
        """Requests that share one `pinned` target are all answered by the version that answered the first."""
        item_dim = None
        if query.prepare and any(
            isinstance(q, Mapping) and are_whole_numbers(q.get("word")) for q in queries
        ):
            described = await self.info()
            item_dim = described.dim if described.items else None
        checked = query.check_all(queries, item_dim)
        sent = [self._sent(query, q, c) for q, c in zip(queries, checked, strict=True) if isinstance(c, dict)]
        # Always a POST: a query string has no empty or nested list, and ends up in proxies' logs.
        body = to_json({**(pinned or self._target), "queries": sent})
        reply = await self._fetch("POST", query.path, content=body)
        try:
            answers = iter(reply["answers"])
            if pinned is not None and "version" in reply["answers"][0]:
                pinned["version"] = reply["answers"][0]["version"]
            return [self._outcome(query, next(answers)) if isinstance(c, dict) else c for c in checked]
        except (KeyError, TypeError, StopIteration):
            raise self._not_firth() from None

    def _sent(self, query: Query[..., Any], given: Mapping[str, Any], valid: dict[str, Any]) -> Any:
        """Defaults are left to the server, since an older one may lack the parameter."""
        sent = {
            p.name: valid[p.name] for p in query.signature if p.name in given or valid[p.name] != p.default
        }
        if self._unknown and valid.get("unknown", "absent") is None:
            sent["unknown"] = self._unknown
        return sent

    def _outcome(self, query: Query[..., Any], answer: dict[str, Any]) -> Answer[Any] | Refusal:
        if "error" not in answer:
            return self._read(query.answer, answer)
        if isinstance(error := problems.from_problem(answer["error"]), InputError | UnknownWordError):
            return error
        raise error

    def _read(self, kind: type[T], value: Any) -> T:
        try:
            result: T = _adapter(kind).validate_python(value)  # type: ignore[arg-type]
            return result
        except ValidationError:
            raise self._not_firth() from None

    async def _fetch(self, method: str, path: str, **parts: Any) -> Any:
        """No route changes anything, so any request may be sent again."""
        import httpx

        pause = 0.0
        for attempt in range(1 + max(0, self._retries)):
            if pause:
                await self._sleep(min(pause * random.uniform(1, 1.5), LONGEST_PAUSE))
            pause = FIRST_PAUSE * 2**attempt
            try:
                response = await self._send(self._http.build_request(method, path, **parts))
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
        raise error

    async def _send(self, request: "httpx.Request") -> Any:
        return await self._http.send(request)

    async def _sleep(self, seconds: float) -> None:
        await asyncio.sleep(seconds)

    def _error(self, response: "httpx.Response") -> FirthError:
        try:
            return problems.from_problem(orjson.loads(response.content))
        except (ValueError, KeyError, TypeError):  # This is a proxy's own page.
            kind = RETRIED.get(response.status_code, ServerError)
            return kind(f"{self._address} answered {response.status_code} {response.reason_phrase}.")

    def _not_firth(self) -> ServerError:
        return ServerError(f"{self._address} does not answer as firth does. Check the URL and the versions.")


class _BlockingClient(AsyncClient):
    """Its coroutines block where they would wait, so `_run` takes them to their end with no event loop."""

    async def _send(self, request: "httpx.Request") -> Any:
        return self._http.send(request)

    async def _sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def _run(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        while True:
            coroutine.send(None)
    except StopIteration as end:
        return cast(T, end.value)


class Client(Queries):
    """Safe to share between threads. Get one from `firth.connect`."""

    __iter__ = None  # A server does not list its words.

    def __init__(self, client: _BlockingClient) -> None:
        self._client = client

    def __repr__(self) -> str:
        return repr(self._client)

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
        return _run(self._client.encode(texts, unknown=unknown))

    def ask(self, name: str, /, *args: Any, **kwargs: Any) -> Answer[Any]:
        """The whole answer to a query."""
        return _run(self._client.ask(name, *args, **kwargs))

    def batch(self, name: str, queries: Iterable[Mapping[str, Any]]) -> list[Answer[Any] | Refusal]:
        """An answer or an error for each set of parameters, in one request."""
        return _run(self._client.batch(name, queries))

    def info(self) -> Description:
        return _run(self._client.info())

    def close(self) -> None:
        self._client._http.close()

    def _value(self, query: Query[..., Any], given: dict[str, Any]) -> object:
        return _run(self._client._value(query, given))


class _Options(TypedDict, total=False):
    model: str | None
    version: str | None
    api_key: str | None
    unknown: UnknownPolicy | None
    timeout: float
    retries: int


@overload
def connect(url: str, *, asynchronous: Literal[False] = ..., **options: Unpack[_Options]) -> Client: ...
@overload
def connect(url: str, *, asynchronous: Literal[True], **options: Unpack[_Options]) -> AsyncClient: ...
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
    transport = httpx.AsyncClient if asynchronous else httpx.Client
    parts = transport(base_url=address, headers=headers, timeout=timeout), target, unknown, retries
    return AsyncClient(*parts) if asynchronous else Client(_BlockingClient(*parts))
