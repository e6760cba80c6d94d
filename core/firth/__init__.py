"""Word vectors in one mapped file."""

from firth.build import write
from firth.errors import (
    FirthError,
    InputError,
    LimitError,
    ModelFileError,
    UnknownWordError,
    ZeroVectorError,
)
from firth.model import Model, open
from firth.search.request import Hit

__all__ = [
    "FirthError",
    "Hit",
    "InputError",
    "LimitError",
    "Model",
    "ModelFileError",
    "UnknownWordError",
    "ZeroVectorError",
    "open",
    "write",
]
