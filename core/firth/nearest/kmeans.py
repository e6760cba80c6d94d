"""Spherical k-means. It runs in numpy, whose BLAS is newer and faster than the one in FAISS."""

from collections.abc import Callable

import numpy as np

from firth.numerics.arrays import Floats, Ints, blocks, unit
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel, one_blas_thread
from firth.storage.vectors import Vectors

SAMPLES_A_CELL = 32
ROUNDS = 5
ROWS_AT_ONCE = 512


def cluster(vectors: Vectors, rows: Ints, cells: int, random: np.random.Generator) -> list[Ints]:
    """`rows` in at most `cells` groups of similar direction. The centres are learnt from a sample."""
    sample = np.sort(random.choice(rows, min(len(rows), cells * SAMPLES_A_CELL), replace=False))
    centres = vectors.unit(random.choice(sample, cells, replace=False))
    with Progress("Clustering", ROUNDS * len(sample) + len(rows)) as progress:
        for _ in range(ROUNDS):
            # A cell of one point stays stuck on it, so it starts again elsewhere.
            groups = (
                group if len(group) > 1 else random.choice(sample, 1)
                for group in _groups(vectors, sample, centres, progress.advance)
            )
            centres = unit(np.array([vectors.unit(group).sum(axis=0) for group in groups]))
        return [group for group in _groups(vectors, rows, centres, progress.advance) if len(group)]


def _groups(vectors: Vectors, rows: Ints, centres: Floats, advance: Callable[[int], None]) -> list[Ints]:
    """For each centre, the rows that are nearest to it."""

    def closest(block: slice) -> Ints:
        return np.asarray((vectors.unit(rows[block]) @ centres.T).argmax(axis=1), np.uint16)

    parts = []
    with one_blas_thread() as threads:
        for part in in_parallel(closest, blocks(len(rows), 1, ROWS_AT_ONCE), threads):
            parts.append(part)
            advance(len(part))
    cells = np.concatenate(parts)
    ends = np.cumsum(np.bincount(cells, minlength=len(centres)))
    return np.split(rows[np.argsort(cells, kind="stable")], ends[:-1])
