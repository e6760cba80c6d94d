"""How much each word counts in a text, and how its vector is corrected first."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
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

    def weighed(self, rows: Ints, words: Floats) -> tuple[Floats, Array]:
        """Each word's weight, and the vector that it adds to a text. Row -1 is a word that the model lacks.

        The vectors are worked out in float64, so that their float32 digits do not depend on the other rows.
        """


def weighting_of(space: Space) -> Weighting:
    if POOLING in space.file:
        return Pooling(space)
    return Folding(space) if FOLDING in space.file else ByFrequency(space)


class ByFrequency:
    """For ordinary word vectors. A corrected word is about 1 long, and is weighted by its rarity."""

    open_vocabulary = True

    def __init__(self, space: Space) -> None:
        section = space.file.section(TEXTS) if TEXTS in space.file else fit(space)
        self._shares = space.frequency.shares
        self._mean, self._axes = (section.arrays[name].astype(np.float64) for name in ("mean", "axes"))
        self._length = np.float64(section.settings["length"])
        self.rarest = float(_idf(np.array(section.settings["rarest_share"])))
        self.signature_length = 0.5 * self.rarest

    def weighed(self, rows: Ints, words: Floats) -> tuple[Floats, Array]:
        weights = _idf(self._shares(np.maximum(rows, 0)))
        weights[rows < 0] = self.rarest
        vectors = words / self._length
        vectors -= self._mean
        vectors -= (vectors @ self._axes.T) @ self._axes
        vectors *= weights[:, None]
        return weights, vectors


def _idf(shares: Array) -> Floats:
    return np.asarray(np.log1p(1 / (PASSAGE * shares)), np.float32)


class Pooling:
    """For a distilled model, whose rows were fitted with their weights as their lengths."""

    open_vocabulary = True
    rarest, signature_length = 1.0, 0.7

    def __init__(self, space: Space) -> None:
        axes = space.file.section(POOLING).arrays.get("axes")
        self._projection = None if axes is None else axes.T.astype(np.float64) @ axes

    def weighed(self, rows: Ints, words: Floats) -> tuple[Floats, Array]:
        vectors = words.astype(np.float64)
        if self._projection is not None:
            vectors = vectors @ self._projection
        return np.sqrt(np.vecdot(vectors, vectors)).astype(np.float32), vectors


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
        self._weights, self._axes = arrays["weights"], arrays["axes"].astype(np.float64)
        self.rarest = float(self._weights.max())

    def weighed(self, rows: Ints, words: Floats) -> tuple[Floats, Array]:
        budget.spend(FIND_WORK * len(rows))
        places = np.array([self._terms.find(self._words[row]) if row >= 0 else -1 for row in rows], np.intp)
        weights = np.asarray(np.where(places < 0, 0, self._weights[places]), np.float32)
        return weights, (words @ self._axes.T) @ self._axes * weights[:, None]


def folding_section(words: Sequence[str], weights: Array, singular_values: Array) -> Section:
    # Dividing by S is kept as axes.T @ axes, which stays true when the model is rotated.
    roots = np.sqrt(singular_values)
    axes = np.diag(np.divide(1, roots, out=np.zeros_like(roots), where=roots > 1e-4 * roots.max()))
    arrays = {"weights": np.asarray(weights, np.float32), "axes": axes.astype(np.float32)}
    return Section(pack_words(words) | arrays, spatial=("axes",))
