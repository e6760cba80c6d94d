"""Fits word vectors so that their sums point where the teacher puts sentences, and reduces them by PCA."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from firth.errors import InputError, option
from firth.numerics.arrays import Array, Floats, blocks, unit
from firth.numerics.conjugate_gradients import conjugate_gradients
from firth.numerics.pca import whitening
from firth.oov.resolver import Resolver
from firth.runtime.progress import Progress
from firth.space import Space
from firth_trainer.corpus.encoded import Vocabulary

SMOOTHING = 1e-3  # of smooth inverse frequency weights (Arora et al. 2017)
MAP_RIDGE, WORD_RIDGE = 30.0, 8.0  # each is about how many sentences it takes to outweigh the start
FEW_SENTENCES = 50  # In the mean that centres the sentences, the words' own mean weighs as this many.
ROUNDS, STEPS = 2, 6
COMMON_WORDS = 40_000  # the means and the principal axes are those of this many words, the most frequent
BLEND_LENGTH = (0.3 / 0.7) ** 0.5  # The other model gives 30% of a word's squared length.
TRUSTED_COUNT = 15  # a word that the other model saw this often gets half of its vector from there


class Examples(NamedTuple):
    """What the teacher said. Its vectors are centred, and at length 1."""

    alone: Floats  # of each word by itself
    weights: Floats  # a column: how much each word counts at first, by its frequency
    bags: sparse.csr_array  # the words of each sentence
    targets: Floats  # of each sentence


def examples_of(seen: Vocabulary, alone: Floats, sentences: list[list[str]], targets: Floats) -> Examples:
    """`alone` may have more rows than there are words. Sentences with none of the words are left out."""
    mean = (targets.sum(axis=0) + FEW_SENTENCES * alone.mean(axis=0)) / (len(targets) + FEW_SENTENCES)
    shares = np.pad(seen.counts / seen.counts.sum(), (0, len(alone) - len(seen.words)))
    weights = (SMOOTHING / (SMOOTHING + shares[:, None])).astype(np.float32)
    bags = bags_of(sentences, seen.words, len(alone))
    useful = np.flatnonzero(np.diff(bags.indptr))
    return Examples(centred(alone), weights, bags[useful], unit(targets[useful] - mean))


def bags_of(sentences: Sequence[list[str]], words: Sequence[str], width: int) -> sparse.csr_array:
    """A row for each sentence, with the root of each word's count in it, as `encode` weighs them."""
    places = {word: place for place, word in enumerate(words)}
    return counts_of([[places[t] for t in tokens if t in places] for tokens in sentences], width).sqrt()


def counts_of(lists: Sequence[list[int]], width: int) -> sparse.csr_array:
    """A row for each list, with how often it has each number."""
    columns, starts = np.fromiter(chain.from_iterable(lists), np.int32), np.cumsum([0, *map(len, lists)])
    counts = sparse.csr_array((np.ones(len(columns), "f"), columns, starts), (len(lists), width))
    counts.sum_duplicates()
    return counts


def fit_rows(views: Sequence[Floats], examples: Examples) -> Floats:
    """Rows whose lengths are their weights. `views` describe the words; the first is the teacher's.

    One linear map of the views is fitted first, which also helps the words that no sentence has. Then each
    word is fitted by itself, by ridge regression toward that start.
    """
    _, weights, bags, targets = examples
    start = views[0] * weights
    if not len(targets):
        return start
    with Progress("Fitting", 1 + ROUNDS) as progress:
        features = np.hstack(views)
        features *= weights
        goals = targets * np.linalg.norm(bags @ start, axis=1, keepdims=True)
        start = features @ _shared_map(features, bags, goals)
        start /= typical_length(start / weights)
        progress.advance()
        rows = start
        for _ in range(ROUNDS):
            # Only directions count, so each target is scaled until its projection on the sum is the sum.
            sums = bags @ rows
            agreement = max(float(np.vecdot(unit(sums), targets).mean()), 0.5)
            goals = targets * (np.linalg.norm(sums, axis=1, keepdims=True) / agreement)
            rows = solve_ridge(bags, goals, start, WORD_RIDGE)
            progress.advance()
    return rows


