"""What a file's header claims, read with no mapping: a mapped file that is overwritten kills its reader."""

import os
from pathlib import Path
from typing import NamedTuple

import orjson

from firth.storage.reader import LARGEST_HEADER


class Outline(NamedTuple):
    version: str
    words: int
    dim: int
    bytes: int


def peek(path: Path) -> Outline | None:
    """None unless the file looks like a whole model. Nothing is verified."""
    try:
        with path.open("rb") as file:
            length = int.from_bytes(file.read(8), "little")
            tensors = orjson.loads(file.read(length) if length <= LARGEST_HEADER else b"")
            size = os.fstat(file.fileno()).st_size
        version = tensors.pop("__metadata__")["version"]
        words, dim = tensors["vectors.directions"]["shape"]
        whole = size == 8 + length + max(tensor["data_offsets"][1] for tensor in tensors.values())
        return Outline(str(version), int(words), int(dim), size) if whole else None
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return None
