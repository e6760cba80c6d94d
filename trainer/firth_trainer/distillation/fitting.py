"""Moves word vectors so that the sum of a sentence's words points where the teacher puts that sentence."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from firth.numerics.arrays import Array, Floats, blocks, unit
from firth.runtime.progress import Progress

SMOOTHING = 1e-3  # of smooth inverse frequency weights (Arora et al. 2017)
MAP_RIDGE, WORD_RIDGE = 30.0, 8.0  # each is about how many sentences it takes to outweigh the start
ROUNDS, STEPS = 2, 5


class Lesson(NamedTuple):
    """What the teacher said. Its vectors are centred, and at length 1."""

    alone: Floats  # of each word by itself
    weights: Floats  # a column: how much each word counts at first, by its frequency
    bags: sparse.csr_array  # the words of each sentence
    targets: Floats  # of each sentence


def bags_of(
    sentences: Sequence[str], words: Sequence[str], width: int, tokenize: Callable[[str], list[str]]
) -> sparse.csr_array:
    """A row for each sentence, with the root of each word's count in it, as `encode` weighs them."""
    places = {word: place for place, word in enumerate(words)}
    columns, counts, starts = list[int](), list[int](), [0]
    for sentence in sentences:
        counted = Counter(places[token] for token in tokenize(sentence) if token in places)
        columns += counted
        counts += counted.values()
        starts.append(len(columns))
    arrays = np.sqrt(np.array(counts, np.float32)), np.array(columns, np.int32), np.array(starts, np.int32)
    return sparse.csr_array(arrays, (len(sentences), width))


def frequency_weights(shares: Array) -> Floats:
    return np.asarray(SMOOTHING / (SMOOTHING + shares), np.float32)[:, None]


def fit_rows(views: Sequence[Floats], lesson: Lesson) -> Floats:
    """Rows whose lengths are their weights. `views` describe the words; the first is the teacher's.

    One linear map of the views is fitted first, which also helps the words that no sentence has. Then each
    word is fitted by itself, by ridge regression toward that start.
    """
    _, weights, bags, targets = lesson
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
            rows = solve_ridge(bags, goals, start, rows, WORD_RIDGE)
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


def solve_ridge(bags: sparse.csr_array, goals: Floats, prior: Floats, guess: Floats, ridge: float) -> Floats:
    """Nears the rows that minimise |bags @ rows - goals|² + ridge |rows - prior|², from `guess`.

    These are conjugate gradients with a diagonal preconditioner, for every dimension at once.
    """
    used = np.unique(bags.indices)
    bags, rows = bags[:, used], guess[used]
    transposed, diagonal = bags.T.tocsr(), np.asarray(bags.power(2).sum(axis=0) + ridge, np.float32)[:, None]
    residual = transposed @ (goals - bags @ rows) - ridge * (rows - prior[used])
    direction = residual / diagonal
    size = _column_dots(residual, direction)
    for _ in range(STEPS):
        image = transposed @ (bags @ direction) + ridge * direction
        step = size / _column_dots(direction, image)
        rows += step * direction
        residual -= step * image
        scaled = residual / diagonal
        size, last = _column_dots(residual, scaled), size
        direction = scaled + size / last * direction
    solved = prior.copy()
    solved[used] = rows
    return solved


def typical_length(rows: Floats) -> float:
    return float(np.median(np.linalg.norm(rows, axis=1))) or 1.0


def _column_dots(first: Floats, second: Floats) -> Floats:
    """Never zero, since a teacher may have dead dimensions."""
    return np.asarray(np.einsum("nd,nd->d", first, second) + 1e-20, np.float32)
