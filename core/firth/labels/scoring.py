"""From a text's two mean vectors to each label's probability, and to how far the best can be trusted.

    logits     = network(means) + VOTE * (each label's best cosine between the text and its examples)
    confidence = (the likeliest label's probability) * (that label's best cosine) ** POWER

The probability is low between labels, and the cosine is low far from all of them.
"""

from dataclasses import dataclass

import numpy as np

from firth.labels.network import Network, softmax
from firth.numerics.arrays import Floats, Ints, blocks, unit
from firth.runtime import budget

VOTE, POWER = 10.0, 3


@dataclass
class Scorer:
    network: Network
    examples: Floats  # their weighted means at length 1, label by label
    starts: Ints  # Label i has the examples `starts[i]:starts[i + 1]`.
    temperature: float = 1.0
    least_confidence: float = 0.0  # The classifier abstains below this.

    def logits(self, means: list[Floats]) -> tuple[Floats, Floats]:
        """Before the temperature. Also the best cosines, which are 0 for a label without examples."""
        directions, filled = unit(means[1]), np.flatnonzero(np.diff(self.starts))
        cosines = np.zeros((len(directions), len(self.starts) - 1), np.float32)
        for block in blocks(len(directions), len(self.examples), 1 << 21):
            budget.spend((block.stop - block.start) * (self.examples.size + self.network.layers.direct.size))
            each = directions[block] @ self.examples.T
            cosines[block, filled] = np.maximum.reduceat(each, self.starts[filled], axis=1)
        return self.network.logits(means) + np.float32(VOTE) * cosines, cosines

    def scores(self, means: list[Floats]) -> tuple[Floats, Floats]:
        """The probabilities, and the confidence."""
        logits, cosines = self.logits(means)
        probabilities = softmax(logits / np.float32(self.temperature))
        best = np.arange(len(logits)), logits.argmax(axis=1)
        return probabilities, probabilities[best] * np.maximum(cosines[best], 0) ** POWER
