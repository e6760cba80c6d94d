"""Rows of numbers as text. Both directions run in compiled code, a block of rows at a time."""

from collections.abc import Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from firth.arrays import Array, Floats
from firth.errors import quoted


def parse_rows(rows: Sequence[bytes], separator: bytes, dim: int, problems: dict[int, str]) -> Floats:
    """Each row has `dim` values, unless it is among `problems`. Rows that cannot be parsed join those."""
    values = np.zeros((len(rows), dim), np.float32)
    sound = [place for place in range(len(rows)) if place not in problems]
    cells = pc.split_pattern(pa.array([rows[place] for place in sound], pa.binary()), separator).flatten()
    pending = [(0, len(sound))] if sound else []
    while pending:  # a failed cast does not say where, so halve it
        start, stop = pending.pop()
        some = cells[start * dim : stop * dim]
        if (parsed := _cast(some)) is not None:
            values[sound[start:stop]] = parsed.reshape(-1, dim)
        elif stop - start > 1:
            pending += [(start, (start + stop) // 2), ((start + stop) // 2, stop)]
        else:
            cell = next(some[at].as_py() for at in range(dim) if _cast(some[at : at + 1]) is None)
            shown = quoted(cell.decode(errors="replace"))
            problems[sound[start]] = f"has {shown} in place of a number" if cell else "has an empty value"
    return values


def format_rows(values: Array, separator: bytes) -> list[bytes]:
    """The shortest digits that read back as the same float32."""
    text = orjson.dumps(np.ascontiguousarray(values, np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b",", separator).split(b"]" + separator + b"[")


def wrong_width(found: int, expected: int) -> str:
    return f"has {found} value{'s' * (found != 1)} where {expected} are expected"


def _cast(cells: pa.Array) -> Array | None:
    try:
        return np.asarray(cells.cast(pa.float32()))
    except pa.ArrowInvalid:
        return None
