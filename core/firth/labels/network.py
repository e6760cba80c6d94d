"""A deep averaging network (Iyyer et al. 2015).

    x = (the averages of a text's word vectors, side by side - centre) * scale
    logits = relu(relu(x @ first + first_bias) @ second + second_bias) @ last + x @ direct + bias

The direct path is a logistic regression, so the layers need learn only what that cannot.
"""

from dataclasses import dataclass, fields

import numpy as np

from firth.numerics.arrays import Floats


@dataclass
class Layers:
    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    last: Floats
    direct: Floats
    bias: Floats

    def arrays(self) -> list[Floats]:
        return [getattr(self, field.name) for field in fields(self)]

    def forward(self, x: Floats, kept: Floats | float = 1.0) -> tuple[Floats, Floats, Floats]:
        """The logits and both hidden layers. `kept` is the first layer's dropout mask."""
        one = np.maximum(x @ self.first + self.first_bias, 0)
        one *= kept
        two = np.maximum(one @ self.second + self.second_bias, 0)
        return two @ self.last + x @ self.direct + self.bias, one, two


@dataclass
class Network:
    layers: Layers
    centre: Floats
    scale: Floats

    def inputs(self, means: list[Floats]) -> Floats:
        return np.asarray((np.hstack(means) - self.centre) * self.scale)

    def logits(self, means: list[Floats]) -> Floats:
        return self.layers.forward(self.inputs(means))[0]


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
