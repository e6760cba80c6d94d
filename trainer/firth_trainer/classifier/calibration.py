"""Fits the probabilities' temperature, and the confidence below which the classifier abstains."""

import numpy as np

from firth.labels.network import softmax
from firth.numerics.arrays import Floats, Ints

TEMPERATURES: list[float] = np.geomspace(0.4, 6, 25).tolist()
LOST = 0.01  # Abstaining may cost this share of the right answers.
TAIL, LEAST_TAIL = 0.04, 10  # The threshold is fitted to this share of the confidences, or this many.
# Examples with few different words cannot show how varied real texts are, so they get a low threshold.
HIGHEST_THRESHOLD, HALFWAY_TERMS = 0.4, 250


def best_temperature(logits: Floats, truth: Ints) -> float:
    """By cross-entropy against Platt's softened labels, so that a few right answers do not buy certainty."""

    def loss(temperature: float) -> float:
        losses, smoothing = -np.log(np.maximum(softmax(logits / temperature), 1e-30)), 1 / (len(truth) + 2)
        return float((1 - smoothing) * losses[range(len(truth)), truth].mean() + smoothing * losses.mean())

    return min(TEMPERATURES, key=loss)


def least_confidence(right: Floats, terms: int) -> float:
    """From the confidences of right answers on held-out examples: one that `LOST` of new ones fall below.

    A few hundred examples hold no such quantile. So the lowest are taken as an exponential tail in
    -log(confidence), and the threshold is a quantile of its predictive distribution, which is a Lomax one.
    The fewer the examples, the lower that lies.
    """
    losses = np.sort(-np.log(np.maximum(right.astype(np.float64), 1e-9)))[::-1]
    size = min(max(LEAST_TAIL, int(TAIL * len(right))), len(right) - 1)
    if size < 1:
        return 0.0
    edge, share = losses[size], (size + 1) / (len(right) + 1)
    beyond = (losses[:size] - edge).sum() * ((share / LOST) ** (1 / size) - 1)
    return min(float(np.exp(-edge - beyond)), HIGHEST_THRESHOLD * terms / (terms + HALFWAY_TERMS))
