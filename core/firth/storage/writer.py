"""Streams sections into a `.firth` file."""

from collections.abc import Iterable
from typing import Any, BinaryIO

import numpy as np
import orjson
import xxhash

from firth.errors import InputError, LimitError
from firth.numerics.arrays import Array, blocks
from firth.storage.layout import (
    ALIGNMENT,
    DTYPES,
    FORMAT_VERSION,
    HEADER_BYTES,
    HEADER_CHECKSUM,
    PADDING,
    Section,
)

DTYPE_NAMES = {dtype: name for name, dtype in DTYPES.items()}
HISTORY = "made"


class Writer:
    """After each `seal` the file is a whole model, so later sections can be built by reading it."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._tensors: dict[str, Any] = {}
        self._checksums: dict[str, str] = {}
        self._sections: dict[str, Any] = {}
        self._end = 0
        self._append(HEADER_CHECKSUM, (8,), [np.zeros(8, np.uint8)])

    def stream(self, name: str, shape: tuple[int, ...], pieces: Iterable[Array]) -> None:
        """Write the array `section.key` piece by piece. The section's `add` must follow."""
        if gap := -self._end % ALIGNMENT:
            self._append(f"{PADDING}{len(self._tensors)}", (gap,), [np.zeros(gap, np.uint8)])
        self._checksums[name] = self._append(name, shape, pieces)

    def add(self, name: str, section: Section, *, derived: bool = False) -> None:
        for key, array in section.arrays.items():
            rows = blocks(len(array), array.size // max(1, len(array)), 1 << 22)
            self.stream(f"{name}.{key}", array.shape, [array[block] for block in rows] or [array])
        self._sections[name] = {
            "derived": derived,
            "settings": section.settings,
            "spatial": section.spatial,
            "checksums": {
                tensor.partition(".")[2]: checksum
                for tensor, checksum in self._checksums.items()
                if tensor.startswith(f"{name}.")
            },
        }

    def seal(self) -> None:
        metadata = {
            "format": "firth",
            "format_version": str(FORMAT_VERSION),
            "version": self._version(),
            "sections": orjson.dumps(self._sections, option=orjson.OPT_SERIALIZE_NUMPY).decode(),
        }
        text = orjson.dumps({"__metadata__": metadata, **self._tensors}).ljust(HEADER_BYTES - 8)
        if len(text) > HEADER_BYTES - 8:
            raise LimitError(
                f"The sections' settings pass {HEADER_BYTES:,} bytes. Keep long values in arrays."
            )
        header = len(text).to_bytes(8, "little") + text
        self._file.seek(0)
        self._file.write(header + xxhash.xxh3_64_digest(header))
        self._file.flush()

    def _version(self) -> str:
        """A hash of everything that an answer can depend on, which is all but the model's history.

        Derived sections count too: they decide approximate neighbours, unknown words and text vectors.
        """
        sections = {name: entry for name, entry in self._sections.items() if name != HISTORY}
        layouts = {
            name: (self._tensors[name]["dtype"], self._tensors[name]["shape"])
            for name in self._checksums
            if name.partition(".")[0] != HISTORY
        }
        options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_SORT_KEYS
        return xxhash.xxh3_64_hexdigest(orjson.dumps([sections, layouts], option=options))

    def _append(self, name: str, shape: tuple[int, ...], pieces: Iterable[Array]) -> str:
        begin, digest = self._end, xxhash.xxh3_64()
        self._file.seek(HEADER_BYTES + begin)
        for piece in pieces:
            if not _finite(piece):
                raise InputError(f'"{name}" holds NaN or infinity, which firth never writes.')
            data = np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data
            digest.update(data)
            self._end += self._file.write(data)
        self._tensors[name] = {
            "dtype": DTYPE_NAMES[piece.dtype],
            "shape": shape,
            "data_offsets": [begin, self._end],
        }
        return digest.hexdigest()


def _finite(values: Array) -> bool:
    if values.dtype == np.float16:  # numpy's float16 loops are slow, and the exponent bits tell the same.
        return int((values.view(np.uint16) & 0x7C00).max(initial=0)) < 0x7C00
    return values.dtype.kind != "f" or bool(np.isfinite(values).all())
