"""Which of a word's senses a sentence uses."""

import numpy as np

from firth.numerics.arrays import Array, unit
from firth.senses.induction import Cluster, SenseInducer
from firth.space import Space

# These were chosen by log loss, on merged pairs of unrelated words and on 44 model-labelled sentences.
SMOOTHING = 1e-4  # A word that makes up this share of all text counts as half a clue.
# A clue whose cosine with a sense is z median deviations adds SHARPNESS × z^POWER to that sense's log odds.
SHARPNESS, POWER = 0.3, 1.5
# A vector understates how much commoner one sense is, and a rare sense's topic holds everyday words, as a
# river's holds "near". So evidence against the largest sense counts only beyond this many times the log ratio
# of their shares. On the merged pairs, this costs about one point of accuracy.
DISCOUNT = 2.5


def probabilities(space: Space, senses: list[Cluster], weights: dict[int, float]) -> Array:
    """The senses' shares, largest first, times the evidence of a sentence's weighted rows."""
    odds = np.log([sense.share for sense in senses])
    if len(senses) > 1 and weights:
        inducer, rows = space.part(SenseInducer), np.fromiter(weights, np.intp)
        points = unit(space.vectors.unit(rows) - inducer.centre)
        fits = [(points @ sense.direction).clip(0) / inducer.deviation(sense.direction) for sense in senses]
        smoothing = max(SMOOTHING, 2 / len(space.words))  # In a small vocabulary, every word is frequent.
        clues = (smoothing / (smoothing + space.frequency.shares(rows))).sum()
        evidence = SHARPNESS * np.sqrt(clues) * (np.power(fits, POWER) @ list(weights.values()))
        evidence -= evidence[0]
        odds += evidence - evidence.clip(0, DISCOUNT * (odds[0] - odds))
    likelihoods: Array = np.exp(odds - odds.max())
    return np.asarray(likelihoods / likelihoods.sum())
