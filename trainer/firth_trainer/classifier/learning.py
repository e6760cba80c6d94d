"""Stochastic gradient descent on the network, and on the word vectors unless they are frozen."""

import copy
import itertools
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from firth.labels.features import Features, shares
from firth.labels.network import Layers, Network, softmax
from firth.numerics.arrays import Floats, Ints
from firth.runtime.progress import track

BATCH, HIDDEN = 64, 192
WORD_DROPOUT, INPUT_DROPOUT, HIDDEN_DROPOUT = 0.2, 0.4, 0.5
RATE, WEIGHT_DECAY = 1e-3, 0.1  # AdamW's (Loshchilov and Hutter 2019)
WORD_RATE, INITIAL_ACCUMULATOR = 0.05, 1e-4  # Adagrad's: a word's longest step, and its first sum of squares
INPUT_SIZE = 0.5  # the root mean square of the network's inputs
AVERAGED_STEPS = 200  # The layers that are kept are a moving average over about this many.
# Training takes this many steps times the root of the number of examples. On 300 to 8,000 of banking77's
# training questions and WordNet's glosses, also with a quarter mislabelled, that is near the best accuracy.
STEPS, LEAST_EPOCHS = 20, 3


def initial_layers(inputs: int, labels: int, random: np.random.Generator) -> Layers:
    def he_normal(rows: int) -> Floats:  # He et al. 2015
        return random.standard_normal((rows, HIDDEN), np.float32) * np.float32((2 / rows) ** 0.5)

    def zeros(*shape: int) -> Floats:
        return np.zeros(shape, np.float32)

    ends = zeros(HIDDEN, labels), zeros(inputs, labels), zeros(labels)
    return Layers(he_normal(inputs), zeros(HIDDEN), he_normal(HIDDEN), zeros(HIDDEN), *ends)


def gradients(layers: Layers, x: Floats, labels: Ints, kept: Floats | float = 1.0) -> tuple[Layers, Floats]:
    """Of the mean cross-entropy: with respect to the layers, and to x."""
    logits, one, two = layers.forward(x, kept)
    error = softmax(logits)
    error[np.arange(len(x)), labels] -= 1
    error /= len(x)
    delta_two = (error @ layers.last.T) * (two > 0)
    delta_one = (delta_two @ layers.second.T) * (one > 0) * kept
    hidden = x.T @ delta_one, delta_one.sum(axis=0), one.T @ delta_two, delta_two.sum(axis=0)
    by_layer = Layers(*hidden, two.T @ error, x.T @ error, error.sum(axis=0))
    return by_layer, delta_one @ layers.first.T + error @ layers.direct.T


def averages(counts: csr_array, weights: Floats) -> list[csr_array]:
    """The matrices that turn the terms' vectors into each text's two means."""
    each = shares(counts.indptr, counts.data, weights[counts.indices])
    return [csr_array((values, counts.indices, counts.indptr), counts.shape) for values in each]


class Learner:
    def __init__(self, features: Features, labels: Ints, rows: Ints, frozen: bool, seed: int) -> None:
        self._labels, self._rows, self._frozen, self._weights = labels, rows, frozen, features.weights
        shape = len(labels), len(features.terms)
        self._counts = csr_array((features.counts, features.columns, features.starts), shape)
        self._random = random = np.random.default_rng(seed)
        self.vectors = features.vectors if frozen else features.vectors.copy()
        means = self.means(random.permutation(rows)[:10_000])
        spreads = [max(float(mean.var(axis=0).mean()) ** 0.5, 1e-4) for mean in means]
        centre = np.hstack(means).mean(axis=0)
        scale = np.repeat(INPUT_SIZE / np.array(spreads, np.float32), self.vectors.shape[1])
        self._current = Network(initial_layers(len(centre), int(labels.max()) + 1, random), centre, scale)
        self.network = copy.deepcopy(self._current)
        pairs = zip(self._current.layers, self.network.layers, strict=True)
        self._state = [(a, average, np.zeros_like(a), np.zeros_like(a)) for a, average in pairs]
        self._word_squares = np.full(len(self.vectors), INITIAL_ACCUMULATOR, np.float32)

    def means(self, rows: Ints) -> list[Floats]:
        return [average @ self.vectors for average in averages(self._counts[rows], self._weights)]

    def trained(self, title: str) -> Self:
        rows, epoch = self._rows, -(-len(self._rows) // BATCH)
        batches = (
            b for _ in itertools.count() for b in np.array_split(self._random.permutation(rows), epoch)
        )
        for step in track(title, range(max(int(STEPS * len(rows) ** 0.5), LEAST_EPOCHS * epoch))):
            self._step(next(batches), step + 1)
        return self

    def _step(self, rows: Ints, step: int) -> None:
        counts, terms = self._dropped(self._counts[rows])
        plain, weighted = averages(counts, self._weights[terms])
        vectors = self.vectors[terms]
        x = self._current.inputs([plain @ vectors, weighted @ vectors])
        input_mask, kept = self._mask(x.shape, INPUT_DROPOUT), self._mask((len(x), HIDDEN), HIDDEN_DROPOUT)
        by_layer, by_input = gradients(self._current.layers, x * input_mask, self._labels[rows], kept)
        self._update_layers(by_layer, step)
        if not self._frozen:
            parts = np.hsplit(by_input * input_mask * self._current.scale, 2)
            by_word = plain.T @ parts[0] + weighted.T @ parts[1]
            self._word_squares[terms] += np.vecdot(by_word, by_word)
            self.vectors[terms] -= WORD_RATE * by_word / np.sqrt(self._word_squares[terms, None])

    def _mask(self, shape: tuple[int, ...], dropout: float) -> Floats:
        return np.asarray((self._random.random(shape, np.float32) >= dropout) / np.float32(1 - dropout))

    def _dropped(self, counts: csr_array) -> tuple[csr_array, Ints]:
        """Without some of each text's terms, though never all; and narrowed to the terms that are left."""
        draws, starts = self._random.random(counts.nnz), counts.indptr
        highest = np.repeat(np.maximum.reduceat(draws, starts[:-1]), np.diff(starts))
        kept = (draws >= WORD_DROPOUT) | (draws == highest)
        terms, columns = np.unique(counts.indices[kept], return_inverse=True)
        starts = np.append(0, kept.cumsum())[starts]
        return csr_array((counts.data[kept], columns, starts), (counts.shape[0], len(terms))), terms

    def _update_layers(self, by_layer: Layers, step: int) -> None:
        rate = RATE * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step)
        recent = max(1 / AVERAGED_STEPS, 4 / (step + 3))
        for (current, average, mean, square), gradient in zip(self._state, by_layer, strict=True):
            mean += 0.1 * (gradient + 1e-20 - mean)  # the tiny terms keep a dead unit from denormal numbers
            square += 0.001 * (gradient * gradient + 1e-16 - square)
            current *= 1 - RATE * WEIGHT_DECAY
            current -= rate * mean / np.sqrt(square)
            average += recent * (current - average)
