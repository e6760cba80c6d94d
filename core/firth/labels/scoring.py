"""From a text's two mean vectors to each label's probability, and to how far the best can be trusted.

    logits     = network(means) + VOTE * (each label's best centred cosine between the text and its examples)
    confidence = (the likeliest label's probability) * (that label's best plain cosine) ** POWER

Centring takes away what all the examples share. That tells no label from another, but it does tell their
subject from others. The probability is low between labels, and the plain cosine is low far from them all.
"""

from dataclasses import dataclass

import numpy as np

from firth.labels.network import Network, softmax
from firth.numerics.arrays import Floats, Ints, blocks, unit
from firth.runtime import budget

VOTE, POWER = 10.0, 4
LEAST_RADIUS = 1e-3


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
        return self.network.logits(means) + np.float32(VOTE) * votes, cosines

    def scores(self, means: list[Floats]) -> tuple[Floats, Floats]:
        """The probabilities, and the confidence."""
        logits, cosines = self.logits(means)
        probabilities = softmax(logits / np.float32(self.temperature))
        best = np.arange(len(logits)), logits.argmax(axis=1)
        return probabilities, probabilities[best] * np.maximum(cosines[best], 0) ** POWER
