"""Which of a word's senses a sentence uses."""

import numpy as np

from firth.numerics.arrays import Array, unit
from firth.senses.induction import Cluster, SenseInducer
from firth.space import Space

SHARPNESS = 25.0  # log odds for a difference of 1 in the cosine between the sentence and a sense


def probabilities(space: Space, senses: list[Cluster], weights: dict[int, float]) -> Array:
    """A softmax over the senses' fit with a sentence's weighted rows. With none, they are the shares."""
    odds = np.log([sense.share for sense in senses])
    if len(senses) > 1 and weights:
        topic = np.array(list(weights.values()), np.float32) @ space.vectors.unit(list(weights))
        topic = unit(topic - space.part(SenseInducer).centre)
        odds += SHARPNESS * (np.array([sense.direction for sense in senses]) @ topic)
    chances: Array = np.exp(odds - odds.max())
    return np.asarray(chances / chances.sum())
