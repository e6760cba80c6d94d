"""How much each word counts in a text, and how its vector is corrected first."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
from firth.numerics.sums import each_times
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.words import Words, pack_words
from firth.text.fitting import FOLDING, POOLING, TEXTS, fit

PASSAGE = 100  # words; a weight is the inverse document frequency among passages this long
FIND_WORK = 10_000


class Weighting(Protocol):
    open_vocabulary: bool  # whether words that the model lacks count too
    rarest: float  # the weight of the rarest word
    signature_length: float  # of the stand-in for a term that has no vector

    def weights(self, rows: Ints) -> Floats:
        """What the words at `rows` are multiplied by. Row -1 is a word that the model lacks."""

    def corrected(self, sums: Floats, totals: Callable[[], Array]) -> Floats:
        """Weighted sums of words, as texts use them. `totals` gives the sum of the weights in each."""


def weighting_of(space: Space) -> Weighting:
    if POOLING in space.file:
        return Pooling(space)
    return Folding(space) if FOLDING in space.file else ByFrequency(space)


def weighed(weighting: Weighting, rows: Ints, words: Floats) -> tuple[Floats, Floats]:
    """How much each word matters, and the vector that it adds to a text."""
    weights = weighting.weights(rows)
    vectors = weighting.corrected(words * weights[:, None], lambda: weights)
    return np.sqrt(np.vecdot(vectors, vectors)) if isinstance(weighting, Pooling) else weights, vectors


class ByFrequency:
    """For ordinary word vectors. A corrected word is about 1 long, and is weighted by its rarity."""

    open_vocabulary = True

    def __init__(self, space: Space) -> None:
        section = space.file.section(TEXTS) if TEXTS in space.file else fit(space)
        self._shares = space.frequency.shares
        self._mean, self._axes = section.arrays["mean"], section.arrays["axes"]
        self._length = np.float32(section.settings["length"])
        self.rarest = float(_idf(np.array(section.settings["rarest_share"])))
        self.signature_length = 0.5 * self.rarest

    def weights(self, rows: Ints) -> Floats:
        weights = _idf(self._shares(np.maximum(rows, 0)))
        weights[rows < 0] = self.rarest
        return weights

    def corrected(self, sums: Floats, totals: Callable[[], Array]) -> Floats:
        centred: Floats = sums / self._length
        centred -= totals().astype(np.float32)[:, None] * self._mean
        centred -= each_times(each_times(centred, self._axes.T), self._axes)
        return centred


def _idf(shares: Array) -> Floats:
    return np.asarray(np.log1p(1 / (PASSAGE * shares)), np.float32)


class Pooling:
    """For a distilled model, whose rows were fitted with their weights as their lengths."""

    open_vocabulary = True
    rarest, signature_length = 1.0, 0.7

    def __init__(self, space: Space) -> None:
        axes = space.file.section(POOLING).arrays.get("axes")
        # BLAS would give other last digits on another number of threads.
        self._projection = None if axes is None else np.einsum("ki,kj->ij", axes, axes)

    def weights(self, rows: Ints) -> Floats:
        return np.ones(len(rows), np.float32)

    def corrected(self, sums: Floats, totals: Callable[[], Array]) -> Floats:
        return sums if self._projection is None else each_times(sums, self._projection)


def pooling_section(projection: Array | None = None) -> Section:
    """Says that a text is the sum of its words' rows, each times the root of its count, times `projection`.

    Only the projection's symmetric factor is kept, as axes.T @ axes. That gives the same cosines, and it
    stays true when the model is rotated.
    """
    if projection is None:
        return Section()
    directions, gains, _ = np.linalg.svd(np.asarray(projection, np.float64), full_matrices=False)
    axes = np.ascontiguousarray((directions * np.sqrt(gains)).T, np.float32)
    return Section({"axes": axes}, spatial=("axes",))


class Folding:
    """LSA's own way (Deerwester et al. 1990): the weighted sum of the words, over the singular values."""

    open_vocabulary = False
    signature_length = 0.0

    def __init__(self, space: Space) -> None:
        arrays = space.file.section(FOLDING).arrays
        self._words, self._terms = space.words, Words(arrays)
        self._weights, self._axes = arrays["weights"], arrays["axes"]
        self.rarest = float(self._weights.max())

    def weights(self, rows: Ints) -> Floats:
        budget.spend(FIND_WORK * len(rows))
        places = np.array([self._terms.find(self._words[row]) if row >= 0 else -1 for row in rows], np.intp)
        return np.asarray(np.where(places < 0, 0, self._weights[places]), np.float32)

    def corrected(self, sums: Floats, totals: Callable[[], Array]) -> Floats:
        return each_times(each_times(sums, self._axes.T), self._axes)


def folding_section(words: Sequence[str], weights: Array, singular_values: Array) -> Section:
    # Dividing by S is kept as axes.T @ axes, which stays true when the model is rotated.
    roots = np.sqrt(singular_values)
    axes = np.diag(np.divide(1, roots, out=np.zeros_like(roots), where=roots > 1e-4 * roots.max()))
    arrays = {"weights": np.asarray(weights, np.float32), "axes": axes.astype(np.float32)}
    return Section(pack_words(words) | arrays, spatial=("axes",))
