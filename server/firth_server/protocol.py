"""uvicorn's HTTP, mended for URLs that hold words: as it stands it refuses some with a bare 400."""

import string
from urllib.parse import quote_from_bytes

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_URL = 65_535  # bytes; the parser takes no more
URL_TOO_LONG = "firth.url_too_long"  # a key in the request's scope


class Protocol(HttpToolsProtocol):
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
