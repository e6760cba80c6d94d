"""Four-bit product codes, grouped by cell, which FAISS's FastScan kernel (André et al. 2015) reads in place.

FAISS parses nothing here. It gets an empty index of ours, and a pointer to bytes whose extent is checked.
Any value is a valid code, and the rows are only copied out, so no content can send it astray.
"""

from collections.abc import Sequence
from typing import Any

import faiss
import numpy as np

from firth.numerics.arrays import Array, Floats, Ints, top_k
from firth.storage.layout import ALIGNMENT

BLOCK, ROW_BYTES, CODEWORDS = 32, 8, 16  # The kernel scores a block of rows at once.
_LANES = np.arange(16).reshape(2, 8).T.ravel()  # 0, 8, 1, 9, …: the order of rows in a SIMD register


def rotate(vectors: Floats, phases: Floats) -> Floats:
    """A vector, or each row of a matrix, padded and turned by random phases and a Fourier transform.

    That spreads every direction evenly over all coordinates, so a quantiser's error is alike for any query.
    """
    rotated = np.zeros((*vectors.shape[:-1], len(phases)), np.float32)
    rotated[..., : vectors.shape[-1]] = vectors
    pairs: Array = rotated.view(np.complex64)
    pairs *= phases.view(np.complex64)
    np.fft.fft(pairs, norm="ortho", out=pairs)
    return rotated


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
        self.ptr = None  # FAISS would otherwise unmap the model's file.


class InvertedLists:
    def __init__(self, codebook: Floats, halvings: Ints, sizes: Ints, lists: Array) -> None:
        """`codebook` has 16 points for each pair of coordinates, which each cell halves so many times.

        The arrays must pass `lists_fit`.
        """
        pairs, cells = len(codebook), len(sizes)
        self._halvings, self._bytes = halvings, lists  # FAISS points into these bytes.
        self._lists = _BorrowedLists(cells, pairs // 2, "")
        extents, extent = self._lists.lists, faiss.OnDiskOneList()
        extents.clear()
        extent.offset = 0
        for size, capacity in zip(sizes.tolist(), _capacities(sizes).tolist(), strict=True):
            extent.size, extent.capacity = size, capacity
            extents.push_back(extent)
            extent.offset += capacity * (pairs // 2 + ROW_BYTES)
        self._lists.ptr, self._lists.prefetch_nthread = faiss.swig_ptr(lists), 0
        self._quantizer = faiss.IndexFlatIP(2 * pairs)  # It stays empty: the caller chooses the cells.
        self._index: Any = faiss.IndexIVFPQFastScan(
            self._quantizer, 2 * pairs, cells, pairs, 4, faiss.METRIC_INNER_PRODUCT, BLOCK
        )
        faiss.copy_array_to_vector(codebook.ravel(), self._index.pq.centroids)
        self._index.by_residual = self._index.is_trained = True
        self._index.implem = 11  # This is the loop for one query and many results.
        self._index.replace_invlists(self._lists, False)

    def best(
        self, query: Floats, cells: Ints, offsets: Floats, count: int, allowed: Array | None
    ) -> tuple[Ints, Floats]:
        """The `count` rows of `cells` with the highest offset + query · code, and those sums, best first.

        `allowed` is a bitmap of rows. Short results end in row -1.
        """
        point, halvings, found = faiss.swig_ptr, self._halvings.take(cells), []
        selector = None if allowed is None else faiss.IDSelectorBitmap(len(allowed), point(allowed))
        parameters = faiss.SearchParametersIVF()
        parameters.nprobe, parameters.sel = len(cells), selector
        # One call of the kernel has one scale. It skips the cells that are given as -1.
        for level in sorted(set(halvings.tolist())):
            scaled, chosen = query * 0.5**level, np.where(halvings == level, cells, -1)
            rows, sums = np.empty(count, np.int64), np.empty(count, np.float32)
            pointers = map(point, (chosen, offsets, sums, rows))
            self._index.search_preassigned_c(1, point(scaled), count, *pointers, False, parameters)
            found.append((rows, sums))
        if len(found) == 1:
            return found[0]
        rows, sums = map(np.concatenate, zip(*found, strict=True))
        return rows[best := top_k(sums, count)], sums[best]


def _capacities(sizes: Ints) -> Ints:
    return (sizes.astype(np.int64) + BLOCK - 1) // BLOCK * BLOCK
