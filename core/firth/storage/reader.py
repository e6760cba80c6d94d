"""Maps a `.firth` file, checks its structure, and hands out its sections in place."""

import copy
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orjson
import xxhash

from firth.errors import ModelFileError
from firth.numerics.arrays import Array, blocks
from firth.runtime import budget
from firth.storage.layout import DTYPES, FORMAT_VERSION, HEADER_CHECKSUM, PADDING, Section
from firth.storage.mapping import Mapping

LARGEST_HEADER = 1 << 24
SIGNATURE = b'{"__metadata__":{"format":"firth"'


class _Required(dict[str, Any]):
    """A section's arrays or settings. Asking for one that is not there finds the file damaged."""

    def __init__(self, entries: dict[str, Any], error: ModelFileError) -> None:
        super().__init__(entries)
        self._message = str(error)

    def __missing__(self, key: str) -> Any:
        raise ModelFileError(self._message)


class ModelFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._mapping = Mapping(path)
        self._map = np.asarray(self._mapping)
        self.size = len(self._map)
        self._verified: set[str] = set()
        try:
            self._read_header()
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise self.damaged("its header is malformed") from error

    def __contains__(self, section: str) -> bool:
        return section in self._sections

    def names(self, *, derived: bool) -> list[str]:
        return [name for name, section in self._sections.items() if section["derived"] == derived]

    def section(self, name: str, *, verify: bool = True) -> Section:
        """A section's arrays, mapped. Unless told otherwise, its checksums are tested at the first use."""
        if name not in self._sections:
            raise self.damaged(f'it has no "{name}" section')
        entry = self._sections[name]
        if verify and name not in self._verified:
            budget.spend(self.bytes_in(name))
            for key, checksum in entry["checksums"].items():
                if self._checksum(f"{name}.{key}") != checksum:
                    raise self.damaged(f'the checksum of "{name}.{key}" does not match')
            self._verified.add(name)
        arrays = {key: self._array(f"{name}.{key}") for key in entry["checksums"]}
        lacks = self.damaged(f'its "{name}" section is not as this firth expects')
        return Section(_Required(arrays, lacks), _Required(entry["settings"], lacks), tuple(entry["spatial"]))

    def inner(self, prefix: str) -> "ModelFile":
        """The model whose sections this file carries under `prefix`."""
        inner = copy.copy(self)
        inner._sections, inner._tensors = (
            {name.removeprefix(prefix): entry for name, entry in table.items() if name.startswith(prefix)}
            for table in (self._sections, self._tensors)
        )
        inner._verified = set()
        return inner

    def bytes_in(self, name: str) -> int:
        return sum(self._array(f"{name}.{key}").nbytes for key in self._sections[name]["checksums"])

    def check_unchanged(self) -> None:
        """Raise if the file has been overwritten in place. This is cheap enough to call before every query.

        The header's checksum covers those of all the sections, so it differs in any other model. The size is
        tested first, because reading a mapping past the end of its file kills the process.
        """
        descriptor = self._mapping.descriptor
        cut_short = descriptor is not None and os.lseek(descriptor, 0, os.SEEK_END) < self.size
        if cut_short or self._stamp[0] != self._stamp_at_opening:
            raise ModelFileError(
                f"{self.path} was overwritten while it was open as version {self.version}. Open it again. "
                "To replace a model that is in use, write the new file beside it and rename it."
            )

    def close_descriptor(self) -> None:
        """For a program that keeps very many models open, and that never lets their files be cut short."""
        self._mapping.close_descriptor()

    def verify(self) -> None:
        """Test every byte of the file."""
        self.check_unchanged()
        self._verified.clear()
        for name in self._sections:
            self.section(name)
        if any(self._array(name).any() for name in self._tensors if name.startswith(PADDING)):
            raise self.damaged("its padding is not zero")

    def damaged(self, why: str) -> ModelFileError:
        return ModelFileError(f"{self.path} is damaged: {why}. Copy or build it again.")

    def _read_header(self) -> None:
        data = self._map.data
        self._start = 8 + int.from_bytes(data[:8], "little")
        if not SIGNATURE.startswith(data[8 : 8 + len(SIGNATURE)]) or any(data[4:8]):
            raise ModelFileError(
                f"{self.path} is not a firth model. "
                f"If it holds vectors, run: firth convert {self.path} model.firth"
            )
        if self._start > LARGEST_HEADER:
            raise ValueError("header length")
        self._require(self._start + 8)
        self._tensors: dict[str, Any] = orjson.loads(data[8 : self._start])
        metadata = self._tensors.pop("__metadata__")
        self.format_version = int(metadata["format_version"])
        if self.format_version > FORMAT_VERSION:
            raise ModelFileError(
                f"{self.path} is in format version {self.format_version}, which is newer than this firth "
                f"reads ({FORMAT_VERSION}). Upgrade firth."
            )
        self._check_ranges()
        if self._array(HEADER_CHECKSUM).tobytes() != xxhash.xxh3_64_digest(data[: self._start]):
            raise self.damaged("the checksum of its header does not match")
        self._stamp = self._array(HEADER_CHECKSUM).data.cast("Q")
        self._stamp_at_opening = self._stamp[0]
        self.version = str(metadata["version"])
        self._sections: dict[str, Any] = orjson.loads(metadata["sections"])
        for name, entry in self._sections.items():
            kinds = [type(entry[key]) for key in ("derived", "settings", "spatial", "checksums")]
            if kinds != [bool, dict, list, dict] or any(
                f"{name}.{key}" not in self._tensors for key in entry["checksums"]
            ):
                raise ValueError(name)

    def _check_ranges(self) -> None:
        """The tensors must tile the rest of the file, with no hole and no overlap."""
        at = 0
        for tensor in sorted(self._tensors.values(), key=lambda tensor: tensor["data_offsets"]):
            shape, (begin, end) = tensor["shape"], tensor["data_offsets"]
            if not all(type(n) is int and 0 <= n < 1 << 48 for n in (*shape, begin, end)) or len(shape) > 3:
                raise ValueError("shape")
            if begin != at or end - begin != math.prod(shape) * DTYPES[tensor["dtype"]].itemsize:
                raise ValueError("range")
            at = end
        self._require(self._start + at)
        if self.size > self._start + at:
            raise self.damaged(f"{self.size - self._start - at:,} bytes follow its last section")

    def _require(self, size: int) -> None:
        if self.size < size:
            raise ModelFileError(
                f"{self.path} is cut short: it has {self.size:,} bytes, and needs at least {size:,}. "
                "Copy or download it again."
            )

    def _array(self, name: str) -> Array:
        tensor = self._tensors[name]
        offset = self._start + tensor["data_offsets"][0]
        return np.ndarray(tensor["shape"], DTYPES[tensor["dtype"]], self._map, offset)

    def _checksum(self, name: str) -> str:
        begin, end = self._tensors[name]["data_offsets"]
        data, digest = self._map.data[self._start + begin : self._start + end], xxhash.xxh3_64()
        for block in blocks(len(data), 1, 1 << 24):
            digest.update(data[block])
        return digest.hexdigest()


class Outline(NamedTuple):
    version: str
    words: int
    dim: int
    bytes: int


def peek(path: Path) -> Outline | None:
    """What the header claims, if the file looks whole. It is not mapped, so an overwrite can do no harm."""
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
