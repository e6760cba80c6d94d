"""What the order of a log tells: which items are rising, and how soon an item stops predicting the next."""

import numpy as np
from scipy.sparse import csr_array

from firth.items.recommending import SMOOTHING
from firth.numerics.arrays import Array, Ints
from firth_trainer.corpus.encoded import Corpus

# On a sparse part of UCI Online Retail, halving or doubling HALF_LIFE, PRIOR_COUNT or DECAY_PER_SLOPE gains
# under 0.001 of hit@10.
HALF_LIFE = 0.08  # An occurrence counts half as much for each such share of the log that follows it.
PRIOR_COUNT = 2.0  # Added to both counts of a trend, so that a rare item's stays near 1.
SAMPLE = 200_000  # ids from the end of the log
DECAY_PER_SLOPE, LEAST_DECAY, MOST_DECAY = 1.4, 0.4, 1.7


def trends(corpus: Corpus, rows: Ints, counts: Array) -> Array:
    """Each item's share of the latest sessions over its share of all. A shuffled log gives about 1.

    The log's items are at `rows` of the model. `counts` are the model's, which include any earlier logs.
    """
    size, start = len(corpus.ids), 0
    logged, recent = np.zeros(len(rows)), np.zeros(len(counts))
    for ids in corpus.ids.blocks():
        places = np.flatnonzero(ids >= 0)
        np.add.at(logged, ids[places], 0.5 ** ((size - start - places) / (HALF_LIFE * size)))
        start += len(ids)
    recent[rows[rows >= 0]] = logged[rows >= 0]
    return np.asarray((recent + PRIOR_COUNT) / (counts * (recent.sum() / counts.sum()) + PRIOR_COUNT))


def decay(corpus: Corpus, companions: csr_array, rows: Ints) -> float:
    """The power of the distance by which a basket's earlier items count less.

    It follows from how much better an item is predicted by the one before it than by the one before that.
    The two are equal where the order within a session means nothing.
    """
    ids = corpus.ids.read(max(0, len(corpus.ids) - SAMPLE), len(corpus.ids))
    ids = np.where(ids < 0, -1, rows[np.maximum(ids, 0)])
    ends = 2 + np.flatnonzero((ids[:-2] >= 0) & (ids[1:-1] >= 0) & (ids[2:] >= 0))
    if not len(ends):
        return 1.0
    totals, probabilities = companions.sum(axis=1) + SMOOTHING, []
    for distance in (1, 2):
        earlier = ids[ends - distance]
        others = companions[earlier, ids[ends]] - 1 / distance  # less what this very pair added
        probabilities.append(1e-9 + float(np.mean(np.maximum(others, 0) / totals[earlier])))
    slope = np.log2(probabilities[0] / probabilities[1])
    return round(float(np.clip(DECAY_PER_SLOPE * slope, LEAST_DECAY, MOST_DECAY)), 2)
