"""The weights that `benchmarks/fit_oov.py` fits, and the logistic models that they belong to."""

import math
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import numpy as np
import orjson

from firth.numerics.arrays import Array

PATH = Path(__file__).with_name("weights.json")
NEWTON_STEPS = 12
Features = dict[str, float]
ModelName = Literal["spelling", "misspelled", "related", "context"]


@cache
def fitted() -> dict[ModelName, dict[str, float]]:
    weights: dict[ModelName, dict[str, float]] = orjson.loads(PATH.read_bytes())
    return weights


def score(weights: Mapping[str, float], features: Features) -> float:
    """A feature that has no weight counts for nothing."""
    return sum([weights.get(name, 0.0) * value for name, value in features.items()])


def chance(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2


def logistic_regression(
    examples: Sequence[Features], outcomes: Array, prior: Mapping[str, float], firmness: float
) -> dict[str, float]:
    """The likeliest weights under a Gaussian prior with precision `firmness`, by Newton's method."""
    names = sorted({name for features in examples for name in features}.union(prior))
    design = np.array([[features.get(name, 0) for name in names] for features in examples], np.float64)
    design = design.reshape(len(examples), len(names))
    start = np.array([prior.get(name, 0.0) for name in names])
    precision = np.array([firmness / 10 if name == "bias" else firmness for name in names])
    weights = np.zeros(len(names))  # Newton's method can diverge from a start that is confidently wrong.
    for _ in range(NEWTON_STEPS):
        chances = (1 + np.tanh(design @ weights / 2)) / 2
        gradient = design.T @ (chances - outcomes) + precision * (weights - start)
        hessian = (design.T * (chances * (1 - chances))) @ design + np.diag(precision)
        weights -= np.linalg.solve(hessian, gradient)
    return dict(zip(names, weights.round(3).tolist(), strict=True))
