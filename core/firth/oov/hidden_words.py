"""The words that the OOV sections do not learn from, so that estimates can be calibrated on them."""

import numpy as np

from firth.numerics.arrays import Ints
from firth.space import Space

FEW_WORDS = 2000  # A smaller model can spare too few words, and cannot tell from letters what a word means.
HIDDEN = 1000


def hidden_rows(space: Space) -> Ints:
    """At most one word in twenty, spread evenly over all but the most frequent, which no model lacks."""
    size = len(space.words)
    if size < FEW_WORDS:
        return np.empty(0, np.intp)
    ranks = np.linspace(min(1000, size // 10), size - 1, min(HIDDEN, size // 20)).astype(np.intp)
    return space.frequency.most_frequent(size)[ranks]


def visible_rows(space: Space, limit: int) -> Ints:
    """The most frequent of the other words."""
    rows = space.frequency.most_frequent(limit)
    return rows[~np.isin(rows, space.part(hidden_rows))]
