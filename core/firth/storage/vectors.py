"""Vectors as stored: a direction in the chosen precision, its scale to length 1, and the original length."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal

import numkong
import numpy as np

from firth.errors import InputError, quoted
from firth.numerics.arrays import ROUNDING, Array, Floats, Ints, Matrix, blocks
from firth.runtime.progress import track
from firth.storage.layout import Section
from firth.storage.writer import Writer

Precision = Literal["float16", "float32", "int8"]
Rows = int | slice | Ints | Sequence[int]


class Vectors:
    """A `Matrix` of the vectors at their original lengths. `unit` gives them at length 1."""

    def __init__(self, section: Section) -> None:
        self.directions = section.arrays["directions"]
        self.scales, self.norms = section.arrays["scales"], section.arrays["norms"]
        self.shape: tuple[int, ...] = self.directions.shape
        self.dim = self.shape[1]
        self._scales, self._norms = self.scales.data, self.norms.data

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Rows) -> Floats:
        vectors = dequantize(self.directions[rows])
        if type(rows) is int:
            vectors *= self._scales[rows] * self._norms[rows]
        else:
            vectors *= (self.scales[rows] * self.norms[rows])[..., None]
        return vectors

    @property
    def kernel_rows(self) -> Array:
        """The directions as kernels take them. numba has no float16, so such rows go as int16."""
        return self.directions.view(np.int16) if self.directions.dtype == np.float16 else self.directions

    def unit(self, rows: Rows) -> Floats:
        vectors = dequantize(self.directions[rows])
        vectors *= self._scales[rows] if type(rows) is int else self.scales[rows, None]
        return vectors

    def cosines(self, queries: Floats, rows: slice | Ints) -> Floats:
        """Of each unit query with each of `rows`."""
        if len(queries) > self.dim:  # Whichever matrix is smaller gets scaled.
            return queries @ self.unit(rows).T
        scores: Floats = queries @ dequantize(self.directions[rows]).T
        scores *= self.scales[rows]
        return scores

    def scores(self, query: Floats, rows: Ints) -> Floats:
        """`cosines` for results. Each is summed alone, so its last digit never depends on the other rows."""
        wide = dequantize(self.directions.take(rows, axis=0))
        scores: Floats = np.vecdot(wide, query if query.ndim == 1 else query[:, None])
        scores *= self.scales.take(rows)
        return scores

    def estimates(self, query: Floats, rows: slice | Ints) -> tuple[Floats, float]:
        """One query's `cosines`, without widening the rows, and the most that any of them is off by."""
        stored = self.directions[rows] if isinstance(rows, slice) else self.directions.take(rows, axis=0)
        scales = self.scales[rows]
        if stored.dtype == np.float32:
            return stored @ query * scales, ROUNDING
        # The query is rounded as the rows are, and a unit row's score moves by no more than the query does.
        (rounded,), (factor,), _ = quantize(query[None], stored.dtype.name)  # type: ignore[arg-type]
        scores, moved = np.empty(len(stored), np.float32), dequantize(rounded) * factor - query
        numkong.dot(stored, rounded[None], out=scores)
        scores *= scales * factor
        return scores, math.sqrt(moved @ moved) + ROUNDING

    def is_zero(self, row: int) -> bool:
        return not self._scales[row]


def dequantize(stored: Array) -> Floats:
    """A float32 copy of stored directions."""
    return _cast(stored, "float32") if stored.dtype.char == "e" else stored.astype(np.float32)


def _cast(values: Array, kind: Literal["float16", "float32"]) -> Array:
    """numkong converts float16 with SIMD, ten times as fast as numpy."""
    cast = np.empty(values.shape, kind)
    numkong.astype(values, kind, out=cast)
    return cast


def quantize(vectors: Array, precision: Precision) -> tuple[Array, Floats, Floats]:
    """Each row's direction in `precision`, the factor that brings that to length 1, and the row's length."""
    values = np.array(vectors, np.float64)  # The squares of float32 values overflow and underflow.
    with np.errstate(over="ignore", invalid="ignore"):
        lengths = np.sqrt(np.vecdot(values, values))
        norms = lengths.astype(np.float32)
        values *= np.divide(1, lengths, out=np.zeros_like(lengths), where=norms > 0)[:, None]
        units = values.astype(np.float32)
        if precision == "int8":
            peaks = np.abs(units).max(axis=1, keepdims=True)
            stored = np.rint(units * (127 / np.where(peaks > 0, peaks, 1))).astype(np.int8)
        else:
            stored = _cast(units, precision)
    wide = dequantize(stored)
    kept = np.sqrt(np.vecdot(wide, wide))
    return stored, np.divide(1, kept, out=np.zeros_like(kept), where=kept > 0), norms


def pack_vectors(vectors: Matrix, precision: Precision) -> dict[str, Array]:
    """The arrays `directions`, `scales` and `norms`, for any section that `Vectors` is to read."""
    directions, (scales, norms) = np.empty(vectors.shape, precision), np.empty((2, vectors.shape[0]), "f")
    for block in blocks(*vectors.shape):
        directions[block], scales[block], norms[block] = quantize(vectors[block], precision)
    return {"directions": directions, "scales": scales, "norms": norms}


def write_vectors(writer: Writer, words: Sequence[str], vectors: Matrix, precision: Precision) -> None:
    count, dim = vectors.shape
    scales, norms = np.empty(count, np.float32), np.empty(count, np.float32)

    def directions() -> Iterator[Array]:
        for block in track("Writing vectors", list(blocks(count, dim, 1 << 17))):
            stored, scales[block], norms[block] = quantize(vectors[block], precision)
            if not (finite := np.isfinite(norms[block])).all():
                row = block.start + int(finite.argmin())
                raise InputError(
                    f"The vector of {quoted(words[row])} (row {row + 1}) holds NaN, infinity or a value "
                    "too large for float32. Fix or drop that row."
                )
            yield stored

    writer.stream("vectors.directions", (count, dim), directions())
    writer.add("vectors", Section({"scales": scales, "norms": norms}))
