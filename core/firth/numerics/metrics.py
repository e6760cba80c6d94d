"""Ways to compare two vectors other than the cosine."""

from typing import Literal

import numpy as np

from firth.errors import InputError
from firth.numerics.arrays import Array

Metric = Literal["cosine", "euclidean", "manhattan", "jaccard", "dice", "kl", "jensen-shannon"]
SMOOTHING = 0.01  # KL is infinite where b lacks a context of a's, so b takes this share of a (Lee 1999)


def compare(metric: Metric, a: Array, b: Array) -> float:
    """Jaccard and Dice are similarities (the weighted forms); the rest are distances, KL and JS in bits."""
    a, b = a.astype(np.float64), b.astype(np.float64)
    if metric in ("euclidean", "manhattan"):
        return float(np.linalg.norm(a - b, 2 if metric == "euclidean" else 1))
    if min(a.min(), b.min()) < 0 or not (a.any() and b.any()):
        raise InputError(f"{metric} needs rows that are not all zero and have no negative value. Use cosine.")
    if metric == "jaccard":
        return float(np.minimum(a, b).sum() / np.maximum(a, b).sum())
    if metric == "dice":
        return float(2 * np.minimum(a, b).sum() / (a + b).sum())
    p, q = a / a.sum(), b / b.sum()
    if metric == "kl":
        return _divergence(p, SMOOTHING * p + (1 - SMOOTHING) * q)
    return (_divergence(p, (p + q) / 2) + _divergence(q, (p + q) / 2)) / 2


def _divergence(p: Array, q: Array) -> float:
    held = p > 0
    return max(0.0, float(p[held] @ np.log2(p[held] / q[held])))
