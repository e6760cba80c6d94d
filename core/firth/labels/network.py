"""From a text's two mean vectors to each label's probability, and to how far the best can be trusted.

    x          = (the means, side by side - centre) * scale
    network    = relu(relu(x @ first + first_bias) @ second + second_bias) @ last + x @ direct + bias
    logits     = network + VOTE * (each label's best centred cosine between the text and its examples)
    confidence = (the likeliest label's probability) * (that label's best plain cosine) ** POWER

This is a deep averaging network (Iyyer et al. 2015) beside a logistic regression, so its layers need learn
only what that cannot. Centring takes away what all the examples share, which tells no label from another but
does tell their subject from others. The probability is low between labels, and the cosine far from them all.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Floats, Ints, blocks, unit
from firth.runtime import budget

VOTE, POWER = 10.0, 4
LEAST_RADIUS = 1e-3


class Layers(NamedTuple):
    first: Floats
    first_bias: Floats
    second: Floats
    second_bias: Floats
    last: Floats
    direct: Floats
    bias: Floats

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


@dataclass
class Scorer:
    network: Network
    examples: Floats  # their weighted means at length 1, label by label
    starts: Ints  # Label i has the examples `starts[i]:starts[i + 1]`.
    temperature: float = 1.0
    least_confidence: float = 0.0  # The classifier abstains below this.

    def __post_init__(self) -> None:
        self._centre = self.examples.sum(axis=0) / max(1, len(self.examples))
        self._radii = np.maximum(np.linalg.norm(self.examples - self._centre, axis=1), LEAST_RADIUS)
        self._offsets = self.examples @ self._centre

    def logits(self, means: list[Floats]) -> tuple[Floats, Floats]:
        """Before the temperature. Also the best cosines, which are 0 for a label without examples."""
        directions, filled = unit(means[1]), np.flatnonzero(np.diff(self.starts))
        cosines, votes = np.zeros((2, len(directions), len(self.starts) - 1), np.float32)
        centred, firsts = directions - self._centre, self.starts[filled]
        for block in blocks(len(directions), len(self.examples), 1 << 20):
            budget.spend((block.stop - block.start) * (self.examples.size + self.network.layers.direct.size))
            products = directions[block] @ self.examples.T
            cosines[block, filled] = np.maximum.reduceat(products, firsts, axis=1)
            # (t - c) @ (e - c) = t @ e - e @ c - (t - c) @ c, so one product serves both cosines.
            products -= self._offsets
            products -= (centred[block] @ self._centre)[:, None]
            products /= self._radii
            votes[block, filled] = np.maximum.reduceat(products, firsts, axis=1)
        votes /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), LEAST_RADIUS)
        logits, _, _ = self.network.layers.forward(self.network.inputs(means))
        return logits + np.float32(VOTE) * votes, cosines

    def scores(self, logits: Floats, cosines: Floats) -> tuple[Floats, Floats]:
        """The probabilities, and the confidence."""
        probabilities = softmax(logits / np.float32(self.temperature))
        best = np.arange(len(logits)), logits.argmax(axis=1)
        return probabilities, probabilities[best] * np.maximum(cosines[best], 0) ** POWER


def softmax(logits: Floats) -> Floats:
    powers = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))
