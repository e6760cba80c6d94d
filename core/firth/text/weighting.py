"""How much each word counts in a text, and how the sum of the words is corrected."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints
from firth.numerics.sums import each_times
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.words import Words, pack_words
from firth.text.fitting import FOLDING, POOLING, TEXTS, fit

PASSAGE = 100  # A weight is the inverse document frequency among passages of this many words.


@dataclass
class Weighting:
    """With c = Σ weight · (word / length - mean), a text is gains · c + sign · axesᵀ axes c."""

    gains: Floats
    axes: Floats
    sign: float = 1
    mean: Floats | float = 0
    length: float = 1
    weights: Callable[[Ints], Floats] | None = None  # By row. Without it, a row's length is its weight.
    rarest: float = 1  # The weight of the rarest word.
    signature_length: float = 0  # Where this is 0, words that the model lacks are skipped.
    damped: bool = True  # A term that occurs n times counts √n times, or else n times.

    def importance(self, rows: Ints, words: Floats) -> Floats:
        """How much each word matters. Row -1 is a word that the model lacks."""
        if self.weights:
            return self.weights(rows)
        mapped = self.gains * words + each_times(each_times(words, self.axes.T), self.axes)
        return np.asarray(np.sqrt(np.vecdot(mapped, mapped)))


def weighting_of(space: Space) -> Weighting:
    """The signatures' lengths were chosen on the STS development set."""
    dim = space.vectors.dim
    ones, no_axes = np.ones(dim, np.float32), np.zeros((0, dim), np.float32)
    if POOLING in space.file:  # A distilled model.
        section = space.file.section(POOLING)
        axes, damped = section.arrays.get("axes"), bool(section.settings.get("damped", True))
        if axes is None or (np.count_nonzero(axes, axis=1) <= 1).all():  # A diagonal map is only gains.
            gains = ones if axes is None else np.square(axes).sum(axis=0)
            return Weighting(gains, no_axes, signature_length=0.7, damped=damped)
        return Weighting(0 * ones, axes, signature_length=0.7, damped=damped)
    if FOLDING in space.file:  # LSA divides the weighted sum by the singular values (Deerwester et al. 1990).
        arrays = space.file.section(FOLDING).arrays
        weights = partial(_term_weights, space.words, Words(arrays), arrays["weights"])
        rarest = arrays["weights"].max()
        return Weighting(0 * ones, arrays["axes"], weights=weights, rarest=float(rarest), damped=False)
    section = space.file.section(TEXTS) if TEXTS in space.file else fit(space)
    axes, mean, length = section.arrays["axes"], section.arrays["mean"], section.settings["length"]
    rarest, shares = _idf(np.array(section.settings["rarest_share"])), space.frequency.shares

    def idf(rows: Ints) -> Floats:
        return np.where(rows < 0, rarest, _idf(shares(np.maximum(rows, 0))))

    return Weighting(ones, axes, -1, mean, length, idf, float(rarest), 0.5 * float(rarest))


def _idf(shares: Array) -> Floats:
    return np.asarray(np.log1p(1 / (PASSAGE * shares)), np.float32)


def _term_weights(words: Words, terms: Words, weights: Floats, rows: Ints) -> Floats:
    budget.spend(budget.OBJECT * len(rows))
    places = np.array([terms.find(words[row]) if row >= 0 else -1 for row in rows], np.intp)
    return np.asarray(np.where(places < 0, 0, weights[places]), np.float32)


def pooling_section(projection: Array | None = None, damped: bool = True) -> Section:
    """Says that a text is the sum of its words' rows, times `projection`.

    Only the projection's symmetric factor is kept, as axes.T @ axes. That gives the same cosines, and it
    stays true when the model is rotated.
    """
    settings = {} if damped else {"damped": False}
    if projection is None:
        return Section({}, settings)
    directions, gains, _ = np.linalg.svd(np.asarray(projection, np.float64), full_matrices=False)
    axes = np.ascontiguousarray((directions * np.sqrt(gains)).T, np.float32)
    return Section({"axes": axes}, settings, spatial=("axes",))


def folding_section(words: Sequence[str], weights: Array, singular_values: Array) -> Section:
    # Dividing by S is kept as axes.T @ axes, which stays true when the model is rotated.
    roots = np.sqrt(singular_values)
    axes = np.diag(np.divide(1, roots, out=np.zeros_like(roots), where=roots > 1e-4 * roots.max()))
    arrays = {"weights": np.asarray(weights, np.float32), "axes": axes.astype(np.float32)}
    return Section(pack_words(words) | arrays, spatial=("axes",))
