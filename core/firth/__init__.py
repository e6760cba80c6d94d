"""Word vectors in one mapped file."""

from firth.build.writing import write
from firth.errors import (
    FirthError,
    InputError,
    LimitError,
    ModelFileError,
    UnknownWordError,
    ZeroVectorError,
)
from firth.model import Model, open
from firth.remote.client import AsyncClient, Client, connect
from firth.remote.problems import (
    OverloadedError,
    ServerError,
    UnauthorizedError,
    UnavailableError,
    UnknownModelError,
    VersionError,
)
from firth.search.request import Hit

__all__ = [
    "AsyncClient",
    "Client",
    "FirthError",
    "Hit",
    "InputError",
    "LimitError",
    "Model",
    "ModelFileError",
    "OverloadedError",
    "ServerError",
    "UnauthorizedError",
    "UnavailableError",
    "UnknownModelError",
    "UnknownWordError",
    "VersionError",
    "ZeroVectorError",
    "connect",
    "open",
    "write",
]
