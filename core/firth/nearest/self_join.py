"""The nearest rows of very many queries at once, found a cell at a time.

Each cell is multiplied by all the queries that want it. That is as quick as reading codes, and the scores are
true.
"""

from collections.abc import Iterator

import numpy as np

from firth.nearest.cells import CellIndex
from firth.nearest.exact import Heaps
from firth.numerics.arrays import Array, Floats, Ints, blocks
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel, one_blas_thread
from firth.storage.vectors import Vectors

QUERY_VALUES = 10_000_000  # held in memory at once
SCORES_AT_ONCE = 200_000


def self_join(vectors: Vectors, index: CellIndex, asked: Ints, k: int, gap: float) -> tuple[Ints, Floats]:
    """As `exact.nearest` for the vectors of the rows `asked`, from the cells within `gap` of each."""
    chunks = list(blocks(len(asked), vectors.dim, QUERY_VALUES))
    members = [rows[vectors.scales[rows] > 0] for rows in index.members()]

    def join(queries: Floats) -> tuple[Ints, Floats]:
        def wishes(block: slice) -> Array:
            return np.packbits(index.gaps(queries[block]) <= gap, axis=0)

        def jobs(wanted: Array) -> Iterator[tuple[Ints, Ints, Floats]]:
            for cell, rows in enumerate(members):
                places, units = np.flatnonzero(np.unpackbits(wanted[:, cell])), vectors.unit(rows)
                for block in blocks(len(places), len(rows), SCORES_AT_ONCE):
                    yield places[block], rows, units
                progress.advance()

        def multiply(job: tuple[Ints, Ints, Floats]) -> tuple[Floats, Ints, Ints]:
            places, rows, units = job
            return queries.take(places, axis=0) @ units.T, rows, places

        wanted = np.concatenate(list(in_parallel(wishes, blocks(len(queries), 1, 512), threads)))
        heaps = Heaps(len(queries), k)
        for scored in in_parallel(multiply, jobs(wanted), threads, ahead=4):
            heaps.add(*scored)
        return heaps.best()

    with Progress("Finding neighbours", len(chunks) * len(members)) as progress, one_blas_thread() as threads:
        found, scores = zip(*(join(vectors.unit(asked[chunk])) for chunk in chunks), strict=True)
    return np.concatenate(found), np.concatenate(scores)
