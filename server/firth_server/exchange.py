"""Reading a request and writing a reply, on plain ASGI: a framework's objects cost more than a query."""

import asyncio
from collections.abc import Awaitable, Callable, Container, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote_to_bytes

import orjson
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope

from firth.errors import InputError, quoted
from firth.remote.problems import BodyTooLargeError
from firth.runtime import budget
from firth_server.lanes import PARSED, Lanes

JSON = b"application/json"
STALL = 30.0  # seconds for which a caller may send or read nothing
BYTE_WORK = 100  # to parse or check a byte of JSON, in the units of `budget`


@dataclass(slots=True)
class Request:
    scope: Scope
    receive: Receive
    headers: dict[bytes, bytes]
    model: str | None = None  # set by the route, for the log
    size: int = 0  # of the body, as far as it has been read

    def parameters(self, lists: Container[str] = ()) -> dict[str, Any]:
        """The query string. A list is given by repeating its name."""
        given: dict[str, Any] = {}
        for pair in self.scope["query_string"].replace(b"+", b" ").split(b"&"):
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

    async def json(self, most: int, lanes: Lanes) -> Any:
        """The body, whatever its Content-Type says, since `curl -d` calls it a form."""
        body, more = bytearray(), True
        declared = int(self.headers.get(b"content-length", 0))
        while more and max(self.size, declared) <= most:
            try:
                async with asyncio.timeout(STALL):
                    message = await self.receive()
            except TimeoutError:
                raise HTTPException(408, "The body stopped arriving. Send it again.") from None
            if message["type"] == "http.disconnect":
                raise HTTPException(400, "The caller left before the body was complete.")
            body += message["body"]
            lanes.held += PARSED * len(message["body"])  # until the gateway has the reply
            self.size, more = len(body), message["more_body"]
            if more:
                lanes.check_room()
        if max(self.size, declared) > most:
            raise BodyTooLargeError(f"The body is over the limit of {most:,} bytes. Ask in parts.")
        return await lanes.run(lambda: _parse(body))


def _parse(body: bytearray) -> Any:
    budget.spend(BYTE_WORK * len(body))
    try:
        return orjson.loads(body.removeprefix(b"\xef\xbb\xbf"))
    except orjson.JSONDecodeError as error:
        raise InputError(f"The body is not JSON in UTF-8: {error}.") from None


@dataclass(slots=True)
class Reply:
    pieces: Sequence[bytes]
    media_type: bytes = JSON
    status: int = 200
    headers: Sequence[tuple[bytes, bytes]] = ()


Endpoint = Callable[[Request], Awaitable[Reply]]
