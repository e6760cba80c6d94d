"""Fits the correction that text vectors get: it removes the mean, and shrinks the strongest directions.

Those directions say more about a word's frequency than its meaning (Mu and Viswanath 2018), and they
swamp the sum of many words. Only the model's own vectors are read: no ratings, and no request.
"""

import numpy as np

from firth.numerics.pca import principal_subspace
from firth.oov.pieces import text_rules
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section

TEXTS, FOLDING, POOLING = "texts", "folding", "pooling"
LEAST_WORDS = 1000  # In a smaller model the strongest directions carry meaning, so they are left alone.
SAMPLED_VALUES = 6_000_000
MOST_AXES, MOST_AXIS_VALUES = 64, 100_000
SPARE_AXES, ITERATIONS = 16, 4  # These are the settings of the subspace iteration.


def text_sections(space: Space, indexed: bool) -> dict[str, Section]:
    if not indexed or space.items or FOLDING in space.file or POOLING in space.file or text_rules(space):
        return {}
    return {TEXTS: fit(space)}


def fit(space: Space) -> Section:
    """A corrected vector is c - (c @ axes.T) @ axes, where c = vector - mean."""
    count, dim = space.vectors.shape
    rank = min(dim // 3, MOST_AXES, MOST_AXIS_VALUES // dim)
    sampled = min(count, SAMPLED_VALUES // dim)
    budget.spend(100 * count + 2 * ITERATIONS * sampled * dim * (rank + SPARE_AXES))
    order = space.frequency.most_frequent(count)
    rows = order[:sampled] if space.frequency.known else order[:: count // sampled][:sampled]
    rows = rows[space.vectors.scales[rows] > 0]
    # Lengths may be anywhere in float32's range, and their squares are not.
    length = float(np.median(space.vectors.norms[rows].astype(np.float64))) if len(rows) else 1.0
    mean, axes = np.zeros(dim, np.float32), np.zeros((0, dim), np.float32)
    sample = space.vectors[rows] / np.float32(length)
    if len(rows) >= LEAST_WORDS:
        # The root keeps a dozen function words from deciding everything.
        weights = np.sqrt(space.frequency.shares(rows))
        weights /= weights.sum()
        mean = weights @ sample
        sample -= mean
        sample *= np.sqrt(weights)[:, None]
        basis = principal_subspace(sample, rank + SPARE_AXES, ITERATIONS)
        projected = sample @ basis
        variances, turns = np.linalg.eigh(projected.T @ projected)
        variances, directions = np.maximum(variances[::-1], 1e-12), (basis @ turns).T[::-1]
        # Shrink each strong direction to the variance of the next one, but by no more than twenty times.
        gains = np.sqrt(np.maximum(variances[rank] / variances[:rank], 0.05))
        axes = directions[:rank] * np.sqrt(1 - gains)[:, None]
    settings = {"length": length, "rarest_share": float(space.frequency.shares(order[-1:])[0])}
    return Section({"mean": mean.astype(np.float32), "axes": axes.astype(np.float32)}, settings)
