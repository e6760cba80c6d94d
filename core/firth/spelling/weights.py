"""Linear models whose features are named, and whose weights `benchmarks/fit_*.py` fit."""

import math
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import orjson

from firth.numerics.arrays import Array

WEIGHTS, COSTS = Path(__file__).with_name("weights.json"), Path(__file__).with_name("costs.npz")
Features = Mapping[str, Any]  # Each value is a number, or each is an array with one for each example.


@cache
def fitted() -> dict[str, dict[str, float]]:
    weights: dict[str, dict[str, float]] = orjson.loads(WEIGHTS.read_bytes())
    return weights


@cache
def edit_costs() -> Array:
    with np.load(COSTS) as arrays:
        costs: Array = arrays["costs"]
    return costs


def weights_of(model: str, names: Iterable[str]) -> Array:
    """A feature that was renamed would lose its weight, so the names must be exactly the model's."""
    weights, names = fitted()[model], list(names)
    if odd := weights.keys() ^ names:
        raise KeyError(f"The features and the weights of {model!r} differ in {sorted(odd)}. Fit them again.")
    return np.array([weights[name] for name in names])


def score(model: str, features: Features) -> Any:
    return weights_of(model, features) @ np.array(list(features.values()), np.float64)


def logistic(log_odds: float) -> float:
    return (1 + math.tanh(log_odds / 2)) / 2
