"""Answers as JSON or as `.npy`, in pieces small enough that none holds the GIL for long."""

import asyncio
import io
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, get_type_hints

import numpy as np
from starlette.types import Send

from firth.errors import InputError
from firth.numerics.arrays import Array, Floats, blocks
from firth.queries.answers import Answer, to_json
from firth.queries.declaration import Query
from firth.runtime import budget
from firth_server.http.requests import STALL
from firth_server.models.registry import Served
from firth_server.runtime.executor import Executor

Headers = list[tuple[bytes, bytes]]
JSON, NPY = b"application/json", b"application/x-npy"
AT_ONCE = 1 << 12  # So many numbers are one piece of JSON.
CHUNK = 1 << 18  # So many bytes are handed to the socket at a time.


async def reply(send: Send, pieces: Sequence[bytes], headers: Headers, executor: Executor) -> None:
    """Send an answer. A large one goes out in chunks, and counts as held memory until it has gone."""
    headers = [*headers, (b"content-length", b"%d" % (size := sum(map(len, pieces))))]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    if size <= CHUNK:
        return await send({"type": "http.response.body", "body": b"".join(pieces)})
    executor.held += size
    try:
        with suppress(TimeoutError):  # The server closes a connection whose reply is left incomplete.
            chunk = bytearray()
            for piece in pieces:
                chunk += piece
                if len(chunk) >= CHUNK:
                    async with asyncio.timeout(STALL):
                        await send({"type": "http.response.body", "body": bytes(chunk), "more_body": True})
                    chunk.clear()
                    await asyncio.sleep(0)  # Other requests get their turn.
            await send({"type": "http.response.body", "body": bytes(chunk)})
    finally:
        executor.held -= size


def array_field(query: Query[..., Any]) -> str:
    """The name of the array in the query's answer. Empty unless it has exactly one."""
    names = [name for name, kind in get_type_hints(query.answer).items() if kind == Floats]
    return names[0] if len(names) == 1 else ""


def wants_npy(accept: bytes) -> bool:
    if NPY not in (accept := accept.lower()):
        return False
    weights = {}
    for choice in accept.replace(b" ", b"").split(b","):
        weight = choice.partition(b";q=")[2]
        weights[choice.partition(b";")[0]] = float(weight) if weight.replace(b".", b"", 1).isdigit() else 1.0
    return 0 < weights.get(NPY, 0) >= weights.get(b"application/json", 0)


def as_json(served: Served, answer: Answer[Any], array: str, before: bytes = b"") -> list[bytes]:
    fields = {"model": served.name, "version": served.model.version, **vars(answer)}
    if not array or fields[array].size <= AT_ONCE:
        return [before + to_json(fields)]  # Joining also frees the spare kilobytes that orjson leaves.
    budget.foresee(3 * budget.ELEMENT * (numbers := fields.pop(array)).size)
    return [before + to_json(fields)[:-1], b',"%s":' % array.encode(), *_nested(numbers), b"}"]


def _nested(numbers: Array) -> Iterator[bytes]:
    for rows in blocks(len(numbers), numbers[0].size, AT_ONCE):
        budget.spend(3 * budget.ELEMENT * AT_ONCE)
        yield b"," if rows.start else b"["
        if numbers[0].size > AT_ONCE:
            yield from _nested(numbers[rows.start])
        else:
            yield to_json(numbers[rows])[1:-1]
    yield b"]"


def as_npy(arrays: Sequence[Array], stacked: bool) -> list[bytes]:
    shapes = {array.shape for array in arrays} or {()}
    if len(shapes) > 1:
        raise InputError("The answers differ in shape, so they make no one array. Ask for JSON.")
    shape, header = shapes.pop(), io.BytesIO()
    whole = (len(arrays), *shape) if stacked else shape
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": whole})
    groups = blocks(len(arrays), int(np.prod(shape)), 1 << 16)
    return [header.getvalue(), *(np.array(arrays[group], "<f4").tobytes() for group in groups)]
