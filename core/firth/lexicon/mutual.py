"""Finds the pairs of words that are each among the other's nearest."""

from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Floats, Ints, blocks
from firth.runtime.progress import Progress
from firth.search.exact import QUERIES_AT_ONCE, nearest
from firth.storage.vectors import Vectors

SAMPLE = 2000  # words; a percentile from this many is within about a point


class Mutual(NamedTuple):
    first: Ints  # the smaller row of each pair
    second: Ints
    scores: Floats


def mutual_neighbors(vectors: Vectors, rows: Ints, k: int) -> Mutual:
    """Among `rows`, exactly; the nearest pair first."""
    found, scores = _others(vectors, rows, rows, k)
    own = np.broadcast_to(rows[:, None], found.shape)
    forward, backward = own * len(vectors) + found, (found * len(vectors) + own)[found >= 0]
    chosen = (own < found) & np.isin(forward, backward)
    order = np.argsort(-scores[chosen], kind="stable")
    return Mutual(own[chosen][order], found[chosen][order], scores[chosen][order])


def neighbor_scores(vectors: Vectors, rows: Ints, k: int) -> Floats:
    """How near a word's k neighbours usually are, among `rows`: the cosines for an even sample of them."""
    found, scores = _others(vectors, rows[:: max(1, len(rows) // SAMPLE)], rows, k)
    return scores[found >= 0]


def _others(vectors: Vectors, asked: Ints, among: Ints, k: int) -> tuple[Ints, Floats]:
    """The k nearest to each of `asked`, itself aside. Short results end in row -1."""
    found, scores = np.empty((len(asked), k), np.int64), np.empty((len(asked), k), np.float32)
    with Progress("Finding neighbours", len(asked), "words") as progress:
        for block in blocks(len(asked), 1, QUERIES_AT_ONCE):
            rows, cosines = nearest(vectors, vectors.unit(asked[block]), k + 1, among)
            # With equal vectors a word need not be its own first result.
            others = np.argsort(rows == asked[block, None], axis=1, kind="stable")[:, :k]
            found[block] = np.take_along_axis(rows, others, 1)
            scores[block] = np.take_along_axis(cosines, others, 1)
            progress.advance(len(rows))
    return found, scores
