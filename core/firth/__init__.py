"""Word vectors in one mapped file."""

from firth.build.writing import write
from firth.documents.collection import DocumentHit
from firth.errors import (
    FirthError,
    InputError,
    LimitError,
    ModelFileError,
    UnknownWordError,
    ZeroVectorError,
)
from firth.model import Model, open
from firth.nearest.request import Hit
from firth.queries.answers import Answer, Input, Results
from firth.queries.description import Description
from firth.queries.documents import Group, Term
from firth.queries.geometry import Map, Placed, Point
from firth.queries.lookup import Evidence, Padded, Resolved
from firth.queries.meanings import Related, Sense, WeightedContext
from firth.queries.recommend import Recommendations
from firth.queries.texts import Candidate, Classification
from firth.remote.client import AsyncClient, Client, connect
from firth.remote.problems import (
    OverloadedError,
    ServerError,
    UnauthorizedError,
    UnavailableError,
    UnknownModelError,
    VersionError,
)

__all__ = [
    "Answer",
    "AsyncClient",
    "Candidate",
    "Classification",
    "Client",
    "Description",
    "DocumentHit",
    "Evidence",
    "FirthError",
    "Group",
    "Hit",
    "Input",
    "InputError",
    "LimitError",
    "Map",
    "Model",
    "ModelFileError",
    "OverloadedError",
    "Padded",
    "Placed",
    "Point",
    "Recommendations",
    "Related",
    "Resolved",
    "Results",
    "Sense",
    "ServerError",
    "Term",
    "UnauthorizedError",
    "UnavailableError",
    "UnknownModelError",
    "UnknownWordError",
    "VersionError",
    "WeightedContext",
    "ZeroVectorError",
    "connect",
    "open",
    "write",
]