def _shared_map(features: Floats, bags: sparse.csr_array, goals: Floats) -> Floats:
    """Minimises |bags @ features @ M - goals|² + MAP_RIDGE |M - I|², where I passes the first view."""
    width, dim = features.shape[1], goals.shape[1]
    gram, products = MAP_RIDGE * np.eye(width), MAP_RIDGE * np.eye(width, dim)
    for block in blocks(len(goals), width, 1 << 22):
        sums = bags[block] @ features
        gram += sums.T @ sums
        products += sums.T @ goals[block]
    return np.linalg.solve(gram, products).astype(np.float32)


def solve_ridge(bags: sparse.csr_array, goals: Floats, prior: Floats, ridge: float) -> Floats:
    """Nears the rows that minimise |bags @ rows - goals|² + ridge |rows - prior|²."""
    transposed, diagonal = bags.T.tocsr(), bags.power(2).sum(axis=0) + ridge
    pull = transposed @ (goals - bags @ prior)
    return prior + conjugate_gradients(lambda x: transposed @ (bags @ x) + ridge * x, pull, diagonal, STEPS)


def typical_length(rows: Floats) -> float:
    return float(np.median(np.linalg.norm(rows, axis=1))) or 1.0


class Blend(NamedTuple):
    rows: Floats  # centred, at length 1; zeros for a word that the other model lacks
    trust: Floats  # a column, from 0 to 1

    def completed(self, directions: Floats) -> Floats:
        """Where the other model saw a word seldom or never, its row is predicted from `directions`."""
        return unit(self.trust * self.rows + (1 - self.trust) * predicted(directions, *self))


def centred(rows: Floats) -> Floats:
    """The rows less their mean, at length 1. The mean of only a few words is shrunk toward zero."""
    return unit(rows - rows[:COMMON_WORDS].sum(axis=0) / (min(len(rows), COMMON_WORDS) + 10))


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
    counts = np.inf if space.frequency.counts is None else space.frequency.counts[found[places]].astype("f")
    trust[places, 0] = 1 - TRUSTED_COUNT / (TRUSTED_COUNT + counts)
    return Blend(rows, trust)


def predicted(features: Floats, goals: Floats, trust: Array) -> Floats:
    """All the `goals`, as ridge regression on the common words gives them. `trust` weighs each word."""
    weighted = features[:COMMON_WORDS] * trust[:COMMON_WORDS] ** 2
    gram = weighted.T @ features[:COMMON_WORDS] + np.eye(features.shape[1], dtype=np.float32)
    return np.asarray(features @ np.linalg.solve(gram, weighted.T @ goals[:COMMON_WORDS]), np.float32)


def reduced(directions: Floats, blend: Blend | None, dim: int) -> Floats:
    """Unit rows on the first principal axes of `directions` and the other model's rows, side by side."""
    if blend:
        directions = np.hstack([directions, blend.completed(directions) * BLEND_LENGTH])
    common = directions[:COMMON_WORDS]
    return unit(directions @ whitening(common.T @ common, 0, dim=dim)[0])


def text_projection(small: Floats, full: Floats, bags: sparse.csr_array, power: float) -> tuple[Floats, ...]:
    """The map that brings sums of `small` rows nearest to those of the `full` ones, whitened by `power`.

    It lets words be compared in the blend's measure and texts in the teacher's. It is given as a rotation
    and a gain for each dimension, which is all that cosines depend on.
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
    axes, gains = whitening(mapped.T @ gram @ mapped, power, floor=0.05, dim=dim)
    rotation, gains, _ = np.linalg.svd(mapped @ axes * gains)
    # No direction may vanish, or a word that lies along it would need an endless length.
    return rotation.astype("f"), np.maximum(gains / gains.mean(), 0.1).astype("f")
