"""Builds the index's arrays: each row becomes its cell's centroid plus a product code of the residual."""

import math
from functools import partial
from typing import Any

import faiss
import numpy as np

from firth.nearest.inverted_lists import BLOCK, CODEWORDS, join_cells, pack_cell, rotate
from firth.numerics.arrays import ROUNDING, Array, Floats, Ints, blocks, groups, unit
from firth.runtime.progress import track
from firth.runtime.threads import allowed_threads, in_parallel, one_blas_thread, one_faiss_thread
from firth.storage.vectors import Vectors, quantize

MOST_CELLS = 4096  # Past this, clustering would grow faster than the model.
LARGEST_CELL = 8192  # Copies of one vector would otherwise make a cell of any size.
SAMPLES_A_CELL, ROUNDS, CODEBOOK_SAMPLE, MOST_HALVINGS = 32, 5, 2048, 3
NARROWEST = 128  # Narrower vectors are padded with zeros, which buys them more bits for each dimension.


def encode_index(vectors: Vectors, rows: Ints, random: np.random.Generator) -> dict[str, Array]:
    cells = _cluster(vectors, rows, random)
    sizes, assignments = np.array(list(map(len, cells)), np.uint32), np.zeros(len(vectors), np.uint16)
    assignments[np.concatenate(cells)] = np.arange(len(cells)).repeat(sizes)
    angles = 2 * np.pi * random.random(max(NARROWEST, vectors.dim + -vectors.dim % 4) // 2)
    phases = np.exp(1j * angles).astype(np.complex64).view(np.float32)
    # The codebook is learnt from eight residuals of each of many cells, drawn in proportion to their sizes.
    drawn = random.choice(len(cells), CODEBOOK_SAMPLE // 8, p=sizes / len(rows))
    members = (vectors.unit(random.choice(cells[number], 128)) for number in drawn)
    samples = rotate(np.array([some[:8] - some.mean(axis=0) for some in members]), phases)
    widest = max(map(_spread, samples))
    scaled = [part * 2 ** _halvings(_spread(part), widest) for part in samples]
    quantizer, stretch = _train_quantizer(np.concatenate(scaled))

    def encode(cell: Ints) -> tuple[dict[str, Any], Array]:
        points = rotate(vectors.unit(cell), phases)
        (centroid,), (to_unit,), (length,) = quantize(points.mean(axis=0, keepdims=True), "int8")
        residuals = points - centroid * (to_unit * length)
        spread = _spread(residuals)
        halvings = _halvings(spread, widest) if len(cell) >= BLOCK else 0  # Each scale costs a search time.
        codes = quantizer.compute_codes(residuals * 2**halvings)
        lost = residuals - quantizer.decode(codes) * (stretch / 2**halvings)
        # An error along the residual itself counts extra, since the queries that want the row point that way.
        along = np.vecdot(lost, residuals).clip(0) / np.linalg.norm(residuals, axis=1).clip(ROUNDING)
        return {
            "centroids": centroid,
            "scales": to_unit * length,
            "spreads": np.float32(spread),
            "errors": np.hypot(np.linalg.norm(lost, axis=1), 2 * along).max(),
            "halvings": np.uint8(halvings),
        }, pack_cell(np.dstack([codes & 15, codes >> 4]).reshape(len(cell), -1), cell)

    encoded = in_parallel(encode, track("Building the index", cells), allowed_threads())
    described, packed = zip(*encoded, strict=True)
    arrays = {name: np.array([cell[name] for cell in described]) for name in described[0]}
    arrays["codebook"] = faiss.vector_to_array(quantizer.centroids).reshape(-1, CODEWORDS, 2) * stretch
    return dict(arrays, phases=phases, sizes=sizes, assignments=assignments, lists=join_cells(packed))


def _cluster(vectors: Vectors, rows: Ints, random: np.random.Generator) -> list[Ints]:
    """Spherical k-means, learnt from a sample. numpy's BLAS is newer and faster than the one in FAISS."""
    count = max(1, min(round(2.2 * math.sqrt(len(rows))), len(rows) // 100, MOST_CELLS))
    sample = np.sort(random.choice(rows, min(len(rows), count * SAMPLES_A_CELL), replace=False))
    cells = [sample[:0]] * count

    def closest(centres: Floats, some: Ints) -> Ints:
        return np.asarray((vectors.unit(some) @ centres.T).argmax(axis=1), np.uint16)

    with one_blas_thread() as threads:
        for points in track("Clustering", [sample] * ROUNDS + [rows]):
            # A cell starts at a random point. One that has no other would stay there, so it starts again.
            cells = [cell if len(cell) > 1 else random.choice(sample, 1) for cell in cells]
            centres = unit(np.array([vectors.unit(cell).sum(axis=0) for cell in cells]))
            parts = (points[block] for block in blocks(len(points), 1, 512))
            labels = np.concatenate(list(in_parallel(partial(closest, centres), parts, threads)))
            cells = [points[places] for places in groups(labels, count)]
    return [cell[part] for cell in cells for part in blocks(len(cell), 1, LARGEST_CELL)]


def _train_quantizer(sample: Floats) -> tuple[Any, float]:
    """Sixteen points for each pair of coordinates, and the factor by which to stretch them.

    Nearest codewords shrink a residual, which would bias the estimates of the best rows downwards.
    """
    quantizer: Any = faiss.ProductQuantizer(sample.shape[1], sample.shape[1] // 2, 4)
    quantizer.cp.niter, quantizer.cp.min_points_per_centroid = 8, 1
    with one_faiss_thread():
        quantizer.train(sample)
        kept = float(np.vdot(quantizer.decode(quantizer.compute_codes(sample)), sample))
    return quantizer, float(np.vdot(sample, sample)) / kept if kept > 0 else 1.0


def _spread(residuals: Floats) -> float:
    return math.sqrt(np.vdot(residuals, residuals) / len(residuals))


def _halvings(spread: float, widest: float) -> int:
    """How often the codebook is halved for a cell.

    In many models rare words lie far closer together than frequent ones, and one scale would suit neither.
    """
    return sum(spread < widest / 2**level for level in range(1, MOST_HALVINGS + 1))
