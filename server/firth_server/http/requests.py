"""Reading a request's path, parameters and body from plain ASGI."""

import asyncio
from collections.abc import AsyncIterator, Container
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import unquote_to_bytes

import orjson
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope

from firth.errors import InputError, quoted
from firth.io.records import without_half_pairs
from firth.remote.problems import BodyTooLargeError
from firth_server.runtime.executor import PARSED, Executor

STALL = 30.0  # seconds for which a caller may make no progress in sending or reading
PROGRESS = 1 << 14  # bytes of a body that count as progress
MODEL, REQUEST_ID = "firth.model", "firth.request_id"  # keys in the scope, for the log


def route_path(scope: Scope) -> str:
    """The path without the prefix under which the application is served."""
    path: str = scope["path"]
    root = scope.get("root_path")
    return path[len(root) :] if root and path.startswith(f"{root}/") else path


def header(scope: Scope, name: bytes) -> bytes:
    for key, value in scope["headers"]:
        if key == name:
            return bytes(value)
    return b""


def parameters(scope: Scope, lists: Container[str] = ()) -> dict[str, Any]:
    """The query string. A list is given by repeating its name."""
    given: dict[str, Any] = {}
    for pair in scope["query_string"].replace(b"+", b" ").split(b"&"):
        if pair:
            left, _, right = pair.partition(b"=")
            if b"%" in pair:
                left, right = unquote_to_bytes(left), unquote_to_bytes(right)
            try:
                name, value = left.decode(), right.decode()
            except UnicodeDecodeError:
                raise InputError("The query string is not UTF-8. Percent-encode UTF-8 bytes.") from None
            if name in lists:
                given.setdefault(name, []).append(value)
            elif name in given:
                raise InputError(f"{quoted(name)} is given twice. Give it once, or POST a batch.")
            else:
                given[name] = value
    return given


def declared_size(scope: Scope) -> int:
    return int(header(scope, b"content-length") or 0)


@asynccontextmanager
async def read_body(scope: Scope, receive: Receive, most: int, executor: Executor) -> AsyncIterator[Any]:
    """The body, which counts as held memory until the block ends."""
    body, declared = bytearray(), declared_size(scope)
    try:
        try:
            async with asyncio.timeout(STALL) as timeout:
                more = declared <= most
                while more and len(body) <= most:
                    if (message := await receive())["type"] == "http.disconnect":
                        raise ClientDisconnect
                    body += (piece := message.get("body", b""))
                    executor.held += PARSED * len(piece)
                    if (more := message.get("more_body", False)) and len(body) % PROGRESS < len(piece):
                        executor.check_memory()
                        timeout.reschedule(asyncio.get_running_loop().time() + STALL)
        except TimeoutError:
            raise HTTPException(408, "The body stopped arriving. Retry.", {"Connection": "close"}) from None
        if max(len(body), declared) > most:
            raise BodyTooLargeError(f"The body is over the limit of {most:,} bytes. Ask in parts.")
        yield body
    finally:
        executor.held -= PARSED * len(body)


def parse_json(body: bytes | bytearray) -> Any:
    """Content-Type is ignored, since `curl -d` calls JSON a form. A thread is no help: this keeps the GIL."""
    body = body.removeprefix(b"\xef\xbb\xbf")
    try:
        try:
            return orjson.loads(body)
        except orjson.JSONDecodeError:  # One text that was cut within an emoji must not fail the others.
            return orjson.loads(without_half_pairs(body.decode()))
    except ValueError as error:
        raise InputError(f"The body is not JSON in UTF-8: {error}.") from None
