"""What every request passes through: its id, its key, its errors, its metrics and its log line."""

import asyncio
import hashlib
import hmac
import logging
import random
import re
import time
from collections.abc import Iterable, Iterator, Mapping
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from firth.errors import FirthError, ModelFileError
from firth.queries.answers import to_json
from firth.remote import problems
from firth.remote.problems import UnauthorizedError, UnavailableError
from firth_server import logs, metrics, openai
from firth_server.exchange import STALL, Endpoint, Reply, Request
from firth_server.lanes import PARSED, Lanes
from firth_server.protocol import MAX_URL, URL_TOO_LONG
from firth_server.settings import ServeSettings

log = logging.getLogger(__name__)
_is_id = re.compile(rb"[\w.:-]{1,128}").fullmatch
METHODS = frozenset(("GET", "HEAD", "POST"))
PIECE = 1 << 18  # bytes handed to the socket at a time
HINTS = {
    401: [(b"www-authenticate", b"Bearer")],
    429: [(b"retry-after", b"1")],
    503: [(b"retry-after", b"1")],
}


class Gateway:
    """Answers the paths in `endpoints` itself, by path and then method, and leaves the rest to `app`.

    `keyed` has the paths that the metrics name, and whether each needs a key.
    """

    def __init__(
        self,
        app: ASGIApp,
        endpoints: Mapping[str, Mapping[str, Endpoint]],
        keyed: Mapping[str, bool],
        lanes: Lanes,
        settings: ServeSettings,
    ) -> None:
        self._app, self._endpoints, self._keyed, self._lanes = app, endpoints, keyed, lanes
        self._root, self._logged, self._log_queries = (
            settings.root_path,
            settings.access_log,
            settings.log_queries,
        )
        self._keys = [hashlib.sha256(key.encode()).digest() for key in settings.api_keys]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        began = time.perf_counter()
        request, path = Request(scope, receive, dict(scope["headers"])), self._path(scope)
        identifier = request.headers.get(b"x-request-id")
        if not (identifier and _is_id(identifier)):
            identifier = b"%016x" % random.getrandbits(64)
        method = scope["method"] if scope["method"] in METHODS else "other"
        try:
            if self._keys and self._keyed.get(path):
                self._check_key(request)
            if URL_TOO_LONG in scope:
                raise HTTPException(414, f"The URL is over the limit of {MAX_URL:,} bytes. POST the query.")
            if (methods := self._endpoints.get(path)) is None:
                reply = await self._pass_on(scope, path, receive)
            elif (endpoint := methods.get(method)) is None:
                raise HTTPException(405, f"Use {' or '.join(methods)}.", {"Allow": ", ".join(methods)})
            else:
                self._lanes.admit()
                reply = await endpoint(request)
        except Exception as error:
            reply = _refusal(error, path, identifier.decode())
        finally:
            self._lanes.held -= PARSED * request.size
        headers = [(b"content-type", reply.media_type), (b"x-request-id", identifier), *reply.headers]
        headers.append((b"content-length", b"%d" % (size := sum(map(len, reply.pieces)))))
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        if size <= PIECE:
            await send({"type": "http.response.body", "body": b"".join(reply.pieces)})
        else:
            await self._send_in_chunks(reply.pieces, size, send)
        seconds, route = time.perf_counter() - began, path if path in self._keyed else "other"
        metrics.requests(route, method, reply.status).observe(seconds)
        if self._logged:
            line = {
                "request_id": identifier.decode(),
                "method": method,
                "route": route,
                "status": reply.status,
                "ms": int(seconds * 1e6) / 1000,
                "model": request.model,
            }
            if self._log_queries:
                line["query"] = scope["query_string"].decode(errors="replace")
            logs.write("info", "request", line)
        return None

    def _path(self, scope: Scope) -> str:
        """Without the prefix, which a proxy may or may not have taken off."""
        path: str = scope["path"]
        return path[len(self._root) :] if self._root and path.startswith(f"{self._root}/") else path

    def _check_key(self, request: Request) -> None:
        scheme, _, key = request.headers.get(b"authorization", b"").partition(b" ")
        digest = hashlib.sha256(key.strip()).digest()  # of equal length, whatever the keys' lengths
        matches = [hmac.compare_digest(digest, known) for known in self._keys]
        if scheme.lower() != b"bearer" or not any(matches):
            raise UnauthorizedError("The API key is missing or wrong. Send it as: Authorization: Bearer KEY")

    async def _pass_on(self, scope: Scope, path: str, receive: Receive) -> Reply:
        if path == self._root and path not in self._keyed:  # the explorer's links are relative
            return Reply([], b"text/plain", 308, [(b"location", f"{path}/".encode())])
        messages: list[Message] = []

        async def keep(message: Message) -> None:
            messages.append(message)

        # A HEAD is answered as a GET, whose body uvicorn leaves out.
        method = "GET" if scope["method"] == "HEAD" else scope["method"]
        inner = {**scope, "method": method, "path": self._root + path, "root_path": self._root}
        await self._app(inner, receive, keep)
        start, *bodies = messages
        headers = {name: value for name, value in start["headers"] if name != b"content-length"}
        media_type = headers.pop(b"content-type", b"text/plain")
        return Reply(
            [body.get("body", b"") for body in bodies], media_type, start["status"], [*headers.items()]
        )

    async def _send_in_chunks(self, pieces: Iterable[bytes], size: int, send: Send) -> None:
        self._lanes.held += size
        try:
            for chunk in _chunks(pieces):
                async with asyncio.timeout(STALL):
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
                await asyncio.sleep(0)  # other requests get their turn
            await send({"type": "http.response.body"})
        except TimeoutError:
            pass  # uvicorn closes the connection
        finally:
            self._lanes.held -= size


def _chunks(pieces: Iterable[bytes]) -> Iterator[bytes]:
    pending, size = [], 0
    for piece in pieces:
        pending.append(piece)
        if (size := size + len(piece)) >= PIECE:
            yield b"".join(pending)
            pending, size = [], 0
    yield b"".join(pending)


def _refusal(error: Exception, path: str, identifier: str) -> Reply:
    headers = []
    if isinstance(error, HTTPException):
        title = HTTPStatus(error.status_code).phrase
        detail = "There is no such route. See /docs." if error.status_code == 404 else error.detail
        problem = {"type": "about:blank", "title": title, "status": error.status_code, "detail": detail}
        headers = [(name.lower().encode(), value.encode()) for name, value in (error.headers or {}).items()]
    elif isinstance(error, OSError | ModelFileError):  # these name the server's files
        log.error("file unreadable", extra={"fields": {"request_id": identifier, "reason": str(error)}})
        problem = problems.to_problem(UnavailableError("A file cannot be read. The server's log says why."))
    elif isinstance(error, FirthError):
        problem = problems.to_problem(error)
    else:
        log.error("fault", exc_info=error, extra={"fields": {"request_id": identifier}})
        problem = problems.to_problem(
            FirthError(f"This is a fault in firth. The log has it as {identifier}.")
        )
    error.__traceback__ = None  # its frames hold the model
    if path.startswith(openai.PREFIX):
        reply = openai.refusal(problem)
    else:
        reply = Reply([to_json(problem)], problems.MEDIA_TYPE.encode(), problem["status"])  # type: ignore[arg-type]
    reply.headers = headers + HINTS.get(reply.status, [])
    return reply
