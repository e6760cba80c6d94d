"""Splits many texts at white space in Arrow, so that Python meets each distinct chunk only once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Ints


class Chunks(NamedTuple):
    """Text i holds the chunks `distinct[n] for n in places[starts[i] : starts[i + 1]]`."""

    distinct: list[str]
    places: Ints
    starts: Ints


def distinct_chunks(texts: Sequence[str], lower: bool, trim: bool) -> Chunks:
    """Most chunks become a bare word if their ASCII letters are lowered and their punctuation is trimmed."""
    import pyarrow as pa
    import pyarrow.compute as pc

    # The array is made from its buffers, because pa.array would import pandas.
    encoded = list(map(str.encode, texts))
    offsets = np.fromiter(map(len, [b"", *encoded]), np.int64).cumsum()
    array = pa.LargeStringArray.from_buffers(
        len(texts), pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))
    )
    split = pc.ascii_split_whitespace(pc.ascii_lower(array) if lower else array)
    chunks = pc.ascii_ltrim(pc.ascii_rtrim(split.values, '.,;:!?)"'), "(") if trim else split.values
    numbered = chunks.dictionary_encode()
    places, starts = (np.asarray(np.from_dlpack(ints), np.intp) for ints in (numbered.indices, split.offsets))
    return Chunks(numbered.dictionary.to_pylist(), places, starts)
