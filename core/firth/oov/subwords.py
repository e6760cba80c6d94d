"""N-gram vectors that were trained with the words, as fastText's are: the "subwords" source section."""

from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Array, Floats
from firth.numerics.sums import each_times, weighted_sums
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import Precision, dequantize, pack_vectors
from firth.tokenization.ngrams import ngram_buckets

SUBWORDS = "subwords"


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
        self._arrays = section.arrays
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
