"""Rows of numbers as text. Both directions run in compiled code, a block of rows at a time."""

from collections.abc import Sequence

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from firth.errors import quoted
from firth.numerics.arrays import Array, Floats

POOL = pa.system_memory_pool()  # the default reserves a gigabyte at once, which a ulimit may not allow


def parse_rows(rows: Sequence[bytes], separator: bytes, dim: int) -> tuple[Floats, dict[int, str]]:
    """The values, and by position what is wrong with each row that is not `dim` numbers."""
    values = np.zeros((len(rows), dim), np.float32)
    lists = pc.split_pattern(pa.array(rows, pa.binary(), memory_pool=POOL), separator, memory_pool=POOL)
    widths = np.diff(lists.offsets) * np.array(list(map(bool, rows)), bool)
    problems = {row: wrong_width(widths[row], dim) for row in np.flatnonzero(widths != dim).tolist()}
    sound = np.flatnonzero(widths == dim).tolist()
    cells = (
        pc.filter(lists, pa.array(widths == dim, memory_pool=POOL), memory_pool=POOL) if problems else lists
    ).flatten()
    pending = [(0, len(cells))] if sound else []
    while pending:  # a failed cast does not say where, so halve it
        start, stop = pending.pop()
        if sound[start // dim] in problems and stop - start < dim:
            continue
        if (parsed := _cast(cells[start:stop])) is None and stop - start > 1:
            step = dim if stop - start > dim else 1
            middle = start + (stop - start) // step // 2 * step
            pending += [(middle, stop), (start, middle)]
        elif parsed is None:
            cell = cells[start].as_py().decode(errors="replace")
            problem = f"has {quoted(cell)} in place of a number" if cell else "has an empty value"
            problems[sound[start // dim]] = problem
        elif stop - start >= dim:
            values[sound[start // dim : stop // dim]] = parsed.reshape(-1, dim)
    return values, problems


def format_rows(values: Array, separator: bytes) -> list[bytes]:
    """The shortest digits that read back as the same float32."""
    text = orjson.dumps(np.ascontiguousarray(values, np.float32), option=orjson.OPT_SERIALIZE_NUMPY)
    return text[2:-2].replace(b",", separator).split(b"]" + separator + b"[")


def wrong_width(found: int, expected: int) -> str:
    return f"has {found} {'value' if found == 1 else 'values'} where {expected} are expected"


def _cast(cells: pa.Array) -> Array | None:
    try:
        return np.asarray(cells.cast(pa.float32(), memory_pool=POOL))
    except pa.ArrowInvalid:
        return None
