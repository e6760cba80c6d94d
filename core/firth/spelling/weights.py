"""Linear models whose features are named, and whose weights `benchmarks/fit_*.py` fit."""

import math
import operator
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from firth.numerics.arrays import Array

WEIGHTS, COSTS = Path(__file__).with_name("weights.json"), Path(__file__).with_name("costs.npz")
Features = dict[str, Any]  # A value is a number, or an array with one for each example.


@cache
def fitted() -> dict[str, dict[str, float]]:
    return dict(orjson.loads(WEIGHTS.read_bytes()))


@cache
def edit_costs() -> Array:
    with np.load(COSTS) as arrays:
        return np.asarray(arrays["costs"])


def weights_of(model: str, names: Iterable[str]) -> Array:
    """A feature that was renamed would lose its weight, so the names must be exactly the model's."""
    weights, names = fitted()[model], list(names)
    if odd := weights.keys() ^ names:
        raise KeyError(f"The features and the weights of {model!r} differ in {sorted(odd)}. Fit them again.")
    return np.array([weights[name] for name in names])


def score(model: str, features: Features) -> Any:
    return sum(map(operator.mul, weights_of(model, features).tolist(), features.values()))


def logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
