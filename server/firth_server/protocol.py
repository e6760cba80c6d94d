"""uvicorn's HTTP, made to read URLs that hold any word, and to send a short reply in one write."""

import asyncio
import string
from typing import Any, cast
from urllib.parse import quote_from_bytes

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_URL = 65_535  # bytes; the parser takes no more
URL_TOO_LONG = "firth.url_too_long"  # a key in the request's scope


class _WholeReplies:
    """A transport that holds a reply's head back until its body comes.

    That saves a system call, and a proxy cannot retry a request whose server died between the two.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self.head, self.is_closing = transport, b"", transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)

    def write(self, data: bytes) -> None:
        if not self.head and data.startswith(b"HTTP/1.1 ") and not data.startswith(b"HTTP/1.1 100 "):
            self.head = data
        else:
            data, self.head = self.head + data, b""
            self._transport.write(data)

    def close(self) -> None:
        if self.head and not self.is_closing():
            self.write(b"")
        self._transport.close()


class Protocol(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._replies = _WholeReplies(transport)
        self.transport = cast(asyncio.Transport, self._replies)

    def on_response_complete(self) -> None:
        if self._replies.head and not self._replies.is_closing():  # a reply to HEAD has no body
            self._replies.write(b"")
        super().on_response_complete()

    def data_received(self, data: bytes) -> None:
        """curl sends `?word=café` just as it was typed."""
        in_a_body = self.cycle is not None and self.cycle.more_body
        if not in_a_body and not data.isascii() and data.startswith(b"GET "):
            line, end, rest = data.partition(b"\r\n")
            data = quote_from_bytes(line, string.punctuation + string.whitespace).encode() + end + rest
        super().data_received(data)

    def on_url(self, url: bytes) -> None:
        """The excess is dropped, and the gateway refuses the request."""
        self.url += url
        if len(self.url) > MAX_URL:
            self.url = self.url[:MAX_URL]
            self.scope[URL_TOO_LONG] = True  # type: ignore[literal-required]
