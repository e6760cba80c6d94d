"""The approximate index: inverted lists of one-bit RaBitQ codes (Gao and Long 2024), used in place.

It only proposes candidates. Scores always come from the stored vectors.
"""

import math
from typing import Any, NamedTuple

import faiss
import numpy as np

from firth.numerics.arrays import Array, Floats, Ints, blocks, unit
from firth.runtime import budget
from firth.runtime.progress import Progress
from firth.runtime.threads import one_faiss_thread
from firth.storage.vectors import Vectors

WIDEST_CODE = 1024  # bits; wider vectors are projected down
NARROWEST_CODE = 192  # narrower ones are spread out, since so few bits would tell little apart
QUERY_BITS = 4
SAMPLES_A_CELL = 120
SAMPLE_VALUES = 80_000_000  # bounds the memory that clustering takes
KMEANS_ROUNDS = 10


class SearchParameters(NamedTuple):
    """How hard one search looks."""

    nprobe: int  # cells visited
    candidates: int  # rows rescored


class Index:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self._rotation, self._bytes = arrays["rotation"], arrays["faiss"]  # FAISS points into these bytes
        self._index = faiss.read_index(faiss.ZeroCopyIOReader(faiss.swig_ptr(self._bytes), self._bytes.size))
        self.cells: int = self._index.nlist
        self._cell_size = self._index.ntotal / self.cells
        self._width = self._rotation.shape[1]

    def work(self, reach: SearchParameters) -> int:
        """In the units of `budget`, as measured beside a scan."""
        codes = min(reach.nprobe, self.cells) * self._cell_size
        return int(
            self.cells * self._width + codes * (40 + self._width / 4) + reach.candidates * 10 * self._width
        )

    def cell_ranks(self, queries: Floats) -> Ints:
        """For each query, the place of each cell in the order of visiting."""
        centroids = self._index.quantizer.reconstruct_n(0, self.cells)
        return np.argsort(np.argsort(-(queries @ self._rotation) @ centroids.T))

    def candidates(self, query: Floats, reach: SearchParameters) -> Ints:
        budget.spend(self.work(reach))
        # Parameters of its own make each call safe beside any other thread's.
        parameters = faiss.IVFRaBitQSearchParameters()
        parameters.nprobe, parameters.qb, parameters.centered = reach.nprobe, QUERY_BITS, True
        rotated = query @ self._rotation
        estimates, rows = np.empty(reach.candidates, np.float32), np.empty(reach.candidates, np.int64)
        point = faiss.swig_ptr
        self._index.search_c(1, point(rotated), len(rows), point(estimates), point(rows), parameters)
        return rows[rows >= 0]


def build_index(vectors: Vectors, rows: Ints, random: np.random.Generator) -> tuple[dict[str, Array], Ints]:
    """The index of `rows`, and each row's cell.

    The products run in numpy, whose BLAS is newer and faster than the one in FAISS.
    """
    width = min(max(-(-vectors.dim // 64) * 64, NARROWEST_CODE), WIDEST_CODE)
    rotation = _random_rotation(vectors.dim, width, random)
    cells = max(1, min(round(2.2 * math.sqrt(len(rows))), len(rows) // 100))
    sample = np.sort(
        random.choice(rows, min(len(rows), cells * SAMPLES_A_CELL, SAMPLE_VALUES // width), replace=False)
    )
    centroids = _spherical_kmeans(_rotated(vectors, sample, rotation), cells, random)
    quantizer = faiss.IndexFlatIP(width)
    quantizer.add(centroids)
    index: Any = faiss.IndexIVFRaBitQ(quantizer, width, cells, faiss.METRIC_INNER_PRODUCT)
    index.is_trained = True  # RaBitQ learns nothing beyond the centroids
    all_assignments = np.zeros(len(vectors), np.int32)
    with Progress("Building the index", len(rows)) as progress, one_faiss_thread():
        for block in blocks(len(rows), width, 1 << 20):
            ids = rows[block].astype(np.int64)
            rotated = _rotated(vectors, ids, rotation)
            all_assignments[ids] = assignments = _closest(rotated, centroids)
            index.add_core(
                len(ids), faiss.swig_ptr(rotated), faiss.swig_ptr(ids), faiss.swig_ptr(assignments)
            )
            progress.advance(len(ids))
    return {"rotation": rotation, "faiss": faiss.serialize_index(index)}, all_assignments


def _rotated(vectors: Vectors, rows: Ints, rotation: Floats) -> Floats:
    rotated = np.empty((len(rows), rotation.shape[1]), np.float32)
    for block in blocks(len(rows), vectors.dim):
        rotated[block] = vectors.unit(rows[block]) @ rotation
    return rotated


def _random_rotation(dim: int, width: int, random: np.random.Generator) -> Floats:
    """Spreads every direction over all the bits, which RaBitQ's error bound needs."""
    basis = np.linalg.qr(random.standard_normal((max(dim, width), min(dim, width))))[0]
    return np.ascontiguousarray(basis if dim >= width else basis.T, np.float32)


def _closest(points: Floats, centroids: Floats) -> Ints:
    return np.concatenate([(points[b] @ centroids.T).argmax(axis=1) for b in blocks(len(points), 1, 1024)])


def _spherical_kmeans(points: Floats, cells: int, random: np.random.Generator) -> Floats:
    centroids = points[random.choice(len(points), cells, replace=False)]
    with Progress("Clustering", KMEANS_ROUNDS) as progress:
        for _ in range(KMEANS_ROUNDS):
            assignments = _closest(points, centroids)
            members = np.split(
                np.argsort(assignments), np.cumsum(np.bincount(assignments, minlength=cells))[:-1]
            )
            # A cell of one point stays stuck on it, so it starts again elsewhere.
            sums = [points[m].sum(axis=0) if len(m) > 1 else random.choice(points) for m in members]
            centroids = unit(np.array(sums))
            progress.advance()
    return centroids
