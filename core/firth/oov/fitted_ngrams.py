"""N-gram vectors fitted to a finished model, so that a word's mean gives its vector (Zhao et al. 2018)."""

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints, blocks
from firth.numerics.pca import principal_subspace
from firth.oov.derived import Derived
from firth.oov.forms import keys_of
from firth.oov.hidden_words import visible_rows
from firth.oov.subwords import Subwords, subwords_section
from firth.space import Space
from firth.storage.layout import Section
from firth.tokenization.ngrams import ngram_buckets
from firth.tokenization.normal_forms import LONGEST_WORD

HASHING = 3, 5, (1 << 32) - 1
FITTED_WORDS = 100_000
AXES = 48  # Spelling predicts only the broad directions of a space.
WORDS_PER_NGRAM, MOST_NGRAMS = 3, 22_000
LEAST_USES = 3
RIDGE = 0.04
ROUNDS = 6


class FittedNGrams:
    SECTION = "fitted_ngrams"

    def __init__(self, space: Space) -> None:
        self.section = space.part(Derived).section(self.SECTION, _fit)
        self.centre: Floats = self.section.arrays["centre"]  # The mean of the unit vectors.
        self.length: float = self.section.settings["length"]  # That of a typical vector.
        self.offset = Subwords(self.section).vector  # From the centre, given a key.


class _Sums:
    """A sparse matrix of ones, which sums rows of a table. Sums of equally many rows are taken together."""

    def __init__(self, groups: Ints, members: Ints, size: int) -> None:
        self._size, self._parts = size, list[tuple[Ints, Ints]]()
        counts = np.bincount(groups, minlength=size)
        members, starts = members[np.argsort(groups, kind="stable")], counts.cumsum() - counts
        for count in np.unique(counts[counts > 0]).tolist():
            alike = np.flatnonzero(counts == count)
            for block in blocks(len(alike), count * AXES, 1 << 17):
                self._parts.append((alike[block], members[starts[alike[block], None] + np.arange(count)]))

    def __matmul__(self, table: Floats) -> Floats:
        sums = np.zeros((self._size, table.shape[1]), np.float32)
        for groups, members in self._parts:
            sums[groups] = np.einsum("gmd->gd", table.take(members, axis=0))
        return sums


def _fit(space: Space) -> Section:
    rows = visible_rows(space, FITTED_WORDS)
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
    """Ridge regression, by conjugate gradients with Jacobi's preconditioner, for all axes at once."""
    by_word, by_ngram = _Sums(words, ngrams, len(targets)), _Sums(ngrams, words, size)
    diagonal = (np.bincount(ngrams, weights[words] ** 2, size) + RIDGE).astype(np.float32)[:, None]
    weights = weights.astype(np.float32)[:, None]
    residual = by_ngram @ (targets * weights)
    table, step, before = np.zeros_like(residual), np.zeros_like(residual), np.float32(1)
    tiny = np.float32(1e-20)
    for _ in range(ROUNDS):
        scaled = residual / diagonal
        progress = np.einsum("nd,nd->d", residual, scaled)
        step, before = scaled + step * (progress / (before + tiny)), progress
        change = by_ngram @ ((by_word @ step) * weights**2) + RIDGE * step
        length = progress / (np.einsum("nd,nd->d", step, change) + tiny)
        table += step * length
        residual -= change * length
    return table
