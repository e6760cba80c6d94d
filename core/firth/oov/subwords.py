"""N-gram vectors that were trained with the words, as fastText's are: the "subwords" source section."""

import numpy as np

from firth.numerics.arrays import Array, Floats, blocks
from firth.storage.layout import Section
from firth.storage.vectors import Precision, dequantize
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
    if precision not in (None, vectors.dtype.name):
        arrays["vectors"], arrays["scales"] = _quantized(vectors, precision)
    return Section(arrays, {"shortest": shortest, "longest": longest, "buckets": buckets}, ("basis",))


def _quantized(vectors: Array, precision: Precision) -> tuple[Array, Array]:
    stored, scales = np.empty(vectors.shape, precision), np.empty(len(vectors), np.float32)
    for block in blocks(*vectors.shape):
        rows = np.asarray(vectors[block], np.float32)
        scales[block] = np.abs(rows).max(axis=1) / 127
        scaled = rows / np.where(scales[block] > 0, scales[block], 1)[:, None]
        stored[block] = np.rint(scaled) if precision == "int8" else scaled
    return stored, scales


class Subwords:
    def __init__(self, section: Section) -> None:
        self._arrays = section.arrays
        self._hashing = [section.settings[key] for key in ("shortest", "longest", "buckets")]

    def vector(self, word: str) -> Floats:
        """The mean of the word's n-gram vectors. A bucket that was not kept counts as zeros."""
        rows = ngram_buckets([word], *self._hashing).ids
        count = max(1, len(rows))
        if (used := self._arrays.get("used")) is not None:
            places = used.searchsorted(rows)
            inside = places < len(used)
            rows = places[inside][used[places[inside]] == rows[inside]]
        scales = self._arrays["scales"][rows] if "scales" in self._arrays else np.ones(len(rows), np.float32)
        mean = (scales / count) @ dequantize(self._arrays["vectors"][rows])
        return np.asarray(mean @ self._arrays["basis"], np.float32)
