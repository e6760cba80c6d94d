"""Completes a model of items with what its log says: their companions, and what is rising."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from firth.build.contents import Contents
from firth.items.companions import COMPANIONS, Companions, companions_section
from firth.items.recommending import SMOOTHING
from firth.numerics.arrays import Array, Ints
from firth.space import Space
from firth_trainer.corpus.encoded import Corpus
from firth_trainer.counting.settings import PRESETS
from firth_trainer.items.counting import count_companions, merged
from firth_trainer.items.fitting import fit_to_companions
from firth_trainer.settings import TrainSettings

# On a sparse part of UCI Online Retail, halving or doubling HALF_LIFE, PRIOR_COUNT or DECAY_PER_SLOPE gains
# under 0.001 of hit@10.
HALF_LIFE = 0.08  # An occurrence counts half as much for each such share of the log that follows it.
PRIOR_COUNT = 2.0  # Added to both counts of a trend, so that a rare item's stays near 1.
SAMPLE = 200_000  # The decay is estimated from so many ids at the log's end.
DECAY_PER_SLOPE, LEAST_DECAY, MOST_DECAY = 1.4, 0.4, 1.7


def with_companions(
    contents: Contents, corpus: Corpus, settings: TrainSettings, threads: int, start: Space | None = None
) -> Contents:
    """`start` is the model of `--init`. Those of its items that the log lacks do not move."""
    size, row_of = len(contents.words), {item: row for row, item in enumerate(contents.words)}
    rows = np.array([row_of.get(item, -1) for item in corpus.vocabulary.words], np.int32)
    matrix = merged(count_companions(corpus, threads), rows, size, start.part(Companions) if start else None)
    logged = np.bincount(rows[rows >= 0], corpus.vocabulary.counts[rows >= 0], size)
    counts = logged if contents.counts is None else contents.counts
    order = _trends(corpus, rows, counts), _decay(corpus, matrix, rows)
    section = companions_section(contents.words, matrix.indptr, matrix.indices, matrix.data, *order)
    contents = replace(contents, sections=contents.sections | {COMPANIONS: section})
    if settings.method in PRESETS:  # A counting method's vectors stay as the method defines them.
        if isinstance(contents.vectors, np.ndarray):
            contents.vectors[np.diff(matrix.indptr) == 0] = 0  # Such an item has met only itself.
        return contents
    movable = logged > 0
    if start and settings.freeze:
        movable[: len(start.words)] = False
    vectors = np.ascontiguousarray(contents.vectors[:size], np.float32)
    fit_to_companions(vectors, matrix, counts, movable, settings.seed, threads)
    return replace(contents, vectors=vectors)


def _trends(corpus: Corpus, rows: Ints, counts: Array) -> Array:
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


def _decay(corpus: Corpus, companions: csr_array, rows: Ints) -> float:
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
        others = companions[earlier, ids[ends]] - 1 / distance  # This pair's own weight is left out.
        probabilities.append(1e-9 + float(np.mean(np.maximum(others, 0) / totals[earlier])))
    slope = np.log2(probabilities[0] / probabilities[1])
    return round(float(np.clip(DECAY_PER_SLOPE * slope, LEAST_DECAY, MOST_DECAY)), 2)
