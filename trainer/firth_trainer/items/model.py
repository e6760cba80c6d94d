"""Completes a model of items with what its log says of their companions."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from firth.build.contents import Contents
from firth.items.companions import COMPANIONS, Companions, companions_section
from firth.numerics.arrays import Array, Ints
from firth.space import Space
from firth_trainer.corpus.encoded import Corpus
from firth_trainer.items import order
from firth_trainer.items.counting import count_companions, merged
from firth_trainer.items.fitting import fit_to_companions
from firth_trainer.settings import TrainSettings


def with_companions(contents: Contents, corpus: Corpus, threads: int) -> Contents:
    """For the counting methods, whose vectors stay as the method defines them."""
    contents, companions, _ = _counted(contents, corpus, threads, None)
    if isinstance(contents.vectors, np.ndarray):
        contents.vectors[np.diff(companions.indptr) == 0] = 0  # Such an item has met only itself.
    return contents


def with_fitted_vectors(
    contents: Contents, corpus: Corpus, settings: TrainSettings, threads: int, start: Space | None
) -> Contents:
    """For the predictive methods. `start` is the model of `--init`: its items outside the log do not move."""
    contents, companions, rows = _counted(contents, corpus, threads, start)
    size = len(contents.words)
    movable = np.zeros(size, bool)
    movable[rows] = True
    if start and settings.freeze:
        movable[: len(start.words)] = False
    vectors = np.ascontiguousarray(contents.vectors[:size], np.float32)
    counts = _counts(contents, corpus, rows)
    fit_to_companions(vectors, companions, counts, movable, settings.seed, threads)
    return replace(contents, vectors=vectors)


def _counts(contents: Contents, corpus: Corpus, rows: Ints) -> Array:
    """The model's counts, or the log's own where training started from a model without any."""
    if contents.counts is not None:
        return contents.counts
    seen = np.zeros(len(contents.words), np.int64)
    seen[rows[rows >= 0]] = corpus.vocabulary.counts[rows >= 0]
    return seen


def _counted(
    contents: Contents, corpus: Corpus, threads: int, start: Space | None
) -> tuple[Contents, csr_array, Ints]:
    """The model with its section, the matrix in that, and the model's row for each item of the corpus."""
    row_of = {item: row for row, item in enumerate(contents.words)}
    rows = np.array([row_of.get(item, -1) for item in corpus.vocabulary.words], np.int32)
    earlier = start.part(Companions) if start else None
    matrix = merged(count_companions(corpus, threads), rows, len(row_of), earlier)
    trends, decay = (
        order.trends(corpus, rows, _counts(contents, corpus, rows)),
        order.decay(corpus, matrix, rows),
    )
    section = companions_section(contents.words, matrix.indptr, matrix.indices, matrix.data, trends, decay)
    return replace(contents, sections=contents.sections | {COMPANIONS: section}), matrix, rows
