"""Four-bit product codes, grouped by cell, which FAISS's FastScan kernel (André et al. 2015) reads in place.

FAISS parses nothing here. It gets an empty index of ours, and a pointer to bytes whose extent is checked.
Any value is a valid code, and the rows are only copied out, so no content can send it astray.
"""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import faiss
import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
from firth.storage.layout import ALIGNMENT

BLOCK = 32  # rows that the kernel scores at once
ROW_BYTES = 8
CODEWORDS = 16
_LANES = np.arange(16).reshape(2, 8).T.ravel()  # 0, 8, 1, 9, …: the order of rows in a SIMD register


def pack_cell(codes: Array, rows: Ints) -> Array:
    """A cell's bytes: its codes, a block of rows at a time, and then its rows. Zeros fill the last block."""
    gap = -len(rows) % BLOCK
    by_block = np.pad(codes, ((0, gap), (0, 0))).reshape(-1, BLOCK, codes.shape[1]).transpose(0, 2, 1)
    packed = by_block[..., _LANES] | by_block[..., _LANES + 16] << 4
    return np.concatenate([packed.ravel(), np.pad(rows.astype("<i8"), (0, gap)).view(np.uint8)])


def join_cells(cells: Sequence[Array]) -> Array:
    """The cells' bytes end to end, aligned as they will be in the file."""
    size = sum(map(len, cells))
    room = np.empty(size + ALIGNMENT, np.uint8)
    return np.concatenate(cells, out=room[-room.ctypes.data % ALIGNMENT :][:size])


def lists_fit(codebook: Floats, sizes: Ints, lists: Array) -> bool:
    """Whether the cells fill `lists` exactly, from an address that the kernel can load from."""
    filled = int(_capacities(sizes).sum()) * (len(codebook) // 2 + ROW_BYTES)
    return len(codebook) % 2 == 0 and lists.shape == (filled,) and lists.ctypes.data % ALIGNMENT == 0


class _BorrowedLists(faiss.OnDiskInvertedLists):  # type: ignore[misc]
    """The one kind of FAISS list that lives in memory which it did not allocate."""

    def __del__(self) -> None:
        self.ptr = None  # or FAISS would unmap the model's file


class InvertedLists:
    def __init__(self, codebook: Floats, halvings: Ints, sizes: Ints, lists: Array) -> None:
        """`codebook` has 16 points for each pair of coordinates, which each cell halves so many times.

        The arrays must pass `lists_fit`.
        """
        self._halvings, self._levels = halvings, sorted(set(halvings.tolist()))
        pairs, cells = len(codebook), len(sizes)
        self._bytes = lists  # FAISS points into these
        self._lists = _BorrowedLists(cells, pairs // 2, "")
        extents, extent = self._lists.lists, faiss.OnDiskOneList()
        extents.clear()
        extent.offset = 0
        for size, capacity in zip(sizes.tolist(), _capacities(sizes).tolist(), strict=True):
            extent.size, extent.capacity = size, capacity
            extents.push_back(extent)
            extent.offset += capacity * (pairs // 2 + ROW_BYTES)
        self._lists.ptr, self._lists.prefetch_nthread = faiss.swig_ptr(lists), 0
        self._quantizer = faiss.IndexFlatIP(2 * pairs)  # it stays empty, since the caller chooses the cells
        self._index: Any = faiss.IndexIVFPQFastScan(
            self._quantizer, 2 * pairs, cells, pairs, 4, faiss.METRIC_INNER_PRODUCT, BLOCK
        )
        faiss.copy_array_to_vector(codebook.ravel(), self._index.pq.centroids)
        self._index.by_residual = self._index.is_trained = True
        self._index.replace_invlists(self._lists, False)

    def best(
        self, query: Floats, cells: Ints, offsets: Floats, count: int, allowed: Array | None
    ) -> tuple[Ints, Floats]:
        """The `count` rows of `cells` with the highest offset + query · code, and those sums, best first.

        `allowed` is a bitmap of rows. Short results end in row -1.
        """
        if self._levels == [0]:
            return self._scan(query, cells, offsets, count, allowed)
        # One call of the kernel has one scale. It skips the cells that are given as -1.
        halvings = self._halvings.take(cells)
        found = [
            self._scan(query * 0.5**level, np.where(chosen, cells, -1), offsets, count, allowed)
            for level in self._levels
            if (chosen := halvings == level).any()
        ]
        if len(found) == 1:
            return found[0]
        rows, sums = map(np.concatenate, zip(*found, strict=True))
        best = (-sums).argsort(kind="stable")[:count]
        return rows[best], sums[best]

    def _scan(
        self, query: Floats, cells: Ints, offsets: Floats, count: int, allowed: Array | None
    ) -> tuple[Ints, Floats]:
        point = faiss.swig_ptr
        if allowed is None:
            parameters = _unfiltered(cells.shape[-1])
        else:
            selector = faiss.IDSelectorBitmap(len(allowed), point(allowed))
            parameters = faiss.SearchParametersIVF(nprobe=cells.shape[-1], sel=selector)
        rows, sums = np.empty(count, np.int64), np.empty(count, np.float32)
        pointers = map(point, (cells, offsets, sums, rows))
        self._index.search_preassigned_c(1, point(query), count, *pointers, False, parameters)
        return rows, sums


@lru_cache(maxsize=4096)
def _unfiltered(cells: int) -> Any:
    """FAISS only reads its parameters, so threads can share them."""
    return faiss.SearchParametersIVF(nprobe=cells)


def _capacities(sizes: Ints) -> Ints:
    return (sizes.astype(np.int64) + BLOCK - 1) // BLOCK * BLOCK
