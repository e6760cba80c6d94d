"""N-gram vectors fitted to a finished model, so that a word's mean gives its vector (Zhao et al. 2018)."""

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints, blocks
from firth.numerics.conjugate_gradients import conjugate_gradients
from firth.numerics.pca import principal_subspace
from firth.numerics.sums import weighted_sums
from firth.oov.derived import Derived
from firth.oov.forms import keys_of
from firth.oov.subwords import Subwords, subwords_section
from firth.space import Space
from firth.storage.layout import Section
from firth.tokenization.ngrams import ngram_buckets
from firth.tokenization.normal_forms import LONGEST_WORD

FEW_WORDS = 2000  # A smaller model cannot tell from letters what a word means.
HASHING = 3, 5, (1 << 32) - 1
FITTED_WORDS = 100_000
AXES = 48  # Spelling predicts only the broad directions of a space.
WORDS_PER_NGRAM, MOST_NGRAMS = 3, 22_000
LEAST_USES = 3
L2_PENALTY, ROUNDS = 0.04, 6  # These were chosen on words hidden from a skip-gram model of Wikipedia.


class FittedNGrams:
    SECTION = "fitted_ngrams"

    def __init__(self, space: Space) -> None:
        self.section = space.part(Derived).section(self.SECTION, _fit)
        self.centre: Floats = self.section.arrays["centre"]  # The mean of the unit vectors.
        self.length: float = self.section.settings["length"]  # That of a typical vector.
        self.offset = Subwords(self.section).vector  # From the centre, given a key.


def _fit(space: Space) -> Section:
    rows = space.frequency.most_frequent(FITTED_WORDS)
    sample = space.vectors.unit(rows[:: 1 + len(rows) * space.vectors.dim // 4_000_000])
    centre = sample.mean(axis=0)
    axes = np.ascontiguousarray(principal_subspace(sample - centre, AXES, 6).T)
    parts = blocks(len(rows), space.vectors.dim)
    targets = np.concatenate([(space.vectors.unit(rows[block]) - centre) @ axes.T for block in parts])
    ids, offsets = ngram_buckets([key[:LONGEST_WORD] for key in keys_of(space, rows)], *HASHING)
    distinct, columns, uses = np.unique(ids, return_inverse=True, return_counts=True)
    kept = np.zeros(len(distinct), bool)
    kept[np.argsort(-uses, kind="stable")[: min(len(space.words) // WORDS_PER_NGRAM, MOST_NGRAMS)]] = True
    kept &= uses >= LEAST_USES
    sizes = np.diff(offsets)
    words, columns = np.arange(len(rows)).repeat(sizes)[kept[columns]], columns[kept[columns]]
    table = _least_squares(words, (kept.cumsum() - 1)[columns], 1 / sizes.clip(1), targets, int(kept.sum()))
    section = subwords_section(table, *HASHING, used=distinct[kept], precision="int8")
    settings = {**section.settings, "length": float(space.vectors.norms[rows].mean(dtype=np.float64))}
    return Section({**section.arrays, "basis": axes, "centre": centre}, settings)


def _least_squares(words: Ints, ngrams: Ints, weights: Array, targets: Floats, size: int) -> Floats:
    """Ridge regression on a sparse matrix, whose entries are `weights[words]`. `words` is sorted."""
    values, order = weights[words].astype(np.float32), ngrams.argsort(kind="stable")
    by_word = ngrams, values, words.searchsorted(np.arange(len(targets) + 1))
    by_ngram = words[order], values[order], ngrams[order].searchsorted(np.arange(size + 1))
    return conjugate_gradients(
        lambda table: weighted_sums(weighted_sums(table, *by_word), *by_ngram) + L2_PENALTY * table,
        weighted_sums(targets, *by_ngram),
        np.bincount(ngrams, values**2, size) + L2_PENALTY,
        ROUNDS,
    )
