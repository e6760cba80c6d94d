"""The array types that firth passes around, and how it walks large ones."""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Ints = NDArray[np.integer[Any]]
ROUNDING = 1e-6  # Two float32 sums of the same terms differ by this much.


class Matrix(Protocol):
    """Rows that can be read a block at a time: an array, a mapped file, or a view that computes them."""

    @property
    def shape(self) -> tuple[int, ...]: ...

    def __getitem__(self, rows: slice | Ints, /) -> Array: ...


def blocks(rows: int, width: int, values: int = 1 << 18) -> Iterator[slice]:
    """Slices of `rows` that hold about `values` numbers each. The default fits a core's own cache."""
    step = max(1, values // max(1, width))
    return (slice(start, min(start + step, rows)) for start in range(0, rows, step))


def unit(vectors: Array) -> Floats:
    """A vector, or each row of a matrix, at length 1. Zeros stay zeros."""
    lengths = np.sqrt(np.einsum("...d,...d->...", vectors, vectors, dtype=np.float64))[..., None]
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


def top_k(scores: Array, k: int, rows: Ints | None = None) -> Ints:
    """The places of the `k` highest scores, best first. Of equal ones, the lower row or else place wins."""
    if len(scores) > k > 0:
        places = np.flatnonzero(scores >= np.partition(scores, -k)[-k])
    else:
        places = np.arange(len(scores))
    return places[np.lexsort((places if rows is None else rows[places], -scores[places]))[:k]]


def groups(labels: Ints, count: int) -> list[Ints]:
    """The places of each of `count` labels, in rising order."""
    return np.split(labels.argsort(kind="stable"), np.bincount(labels, minlength=count).cumsum()[:-1])


def owners(starts: Ints) -> Ints:
    """The row of each entry of a sparse matrix, whose row i has the entries `starts[i]:starts[i + 1]`."""
    return np.arange(len(starts) - 1, dtype=np.int32).repeat(np.diff(starts))


def percentiles(scores: Floats, among: Floats) -> list[float]:
    """The share of `among`, NaN aside, that each score exceeds, from 0 to 100. A tie counts as half."""
    ordered = np.sort(among[~np.isnan(among)])
    below = ordered.searchsorted(scores - ROUNDING) + ordered.searchsorted(scores + ROUNDING)
    shares: list[float] = (50 * below / len(ordered)).tolist()
    return shares
