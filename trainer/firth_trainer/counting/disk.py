"""Sparse matrices in temporary files. The files have no name, so nothing is left behind by any exit."""

import os
import tempfile
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy.sparse import csr_array

from firth.numerics.arrays import Array


class Spill:
    """Blocks kept on disk. `put` gives a block's offset as a ticket, with which any thread may `get` it."""

    def __init__(self, folder: Path | None) -> None:
        self._file, self._lock = tempfile.TemporaryFile(dir=folder), threading.Lock()  # noqa: SIM115

    def put(self, block: csr_array) -> int:
        with self._lock:
            ticket = self._file.seek(0, os.SEEK_END)
            for array in (block.data, block.indices, block.indptr, np.array(block.shape)):
                np.save(self._file, array)
        return ticket

    def get(self, ticket: int) -> csr_array:
        with self._lock:
            self._file.seek(ticket)
            *arrays, shape = (np.load(self._file) for _ in range(4))
        return csr_array(tuple(arrays), tuple(shape))

    def close(self) -> None:
        self._file.close()


def stack(blocks: Iterable[csr_array], folder: Path | None) -> csr_array:
    """The blocks' rows as one float32 matrix, mapped from disk."""
    lengths, columns = [np.zeros(1, np.int32)], 0
    with tempfile.TemporaryFile(dir=folder) as values, tempfile.TemporaryFile(dir=folder) as indices:
        for block in blocks:
            values.write(block.data.astype(np.float32, copy=False).data)
            indices.write(block.indices.astype(np.int32, copy=False).data)
            lengths.append(np.diff(block.indptr))
            columns = block.shape[1]
        starts = np.cumsum(np.concatenate(lengths), dtype=np.int32 if values.tell() < 4 << 31 else np.int64)
        arrays = _mapped(values, np.float32), _mapped(indices, np.int32), starts
    return csr_array(arrays, (len(starts) - 1, columns))


def _mapped(file: IO[bytes], dtype: Any) -> Array:
    file.flush()
    return np.asarray(np.memmap(file, dtype, "r+")) if file.tell() else np.empty(0, dtype)
