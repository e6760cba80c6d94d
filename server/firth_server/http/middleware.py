"""What every request goes through: the path prefix, its id, API keys, errors, metrics and the log."""

import hashlib
import logging
import random
import re
import time
from collections.abc import Awaitable, Sequence, Set
from typing import Any

from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from firth.errors import FirthError, ModelFileError
from firth.queries.answers import to_json
from firth.remote import problems
from firth.remote.problems import UnauthorizedError
from firth_server.http import openai
from firth_server.http.requests import MODEL, REQUEST_ID, header, route_path
from firth_server.runtime import logs
from firth_server.service import Service

_is_id = re.compile(rb"[\w.:-]{1,128}").fullmatch
HINTS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}
METHODS = frozenset(("GET", "HEAD", "POST"))


class Gateway:
    """Only the `public` paths need no key."""

    def __init__(self, app: ASGIApp, service: Service, routes: Sequence[Route], public: Set[str]) -> None:
        self._app, self._service, self._public = app, service, public
        self._routes = {route.path for route in routes}
        # Plain ASGI endpoints are called without the router, which costs as much as a small query.
        self._direct = {(m, r.path): r.app for r in routes if r.app is r.endpoint for m in r.methods or ()}
        # Only digests are compared, so the time that it takes tells nothing about the keys.
        self._keys = {hashlib.sha256(key.encode()).digest() for key in service.settings.api_keys}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            if scope["type"] != "lifespan":
                self._require_key(scope)
            return await self._app(scope, receive, send)
        began, status, service = time.perf_counter(), 500, self._service
        if (prefix := service.settings.root_path) and not (path := scope["path"]).startswith(f"{prefix}/"):
            if path == prefix and path not in self._routes:  # The explorer's links are relative.
                return await RedirectResponse(f"{path}/", 308)(scope, receive, send)
            scope = {**scope, "path": prefix + path}  # A proxy has stripped it.
        service.start()
        if not ((request_id := header(scope, b"x-request-id")) and _is_id(request_id)):
            request_id = b"%016x" % random.getrandbits(64)
        scope[REQUEST_ID] = request_id.decode()

        def send_with_id(message: Message) -> Awaitable[None]:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message.get("headers", ()), (b"x-request-id", request_id)]
            return send(message)

        route, method = route_path(scope), scope["method"] if scope["method"] in METHODS else "other"
        try:
            if route not in self._public:
                self._require_key(scope)
            await self._direct.get((method, route), self._app)(scope, receive, send_with_id)
        except Exception as error:
            response = await error_reply(Request(scope), error)
            error.__traceback__ = None  # Its frames hold the model and the body.
            if response.status_code == 429:
                await service.executor.pace_refusal()
            await response(scope, receive, send_with_id)
        seconds = time.perf_counter() - began
        if route not in self._routes:  # A path may hold a caller's text, which no label or log line does.
            route = matched.path if isinstance(matched := scope.get("route"), APIRoute) else "other"
        service.metrics.observe(route, method, status, seconds)
        if service.settings.access_log:
            line = {"time": time.time(), "level": "info", "event": "request", "request_id": scope[REQUEST_ID]}
            line.update(method=method, route=route, status=status, ms=int(seconds * 1e6) / 1000)
            line["model"] = scope.get(MODEL)
            if service.settings.log_queries:
                line["query"] = scope["query_string"].decode(errors="replace")
            logs.request(line)
        return None

    def _require_key(self, scope: Scope) -> None:
        if self._keys:
            scheme, _, key = header(scope, b"authorization").partition(b" ")
            if scheme.lower() != b"bearer" or hashlib.sha256(key.strip()).digest() not in self._keys:
                raise UnauthorizedError("The API key is missing or wrong. Send: Authorization: Bearer KEY")


async def error_reply(request: Request, error: Exception) -> Response:
    """A problem document (RFC 9457), or OpenAI's form under /v1/. FastAPI calls it for an HTTPException."""
    if isinstance(error, ClientDisconnect):
        return Response(status_code=499)  # This is nginx's status for it, and only the log sees it.
    status = (problem := _problem(error, request.scope[REQUEST_ID]))["status"]
    headers = error.headers if isinstance(error, HTTPException) else HINTS.get(status)
    if route_path(request.scope).startswith(openai.PREFIX):
        status = 400 if status == 422 else status
        return Response(to_json(openai.error_of(problem)), status, headers, "application/json")
    return Response(to_json(problem), status, headers, problems.MEDIA_TYPE)


def _problem(error: Exception, request_id: str) -> dict[str, Any]:
    if isinstance(error, HTTPException):
        allowed = (error.headers or {}).get("Allow")
        plainer = {"Not Found": "There is no such route. See /docs.", "Method Not Allowed": f"Use {allowed}."}
        return problems.of_status(error.status_code, plainer.get(str(error.detail), error.detail))
    if isinstance(error, OSError | ModelFileError):  # These name the server's files.
        logs.event(logging.ERROR, "file unreadable", request_id=request_id, reason=str(error))
        error = problems.UnavailableError("A file cannot be read now. The server's log says why.")
    elif not isinstance(error, FirthError):
        logs.event(logging.ERROR, "fault", error, request_id=request_id)
        error = FirthError(f"This is a fault in firth. The log has it as {request_id}.")
    return problems.to_problem(error)
