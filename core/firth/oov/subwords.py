"""Vectors of character n-grams: trained with the words, as fastText's are, or fitted to a finished model."""

from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Array, Floats, blocks, owners, top_k
from firth.numerics.pca import principal_subspace
from firth.numerics.sums import each_times, weighted_sums
from firth.oov.forms import derived
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Precision, dequantize, pack_vectors
from firth.tokenization.ngrams import ngram_buckets
from firth.tokenization.normal_forms import LONGEST_WORD, key_of

SUBWORDS = "subwords"  # The section of trained n-grams. The constants below are for fitted ones.
FEW_WORDS = 2000  # A smaller model cannot tell from letters what a word means.
HASHING = 3, 5, (1 << 32) - 1
FITTED_WORDS = 100_000
AXES = 48  # Spelling predicts only the broad directions of a space.
WORDS_PER_NGRAM, MOST_NGRAMS, LEAST_USES = 3, 22_000, 3  # These keep the section to 16 bytes a word.
# An n-gram's vector is GAIN × the sum of its words / (their count + SHRINKAGE). On the words that a cut of
# spaCy's vectors lacks, that is as good as ridge regression.
GAIN, SHRINKAGE = 3, 10


def subwords_section(
    vectors: Array,
    shortest: int,
    longest: int,
    buckets: int,
    *,
    used: Array | None = None,
    precision: Precision | None = None,
) -> Section:
    """`vectors` has a row for each bucket, or for each of `used`, the rising ids of those that are kept.

    Without a `precision` the rows are stored as they are, so a mapped array is never loaded.
    """
    # Rows are stored in their own basis, so that turning the model's space rewrites one small matrix.
    arrays = {"vectors": vectors, "basis": np.eye(vectors.shape[1], dtype=np.float32)}
    if used is not None:
        arrays["used"] = used.astype(np.uint32)
    if precision and precision != vectors.dtype.name:
        packed = pack_vectors(vectors, precision)
        arrays["vectors"], arrays["scales"] = packed["directions"], packed["scales"] * packed["norms"]
    return Section(arrays, {"shortest": shortest, "longest": longest, "buckets": buckets}, ("basis",))


class Subwords:
    def __init__(self, section: Section) -> None:
        self.section, self._arrays = section, section.arrays
        self._hashing = [section.settings[key] for key in ("shortest", "longest", "buckets")]

    def vectors(self, words: Sequence[str]) -> Floats:
        """The mean of each word's n-gram vectors. A bucket that was not kept counts as zeros."""
        rows, starts = ngram_buckets(words, *self._hashing)
        table, sizes = self._arrays["vectors"], np.diff(starts)
        weights = (1 / sizes.repeat(sizes)).astype(np.float32)
        if (used := self._arrays.get("used")) is not None:
            places = used.searchsorted(rows)
            kept = np.flatnonzero(places < len(used))
            kept = kept[used[places[kept]] == rows[kept]]
            rows, weights, starts = places[kept], weights[kept], kept.searchsorted(starts)
        if "scales" in self._arrays:
            weights *= self._arrays["scales"][rows]
        return each_times(weighted_sums(table, rows, weights, starts, dequantize), self._arrays["basis"])


def trained_ngrams(space: Space) -> Subwords:
    """They may be gigabytes, of which a word reads a few rows, so their checksum is not tested."""
    return Subwords(space.file.section(SUBWORDS, verify=False))


class FittedNGrams(Subwords):
    """Its `vectors`, of keys, lead from the centre of the space."""

    SECTION = "fitted_ngrams"

    def __init__(self, space: Space) -> None:
        super().__init__(derived(space, self.SECTION, _fit))
        self.centre: Floats = self.section.arrays["centre"]  # The mean of the unit vectors.
        self.length: float = self.section.settings["length"]  # That of a typical vector.


def _fit(space: Space) -> Section:
    rows = space.frequency.most_frequent(FITTED_WORDS)
    sample = space.vectors.unit(rows[:: 1 + len(rows) * space.vectors.dim // 4_000_000])
    centre = sample.mean(axis=0)
    axes = np.ascontiguousarray(principal_subspace(sample - centre, AXES, 6).T)
    parts = blocks(len(rows), space.vectors.dim)
    targets = np.concatenate([(space.vectors.unit(rows[block]) - centre) @ axes.T for block in parts])
    ids, starts = ngram_buckets([key_of(space.words[row])[:LONGEST_WORD] for row in rows.tolist()], *HASHING)
    distinct, uses = np.unique(ids, return_counts=True)
    kept = np.zeros(len(distinct), bool)
    kept[top_k(uses, min(len(space.words) // WORDS_PER_NGRAM, MOST_NGRAMS))] = True
    kept &= uses >= LEAST_USES
    words = owners(starts)[ids.argsort(kind="stable")][kept.repeat(uses)]
    weights = (GAIN / (uses[kept] + SHRINKAGE)).astype(np.float32).repeat(uses[kept])
    table = weighted_sums(targets, words, weights, np.append(0, uses[kept].cumsum()))
    section = subwords_section(table, *HASHING, used=distinct[kept], precision="int8")
    settings = {**section.settings, "length": float(space.vectors.norms[rows].mean(dtype=np.float64))}
    return Section({**section.arrays, "basis": axes, "centre": centre}, settings)
