"""uvicorn's httptools protocol, with the limits and timeouts for which it has no option.

Its other parsers would need less of this, but h11 halves the rate and zttp takes no URL over 16 KiB.
This class uses uvicorn's internals, so `pyproject.toml` allows only the releases that it is tested with.
"""

import asyncio
import logging
import secrets
import string
from typing import Any, cast
from urllib.parse import quote_from_bytes

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from firth.queries.answers import to_json
from firth.remote import problems
from firth_server.http.requests import STALL
from firth_server.runtime import logs

MAX_URL = 65_535  # bytes; the parser takes no more
MAX_HEADERS = 65_535  # bytes in all the names and values
TICK = STALL / 6  # seconds between checks of a connection's progress


class _WholeReplies:
    """A transport that holds a reply's head back until its body comes.

    That saves a system call, and a proxy cannot retry a request whose server died between the two.
    """

    def __init__(self, transport: asyncio.Transport) -> None:
        self.inner, self.head, self.is_closing = transport, b"", transport.is_closing

    def __getattr__(self, name: str) -> Any:
        return getattr(self.inner, name)

    def write(self, data: bytes) -> None:
        if not self.head and data.startswith(b"HTTP/1.1 ") and not data.startswith(b"HTTP/1.1 100 "):
            self.head = data
        else:
            data, self.head = self.head + data, b""
            self.inner.write(data)

    def close(self) -> None:
        if self.head and not self.is_closing():
            self.write(b"")
        self.inner.close()


class Protocol(HttpToolsProtocol):
    url = b""  # uvicorn sets this only once a request begins.
    _unparsed = 0  # bytes that have arrived since the last whole head or piece of a body
    _waited = 0.0  # seconds for which the server has been waiting for the caller
    _idle = _refused = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._replies = _WholeReplies(transport)
        self.transport = cast(asyncio.Transport, self._replies)
        self._timer = self.loop.call_later(TICK, self._check_progress)

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        if self._idle:
            self._idle, self._waited = False, 0
        if not data.isascii() and data.startswith(b"GET ") and not (self.cycle and self.cycle.more_body):
            line, end, rest = data.partition(b"\r\n")  # curl sends `?word=café` just as it was typed.
            data = quote_from_bytes(line, string.punctuation + string.whitespace).encode() + end + rest
        self._unparsed += len(data)
        while data and not self._refused:
            try:
                self.parser.feed_data(data)
                data = b""
            except httptools.HttpParserUpgrade as upgrade:
                data = self._without_upgrade() + data[upgrade.args[0] :]
            except httptools.HttpParserError:
                self._refuse(400, "The request is not valid HTTP/1.1.")
        if self._unparsed > 2 * (MAX_URL + MAX_HEADERS):
            self._refuse_size()

    def on_headers_complete(self) -> None:
        large = self._unparsed > MAX_HEADERS and sum(len(k) + len(v) for k, v in self.headers) > MAX_HEADERS
        if large or len(self.url) > MAX_URL:
            self._refuse_size()
            raise ValueError("This stops the parser.")
        self._unparsed = self._waited = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def _should_upgrade(self) -> bool:
        return True  # uvicorn then leaves the request alone, until `_without_upgrade` repeats it.

    def on_response_complete(self) -> None:
        if self._replies.head and not self._replies.is_closing():  # A reply to HEAD has no body.
            self._replies.write(b"")
        self._waited, self._idle = 0, not self.pipeline
        if self.pipeline:
            super().on_response_complete()
        elif not self._replies.is_closing():  # uvicorn would also set a timer, at a cost to every request.
            self.flow.resume_reading()

    def resume_writing(self) -> None:
        self._waited = 0
        super().resume_writing()

    def _without_upgrade(self) -> bytes:
        """The head again, for a new parser. Java offers `Upgrade: h2c`, and httptools then skips the body."""
        method, version = self.parser.get_method(), self.parser.get_http_version().encode()
        if method == b"CONNECT":
            self._refuse(400, "This server is not a proxy.")
        self.parser = httptools.HttpRequestParser(self)
        fields = b"".join(b"%s: %s\r\n" % field for field in self.headers if field[0] != b"upgrade")
        return b"%s %s HTTP/%s\r\n%s\r\n" % (method, self.url, version, fields)

    def _refuse_size(self) -> None:
        if len(self.url) > MAX_URL:
            self._refuse(414, f"The URL is over the limit of {MAX_URL:,} bytes. POST the query.")
        else:
            self._refuse(431, f"The headers are over the limit of {MAX_HEADERS:,} bytes. Send fewer.")

    def _refuse(self, status: int, detail: str) -> None:
        """Answer, and drop what else arrives: closing with it unread could destroy the answer on its way."""
        if self._refused:
            return
        self._refused, request_id, problem = True, secrets.token_hex(8), problems.of_status(status, detail)
        logs.event(logging.WARNING, "request refused", request_id=request_id, status=status)
        head = (
            f"HTTP/1.1 {status} {problem['title']}\r\ncontent-type: {problems.MEDIA_TYPE}\r\nx-request-id: "
            f"{request_id}\r\ncontent-length: {len(body := to_json(problem))}\r\nconnection: close\r\n\r\n"
        )
        if self.cycle and not self.cycle.response_complete:  # It would pass for an earlier request's answer.
            self.transport.close()
        else:
            self._replies.inner.write(head.encode() + body)
            self.transport.write_eof()

    def _check_progress(self) -> None:
        """Close a connection that has been idle too long, sends no whole head, or reads no reply."""
        blocked = self.flow.write_paused or self.transport.is_closing()
        answering = self.cycle and not self.cycle.response_complete and not blocked
        self._waited = 0 if answering else self._waited + TICK
        if self._waited > (self.timeout_keep_alive if self._idle and not blocked else STALL):
            self.transport.abort()
        else:
            self._timer = self.loop.call_later(TICK, self._check_progress)
