"""Counts a corpus a part at a time, and adds the parts up a band of rows at a time.

Neither the corpus nor the whole matrix is ever in memory. Spark does the same sum with a shuffle.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy.sparse import csr_array

from firth.numerics.arrays import Array
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel
from firth_trainer.corpus.encoded import END, IdFile
from firth_trainer.counting.disk import Spill

BAND = 1 << 22  # A band of rows has at most this many entries, which is a fraction of a second's work.
BYTES_PER_ENTRY = 100  # This covers a thread's band, those in its queue, and the copies that adding makes.


class Part(NamedTuple):
    ids: Array
    own: slice  # the rest of `ids` belongs to the neighbouring parts
    text: int  # the number of the text in which it starts


Rows = Callable[[slice], csr_array]


@dataclass(frozen=True)
class Tally:
    """One kind of count. Counts are whole numbers, so their sum is the same in any order."""

    of: Callable[[Part], Rows]  # prepares a part, and gives a function that counts any band of rows in it
    longest: Array  # for each row, the most entries that it can have
    bytes_per_id: int  # the working memory for each word of a part
    margin: int | None = None  # ids that it looks at beyond a part's ends. None: it needs whole texts

    def bands(self, megabytes: float) -> list[slice]:
        size = max(1, min(BAND, int(megabytes * 1e6) // BYTES_PER_ENTRY))
        cuts = np.flatnonzero(np.diff(np.cumsum(self.longest) // size)) + 1
        return list(itertools.starmap(slice, itertools.pairwise([0, *cuts.tolist(), len(self.longest)])))

    def parts(self, ids: IdFile, megabytes: float, text: int = 0) -> Iterator[Part]:
        size, margin, start = 2 * max(1, int(megabytes * 1e6) // self.bytes_per_id // 2), self.margin, 0
        for block in ids.blocks(size, whole_texts=margin is None):
            lead, stop, texts = min(start, margin or 0), start + len(block), np.count_nonzero(block == END)
            own = slice(lead, lead + len(block))
            if margin:
                block = ids.read(start - lead, stop + margin)
            yield Part(block, own, text)
            start, text = stop, text + int(texts)


class Counter(Protocol):
    """A corpus, here or on a cluster."""

    def texts(self) -> int: ...

    def sum(self, tally: Tally) -> Iterator[csr_array]:
        """The counts of the whole corpus, as successive bands of rows."""


@dataclass(frozen=True)
class LocalCounter:
    ids: IdFile
    megabytes: float
    threads: int

    def texts(self) -> int:
        return sum(int(np.count_nonzero(block == END)) for block in self.ids.blocks())

    def sum(self, tally: Tally) -> Iterator[csr_array]:
        bands = tally.bands(self.megabytes / 2 / self.threads)
        tickets: list[list[int]] = [[] for _ in bands]
        with closing(Spill(self.ids.folder)) as spill:
            with Progress("Counting", len(self.ids), "words") as progress:
                for part in tally.parts(self.ids, self.megabytes / 2):
                    blocks = in_parallel(tally.of(part), bands, self.threads)
                    for band, block in zip(tickets, blocks, strict=True):
                        band.append(spill.put(block))
                        progress.advance((part.own.stop - part.own.start) / len(bands))

            def total(band: Sequence[int]) -> csr_array:
                half = len(band) // 2
                return total(band[:half]) + total(band[half:]) if half else spill.get(band[0])

            with Progress("Adding up", len(bands)) as progress:
                for block in in_parallel(total, tickets, self.threads):
                    yield block
                    progress.advance()


def tabulate(rows: Array, columns: Array, shape: tuple[int, int]) -> csr_array:
    """How often each (row, column) occurs."""
    return csr_array((np.ones(len(rows), np.int64), (rows, columns)), shape)
