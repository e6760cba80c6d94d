"""Rows of numbers as text. Both directions run in compiled code, a block of rows at a time."""

import re
from collections.abc import Sequence

import numpy as np
import orjson

from firth.errors import quoted
from firth.numerics.arrays import Array, Floats

NOT_FINITE = re.compile(rb"[+-]?(nan|inf|infinity)", re.IGNORECASE)


def parse_rows(rows: Sequence[bytes], separator: bytes, dim: int) -> tuple[Floats, dict[int, str]]:
    """The values, and by position what is wrong with each row that is not `dim` numbers."""
    from firth.formats.decimals import parse_decimals  # It loads the compiler.

    values, widths = np.zeros((len(rows), dim), np.float32), np.zeros(len(rows), np.int64)
    ends = np.cumsum([len(row) + 1 for row in rows], dtype=np.int64)
    parse_decimals(separator.join([*rows, b""]), ends, separator[0], values, widths)
    problems = {}
    for row in np.flatnonzero((widths != dim) | np.isnan(values).any(axis=1)).tolist():
        cells = rows[row].split(separator) if rows[row] else []
        if len(cells) != dim:
            problems[row] = wrong_width(len(cells), dim)
            continue
        for column in np.flatnonzero(np.isnan(values[row])).tolist():
            if not NOT_FINITE.fullmatch(cells[column]):
                cell = cells[column].decode(errors="replace")
                problems[row] = f"has {quoted(cell)} in place of a number" if cell else "has an empty value"
                break
            values[row, column] = float(cells[column])
    values[list(problems)] = 0
    return values, problems


def format_rows(values: Array, separator: bytes) -> list[bytes]:
    """The shortest digits that read back as the same float32."""
    text = orjson.dumps(np.ascontiguousarray(values, np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b",", separator).split(b"]" + separator + b"[")


def listed(units: Floats) -> Array:
    """A row of bytes for each unit vector: its values in a fixed width, with commas between."""
    from firth.formats.decimals import write_decimals

    text = np.empty((len(units), 4 * units.shape[1]), np.uint32)
    write_decimals(units, text)
    return text.view(np.uint8)[:, :-1]


def wrong_width(found: int, expected: int) -> str:
    return f"has {found} {'value' if found == 1 else 'values'} where {expected} are expected"
