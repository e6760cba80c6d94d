"""Turns the changes that k workers made to copies of a model into the change that one worker would have made.

Near its optimum, a row closes the share 1 − exp(−x) of its distance from it, where x is the learning rate
times the curvature, summed over the row's updates. Each worker saw x / k, so their summed change is scaled by

    (1 − exp(−x)) / (k · (1 − exp(−x / k)))

That is the sum for a rare word, and the mean for a frequent one, which every worker has moved all the way.
The curvature of a row is the second moment of the vectors that it is multiplied by, and is far higher in a
few directions than in the rest. So x is taken for each eigenvector of that matrix.
"""

from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Array, Floats, blocks
from firth_trainer.predictive.words import WordLearner

# The logistic loss's curvature over its expected value is 0.36 at even odds, 0.28 at one to nine.
CURVATURE = 0.3
SAMPLE = 1 << 20  # So many words are drawn at a time to estimate how often each output row is a target.
CBOW_INPUTS = 1.5  # CBOW's inputs converge faster, since one error moves all the words of a window.


class Change(NamedTuple):
    total: Floats  # summed over the workers
    workers: Array  # for each row, how many changed it


class Merger:
    def __init__(self, learner: WordLearner, counts: Array) -> None:
        self._learner = learner
        kept = counts * (learner.thresholds / 2**32)
        self._kept_share, self._words = kept.sum() / counts.sum(), kept / kept.sum()
        random, self._targets = np.random.default_rng(0), np.ones(len(learner.outputs))
        for _ in range(1 + 10 * len(counts) // SAMPLE):
            ids = random.permutation(np.repeat(np.arange(len(kept)), random.multinomial(SAMPLE, self._words)))
            rows, signs, first, last = learner.objective(ids.astype(np.int32), random)
            uses = np.cumsum(np.bincount(first, None, len(rows) + 1) - np.bincount(last, None, len(rows) + 1))
            decisions = uses[:-1, None] * (signs[:, : rows.shape[1]] != 0)
            self._targets += np.bincount(rows.ravel(), decisions.ravel(), len(self._targets))
        self._targets /= self._targets.sum()

    def merge(self, inputs: Change, outputs: Change, tokens: int, rate: float, loss: float) -> None:
        """Apply a round that read `tokens` at a mean `rate`, with a mean `loss` for a prediction."""
        learner, weights = self._learner, self._learner.matrices
        window = learner.plan.window + 1  # So many words are in reach, on average.
        mean, of_inputs = _moments(weights[0], inputs, self._words)
        _, of_outputs = _moments(weights[1], outputs, self._targets)
        if learner.plan.method == "cbow":  # It predicts once for a window, from the mean of its words.
            of_inputs = (of_inputs + (window - 1) * np.outer(mean, mean)) / window
            of_outputs *= CBOW_INPUTS
        else:
            of_inputs, of_outputs = window * of_inputs, window * of_outputs
        words, step = tokens * self._kept_share, rate * CURVATURE * loss
        _apply(weights[0], inputs, words * self._words, step * of_outputs)
        _apply(weights[1], outputs, words * self._targets, step * of_inputs)


def _moments(weights: Floats, change: Change, shares: Array) -> tuple[Array, Array]:
    """E[v] and E[v vᵀ] of the rows, as the average worker left them."""
    mean, moment = np.zeros(weights.shape[1]), np.zeros((weights.shape[1],) * 2)
    for rows in blocks(*weights.shape):
        moved = weights[rows] + change.total[rows] / np.maximum(change.workers[rows, None], np.float32(1))
        weighted = moved * shares[rows, None].astype(np.float32)
        mean += weighted.sum(axis=0)
        moment += weighted.T @ moved
    return mean, moment


def _apply(weights: Floats, change: Change, updates: Array, curvature: Array) -> None:
    eigenvalues, directions = np.linalg.eigh(curvature.astype(np.float32))
    for rows in blocks(*weights.shape):
        k = np.maximum(change.workers[rows, None], np.float32(1))
        x = np.maximum(updates[rows, None].astype(np.float32), k) * np.maximum(eigenvalues, 1e-12)
        factors = np.expm1(-x) / (k * np.expm1(-x / k))
        weights[rows] += (change.total[rows] @ directions * factors) @ directions.T
