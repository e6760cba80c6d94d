"""What the reader and the writer agree on."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from firth.numerics.arrays import Array

FORMAT_VERSION = 1
HEADER_BYTES = 32768  # reserved, so that arrays can be streamed before the header is known
ALIGNMENT = 64
HEADER_CHECKSUM = "header_checksum"
PADDING = "padding."
COLUMNS = "columns"  # the section that names each dimension of an unreduced count model

DTYPES: dict[str, np.dtype[Any]] = {
    f"{code[0].upper()}{8 * int(code[1])}": np.dtype(f"<{code}")
    for code in ("f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
}


@dataclass(frozen=True)
class Section:
    """Named arrays, and a few small JSON settings that say how to read them.

    A source section refers to words by their text, never by row, so that it stays true when words
    are added or removed. `spatial` names its arrays whose rows lie in the model's own space, and
    which must therefore move when the vectors do.
    """

    arrays: dict[str, Array] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    spatial: tuple[str, ...] = ()


def has_layout(arrays: dict[str, Array], **expected: tuple[Any, ...]) -> bool:
    """Whether each named array has one of the type codes that come first, and the shape that follows them."""
    return all(arrays[k].dtype.char in v[0] and arrays[k].shape == v[1:] for k, v in expected.items())
