"""The network and its gradients.

    x = (the averages of a text's word vectors, side by side - centre) * scale
    logits = relu(relu(x @ first + first_bias) @ second + second_bias) @ last + x @ direct + bias

The direct path is a logistic regression, so the layers need learn only what that cannot.
"""

from dataclasses import dataclass, fields

import numpy as np

from firth.numerics.arrays import Floats, Ints

HIDDEN = 192


@dataclass
class Layers:
    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    last: Floats
    direct: Floats
    bias: Floats

    @classmethod
    def drawn(cls, inputs: int, labels: int, random: np.random.Generator) -> "Layers":
        def he(rows: int) -> Floats:  # He et al. 2015
            return random.standard_normal((rows, HIDDEN), np.float32) * np.float32((2 / rows) ** 0.5)

        def zeros(*shape: int) -> Floats:
            return np.zeros(shape, np.float32)

        ends = zeros(HIDDEN, labels), zeros(inputs, labels), zeros(labels)
        return cls(he(inputs), zeros(HIDDEN), he(HIDDEN), zeros(HIDDEN), *ends)

    def arrays(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)]

    def forward(self, x: Floats, kept: Floats | float = 1.0) -> tuple[Floats, Floats, Floats]:
        """The logits and both hidden layers. `kept` is the first layer's dropout mask."""
        one = np.maximum(x @ self.first + self.first_bias, 0)
        one *= kept
        two = np.maximum(one @ self.second + self.second_bias, 0)
        return two @ self.last + x @ self.direct + self.bias, one, two

    def gradients(self, x: Floats, labels: Ints, kept: Floats | float = 1.0) -> tuple["Layers", Floats]:
        """Of the mean cross-entropy: with respect to the layers, and to x."""
        logits, one, two = self.forward(x, kept)
        error = softmax(logits)
        error[np.arange(len(x)), labels] -= 1
        error /= len(x)
        at_two = (error @ self.last.T) * (two > 0)
        at_one = (at_two @ self.second.T) * (one > 0) * kept
        hidden = x.T @ at_one, at_one.sum(axis=0), one.T @ at_two, at_two.sum(axis=0)
        layers = Layers(*hidden, two.T @ error, x.T @ error, error.sum(axis=0))
        return layers, at_one @ self.first.T + error @ self.direct.T


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
