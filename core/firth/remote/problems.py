"""Errors as they travel over HTTP (RFC 9457). The server writes them, and the client raises them again."""

from collections.abc import Mapping
from http import HTTPStatus
from typing import Any

from firth.errors import FirthError, InputError, LimitError, UnknownWordError, ZeroVectorError

MEDIA_TYPE = "application/problem+json"


class UnknownModelError(InputError):
    """The server has no model of that name."""


class VersionError(InputError):
    """The server has another version of the model than the one asked for."""


class BodyTooLargeError(LimitError):
    """The request is larger than the server reads."""


class ServerError(FirthError):
    """The server cannot be reached, or cannot answer."""


class UnauthorizedError(ServerError):
    """The API key is missing or wrong."""


class OverloadedError(ServerError):
    """The server has too much to do. The same request may succeed later."""


class UnavailableError(ServerError):
    """The server, or one of its models, is not ready."""


KINDS: dict[type[FirthError], tuple[int, str]] = {
    UnauthorizedError: (401, "unauthorized"),
    UnknownWordError: (404, "unknown-word"),
    UnknownModelError: (404, "unknown-model"),
    VersionError: (409, "other-version"),
    BodyTooLargeError: (413, "body-too-large"),
    InputError: (422, "invalid-input"),
    LimitError: (422, "past-a-limit"),
    ZeroVectorError: (422, "zero-vector"),
    OverloadedError: (429, "overloaded"),
    FirthError: (500, "server-fault"),
    UnavailableError: (503, "unavailable"),
}
PREFIX = "urn:firth:"
_CLASSES = {PREFIX + name: kind for kind, (_, name) in KINDS.items() if kind is not FirthError}


def to_problem(error: FirthError) -> dict[str, Any]:
    status, name = next(KINDS[kind] for kind in type(error).__mro__ if kind in KINDS)
    title = name.replace("-", " ").capitalize()
    problem = {"type": PREFIX + name, "title": title, "status": status, "detail": str(error)}
    if isinstance(error, UnknownWordError):
        problem |= {"word": error.word, "suggestions": error.suggestions}
    return problem


def of_status(status: int, detail: str) -> dict[str, Any]:
    """A problem with the HTTP request itself, which its status describes well enough."""
    return {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail}


def from_problem(problem: Mapping[str, Any]) -> FirthError:
    kind = _CLASSES.get(problem["type"], ServerError)
    if kind is UnknownWordError:
        return UnknownWordError(problem["word"], problem["suggestions"], problem["detail"])
    return kind(problem["detail"])
