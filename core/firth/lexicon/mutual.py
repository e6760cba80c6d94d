"""Finds the pairs of words that are each among the other's nearest."""

from typing import NamedTuple

import numpy as np

from firth.nearest.exact import nearest_others
from firth.numerics.arrays import Floats, Ints
from firth.storage.vectors import Vectors

SAMPLE = 2000  # words; a percentile from this many is within about a point


class Mutual(NamedTuple):
    first: Ints  # the smaller row of each pair
    second: Ints
    scores: Floats


def mutual_neighbors(vectors: Vectors, rows: Ints, k: int) -> Mutual:
    """Among `rows`, exactly; the nearest pair first."""
    found, scores = nearest_others(vectors, rows, k, rows)
    own = np.broadcast_to(rows[:, None], found.shape)
    forward, backward = own * len(vectors) + found, (found * len(vectors) + own)[found >= 0]
    chosen = (own < found) & np.isin(forward, backward)
    order = np.argsort(-scores[chosen], kind="stable")
    return Mutual(own[chosen][order], found[chosen][order], scores[chosen][order])


def neighbor_scores(vectors: Vectors, rows: Ints, k: int) -> Floats:
    """How near a word's k neighbours usually are, among `rows`: the cosines for an even sample of them."""
    found, scores = nearest_others(vectors, rows[:: max(1, len(rows) // SAMPLE)], k, rows)
    return scores[found >= 0]
