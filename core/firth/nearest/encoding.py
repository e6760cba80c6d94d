"""Builds the index's arrays: each row becomes its cell's centroid plus a product code of the residual."""

import math
from typing import Any, NamedTuple

import faiss
import numpy as np

from firth.nearest.inverted_lists import BLOCK, CODEWORDS, join_cells, pack_cell
from firth.nearest.kmeans import cluster
from firth.nearest.rotation import random_phases, rotate
from firth.numerics.arrays import ROUNDING, Array, Floats, Ints
from firth.runtime.progress import Progress
from firth.runtime.threads import allowed_threads, in_parallel, one_faiss_thread
from firth.storage.vectors import Vectors, quantize

MOST_CELLS = 4096  # past this, clustering would grow faster than the model
LARGEST_CELL = 8192  # rows; copies of one vector would otherwise make a cell of any size
CODEBOOK_SAMPLE = 2048
MOST_HALVINGS = 3


class _Cell(NamedTuple):
    centroid: Array  # int8
    scale: float
    spread: float  # the root mean square of the residuals' lengths
    error: float  # the largest difference between a residual and its code
    halvings: int
    packed: Array


def encode_index(vectors: Vectors, rows: Ints, random: np.random.Generator) -> dict[str, Array]:
    count = min(round(2.2 * math.sqrt(len(rows))), len(rows) // 100, MOST_CELLS)
    groups = [
        part
        for group in cluster(vectors, rows, max(1, count), random)
        for part in np.array_split(group, math.ceil(len(group) / LARGEST_CELL))
    ]
    assignments = np.zeros(len(vectors), np.uint16)
    for number, group in enumerate(groups):
        assignments[group] = number
    phases = random_phases(vectors.dim, random)
    samples = rotate(_sample_residuals(vectors, groups, random), phases)
    widest = max(map(_spread, samples))
    sample = np.concatenate([part * 2 ** _halvings(_spread(part), widest) for part in samples])
    quantizer = _Quantizer(sample)

    def encode(group: Ints) -> _Cell:
        centroid, scale, residuals = _residuals(rotate(vectors.unit(group), phases))
        spread = _spread(residuals)
        halvings = _halvings(spread, widest) if len(group) >= BLOCK else 0  # each scale costs a search time
        codes, decoded = quantizer.encode(residuals * 2**halvings)
        lengths, lost = np.sqrt(np.vecdot(residuals, residuals)), residuals - decoded / 2**halvings
        # An error along the residual itself counts extra, since the queries that want the row point that way.
        along = np.maximum(np.vecdot(lost, residuals), 0) / np.maximum(lengths, ROUNDING)
        errors = np.sqrt(np.vecdot(lost, lost) + (2 * along) ** 2)
        return _Cell(centroid, scale, spread, errors.max(), halvings, pack_cell(codes, group))

    cells = []
    with Progress("Building the index", len(rows)) as progress:
        for group, cell in zip(groups, in_parallel(encode, groups, allowed_threads()), strict=True):
            cells.append(cell)
            progress.advance(len(group))
    centroids, scales, spreads, errors, halvings, packed = zip(*cells, strict=True)
    return {
        "phases": phases,
        "codebook": quantizer.codebook,
        "centroids": np.array(centroids),
        "scales": np.array(scales, np.float32),
        "spreads": np.array(spreads, np.float32),
        "errors": np.array(errors, np.float32),
        "halvings": np.array(halvings, np.uint8),
        "sizes": np.array([len(group) for group in groups], np.uint32),
        "assignments": assignments,
        "lists": join_cells(packed),
    }


class _Quantizer:
    """Sixteen points for each pair of coordinates."""

    def __init__(self, sample: Floats) -> None:
        width = sample.shape[1]
        self._pq: Any = faiss.ProductQuantizer(width, width // 2, 4)
        self._pq.cp.niter, self._pq.cp.min_points_per_centroid = 8, 1
        with one_faiss_thread():
            self._pq.train(sample)
            kept = float(np.vdot(self._pq.decode(self._pq.compute_codes(sample)), sample))
        # Nearest codewords shrink a residual, which would bias the estimates of the best rows downwards.
        self._stretch = float(np.vdot(sample, sample)) / kept if kept > 0 else 1.0
        points = faiss.vector_to_array(self._pq.centroids).reshape(-1, CODEWORDS, 2)
        self.codebook: Floats = points * self._stretch

    def encode(self, residuals: Floats) -> tuple[Array, Floats]:
        """A code for each pair of coordinates, and the vectors that the codes stand for."""
        both = self._pq.compute_codes(residuals)
        codes = np.stack([both & 15, both >> 4], axis=2).reshape(len(both), -1)
        return codes, self._pq.decode(both) * self._stretch


def _residuals(points: Floats) -> tuple[Array, float, Floats]:
    """The mean of `points` as int8 and its scale, and what each point differs from that by."""
    stored, to_unit, length = quantize(points.mean(axis=0, keepdims=True), "int8")
    scale = float(to_unit[0] * length[0])
    return stored[0], scale, points - stored.astype(np.float32) * np.float32(scale)


def _sample_residuals(vectors: Vectors, groups: list[Ints], random: np.random.Generator) -> Floats:
    """Eight residuals from each of many cells. A cell is drawn in proportion to its size."""
    sizes, parts = np.array([len(group) for group in groups]), []
    for cell in random.choice(len(groups), CODEBOOK_SAMPLE // 8, p=sizes / sizes.sum()):
        members = vectors.unit(random.choice(groups[cell], 128))
        parts.append(members[:8] - members.mean(axis=0))
    return np.array(parts)


def _spread(residuals: Floats) -> float:
    return math.sqrt(np.vdot(residuals, residuals) / len(residuals))


def _halvings(spread: float, widest: float) -> int:
    """How often the codebook is halved for a cell.

    In many models rare words lie far closer together than frequent ones, and one scale would suit neither.
    """
    return sum(spread < widest / 2**level for level in range(1, MOST_HALVINGS + 1))
