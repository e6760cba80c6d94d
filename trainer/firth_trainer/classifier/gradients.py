"""The network's first weights, and its gradients."""

import numpy as np

from firth.labels.network import Layers, softmax
from firth.numerics.arrays import Floats, Ints

HIDDEN = 192


def drawn(inputs: int, labels: int, random: np.random.Generator) -> Layers:
    def he(rows: int) -> Floats:  # He et al. 2015
        return random.standard_normal((rows, HIDDEN), np.float32) * np.float32((2 / rows) ** 0.5)

    def zeros(*shape: int) -> Floats:
        return np.zeros(shape, np.float32)

    ends = zeros(HIDDEN, labels), zeros(inputs, labels), zeros(labels)
    return Layers(he(inputs), zeros(HIDDEN), he(HIDDEN), zeros(HIDDEN), *ends)


def gradients(layers: Layers, x: Floats, labels: Ints, kept: Floats | float = 1.0) -> tuple[Layers, Floats]:
    """Of the mean cross-entropy: with respect to the layers, and to x."""
    logits, one, two = layers.forward(x, kept)
    error = softmax(logits)
    error[np.arange(len(x)), labels] -= 1
    error /= len(x)
    at_two = (error @ layers.last.T) * (two > 0)
    at_one = (at_two @ layers.second.T) * (one > 0) * kept
    hidden = x.T @ at_one, at_one.sum(axis=0), one.T @ at_two, at_two.sum(axis=0)
    at_layers = Layers(*hidden, two.T @ error, x.T @ error, error.sum(axis=0))
    return at_layers, at_one @ layers.first.T + error @ layers.direct.T
