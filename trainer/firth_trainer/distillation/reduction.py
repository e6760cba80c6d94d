"""From the teacher's dimensions to the model's, with another model's vectors mixed in."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from firth.errors import InputError, option
from firth.numerics.arrays import Floats, blocks, unit
from firth.oov.resolver import Resolver
from firth.space import Space

COMMON_WORDS = 40_000  # the means and the principal axes are those of this many words, the most frequent
BLEND_SHARE = 0.3  # of a word's squared length
TRUSTED_COUNT = 15  # a word that the other model saw this often gets half of its vector from there
WHITENING = 0.15  # a direction of the texts is divided by its variance to this power


class Blend(NamedTuple):
    rows: Floats  # centred, at length 1; zeros for a word that the other model lacks
    trust: Floats  # a column, from 0 to 1


def centred(rows: Floats) -> Floats:
    """The rows less their mean, at length 1. The mean of only a few words is shrunk toward zero."""
    common = rows[:COMMON_WORDS]
    return unit(rows - common.sum(axis=0) / np.float32(len(common) + 10))


def blend_of(space: Space, words: Sequence[str], width: int) -> Blend:
    """Another model's vectors for `words`, padded with rows of zeros up to `width`."""
    find = space.part(Resolver).find
    found = np.array([find(word) for word in words])
    places = np.flatnonzero((found >= 0) & (space.vectors.scales[found] > 0))
    if space.items or len(places) < 2:
        raise InputError(
            f"The model of {option('blend')} shares no words with the corpus. Train it on the same text."
        )
    rows, trust = np.zeros((width, space.vectors.dim), np.float32), np.zeros((width, 1), np.float32)
    rows[places] = centred(space.vectors.unit(found[places]))
    counts = space.frequency.counts
    trust[places, 0] = (
        1 if counts is None else 1 - TRUSTED_COUNT / (TRUSTED_COUNT + counts[found[places]].astype("f"))
    )
    return Blend(rows, trust)


def completed(blend: Blend, directions: Floats) -> Floats:
    """The other model's rows. Where it saw a word seldom or never, they are predicted from `directions`."""
    weighted = directions[:COMMON_WORDS] * blend.trust[:COMMON_WORDS] ** 2
    gram = weighted.T @ directions[:COMMON_WORDS] + np.eye(directions.shape[1], dtype=np.float32)
    predicted = directions @ np.linalg.solve(gram, weighted.T @ blend.rows[:COMMON_WORDS])
    return unit(blend.trust * blend.rows + (1 - blend.trust) * predicted)


def reduced(directions: Floats, blend: Blend | None, dim: int) -> Floats:
    """Unit rows on the first principal axes of `directions` and the other model's rows, side by side."""
    if blend:
        other = completed(blend, directions)
        directions = np.hstack([directions, other * np.float32((BLEND_SHARE / (1 - BLEND_SHARE)) ** 0.5)])
    common = directions[:COMMON_WORDS]
    axes = np.linalg.eigh(common.T @ common)[1]
    return unit(directions @ np.ascontiguousarray(axes[:, ::-1][:, :dim]))


def text_projection(small: Floats, full: Floats, bags: sparse.csr_array) -> Floats:
    """The map that brings sums of `small` rows nearest to those of the `full` ones, partly whitened.

    It lets words be compared in the blend's measure and texts in the teacher's.
    """
    dim = small.shape[1]
    # Each common word counts as a short text too, so that a small corpus leaves no direction unknown.
    words, goals = unit(small[:COMMON_WORDS]), unit(full[:COMMON_WORDS])
    share = min(1.0, 10 * dim / len(words))
    gram, products = share * (words.T @ words) + 1e-3 * np.eye(dim), share * (words.T @ goals).astype("d")
    for block in blocks(bags.shape[0], dim, 1 << 22):
        sums = unit(bags[block] @ small)
        gram += sums.T @ sums
        products += sums.T @ unit(bags[block] @ full)
    mapped = np.linalg.solve(gram, products)
    variances, axes = np.linalg.eigh(mapped.T @ gram @ mapped)
    variances = np.maximum(variances[-dim:] / variances[-dim:].mean(), 0.05)
    left, gains, right = np.linalg.svd(mapped @ axes[:, -dim:] * variances**-WHITENING)
    # No direction may vanish, or a word that lies along it would need an endless length.
    return np.asarray((left * np.maximum(gains / gains.mean(), 0.1)) @ right, np.float32)
