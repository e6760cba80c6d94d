"""Counts each item's companions in a log, and keeps the heaviest."""

import numpy as np
from scipy.sparse import csr_array, vstack

from firth.items.companions import WINDOW, Companions
from firth.numerics.arrays import Ints, owners
from firth_trainer.corpus.encoded import Corpus
from firth_trainer.counting.summing import count_locally
from firth_trainer.counting.window import HARMONIC_UNIT, distance_weights, window_tally

MOST_COMPANIONS = 100
MEGABYTES = 200  # Counts beyond this much memory wait on disk.


def count_companions(corpus: Corpus, threads: int) -> csr_array:
    """A row and a column for each item of the corpus's vocabulary."""
    weights, counts = distance_weights("harmonic", WINDOW), corpus.vocabulary.counts
    tally = window_tally(counts, len(counts), weights, weights)
    bands, first = [], 0
    for band in count_locally(corpus.ids, MEGABYTES, threads, tally):
        # An item seen twice is not its own companion.
        band.data[band.indices == first + owners(band.indptr)] = 0
        band.eliminate_zeros()
        bands.append((_heaviest(band) / HARMONIC_UNIT).astype(np.float32))
        first += band.shape[0]
    return vstack(bands, format="csr")


def merged(counted: csr_array, rows: Ints, size: int, earlier: Companions | None) -> csr_array:
    """In the numbering of a model of `size` items, where the log's items are at `rows`.

    `earlier` holds the companions of the model that training started from, whose rows come first.
    """
    total = _renumbered(counted, rows, size)
    if earlier and len(earlier.others):
        arrays = earlier.weights, earlier.others.astype(np.int64), earlier.starts.astype(np.int64)
        total += _renumbered(csr_array(arrays), earlier.rows, size)
    return _heaviest(total)


def _renumbered(matrix: csr_array, rows: Ints, size: int) -> csr_array:
    first, second = rows[owners(matrix.indptr)], rows[matrix.indices]
    kept = (first >= 0) & (second >= 0)
    return csr_array((matrix.data[kept], (first[kept], second[kept])), (size, size))


def _heaviest(matrix: csr_array) -> csr_array:
    """Each row's largest entries, in falling order. Of equals, the earlier and so commoner item wins."""
    matrix.sort_indices()
    rows = owners(matrix.indptr)
    order = np.lexsort((-matrix.data, rows))[np.arange(len(rows)) - matrix.indptr[rows] < MOST_COMPANIONS]
    starts = np.append(0, np.minimum(np.diff(matrix.indptr), MOST_COMPANIONS).cumsum())
    return csr_array((matrix.data[order], matrix.indices[order], starts), matrix.shape)
