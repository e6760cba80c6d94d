"""Counts a corpus a part at a time, and adds the parts up a band of rows at a time.

Neither the corpus nor the whole matrix is ever in memory. Spark does the same sum with a shuffle.
"""

import itertools
import os
import pickle
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from firth.numerics.arrays import Array
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel
from firth_trainer.corpus.encoded import IdFile

BAND = 1 << 22  # A band of rows has at most this many entries, which is a fraction of a second's work.
BYTES_PER_ENTRY = 100  # This covers a thread's band, those in its queue, and the copies that adding makes.


class Part(NamedTuple):
    ids: Array
    own: slice  # The rest of `ids` belongs to the neighbouring parts.
    text: int  # the number of the text in which it starts


Rows = Callable[[slice], csr_array]


@dataclass(frozen=True)
class Tally:
    """One kind of count. Counts are whole numbers, so their sum is the same in any order."""

    of: Callable[[Part], Rows]  # This prepares a part, and returns a function that counts any band of rows.
    longest: Array  # Each row has at most so many entries.
    bytes_per_id: int  # Each word of a part needs so much working memory.
    margin: int | None = None  # It reads so many ids beyond a part's ends. With None, it needs whole texts.

    def bands(self, megabytes: float) -> list[slice]:
        size = max(1, min(BAND, int(megabytes * 1e6) // BYTES_PER_ENTRY))
        cuts = np.flatnonzero(np.diff(np.cumsum(self.longest) // size)) + 1
        return list(itertools.starmap(slice, itertools.pairwise([0, *cuts.tolist(), len(self.longest)])))

    def parts(self, ids: IdFile, megabytes: float, text: int = 0) -> Iterator[Part]:
        size, margin = 2 * max(1, int(megabytes * 1e6) // self.bytes_per_id // 2), self.margin or 0
        for start, stop, first in ids.pieces(size, whole_texts=self.margin is None):
            lead = min(start, margin)
            yield Part(ids.read(start - lead, stop + margin), slice(lead, lead + stop - start), text + first)


# This gives the counts of a whole corpus, here or on a cluster, as successive bands of rows.
Counter = Callable[[Tally], Iterator[csr_array]]


def count_locally(ids: IdFile, megabytes: float, threads: int, tally: Tally) -> Iterator[csr_array]:
    bands = tally.bands(megabytes / 2 / threads)
    tickets: list[list[int]] = [[] for _ in bands]
    with closing(Spill(ids.folder)) as spill:
        with Progress("Counting", len(ids), "words") as progress:
            for part in tally.parts(ids, megabytes / 2):
                blocks = in_parallel(tally.of(part), bands, threads)
                for band, block in zip(tickets, blocks, strict=True):
                    band.append(spill.put(block))
                    progress.advance((part.own.stop - part.own.start) / len(bands))

        def total(band: Sequence[int]) -> csr_array:
            half = len(band) // 2
            return total(band[:half]) + total(band[half:]) if half else spill.get(band[0])

        with Progress("Adding up", len(bands)) as progress:
            for block in in_parallel(total, tickets, threads):
                yield block
                progress.advance()


def tabulate(rows: Array, columns: Array, shape: tuple[int, int]) -> csr_array:
    """How often each (row, column) occurs."""
    return csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape)


class Spill:
    """Blocks kept on disk. `put` gives a block's offset as a ticket, with which any thread may `get` it."""

    def __init__(self, folder: Path | None) -> None:
        self._file, self._lock = tempfile.TemporaryFile(dir=folder), threading.Lock()  # noqa: SIM115

    def put(self, block: csr_array) -> int:
        with self._lock:
            ticket = self._file.seek(0, os.SEEK_END)
            pickle.dump(block, self._file, pickle.HIGHEST_PROTOCOL)
        return ticket

    def get(self, ticket: int) -> csr_array:
        with self._lock:
            self._file.seek(ticket)
            return pickle.load(self._file)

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
