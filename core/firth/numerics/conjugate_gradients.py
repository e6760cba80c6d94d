"""Solves a large positive definite system, such as ridge regression's, without forming its matrix."""

from collections.abc import Callable

import numpy as np

from firth.numerics.arrays import Array, Floats


def conjugate_gradients(
    times: Callable[[Floats], Floats], goals: Floats, diagonal: Array, steps: int
) -> Floats:
    """Nears the X for which `times(X)` is `goals`, for all columns at once, with Jacobi's preconditioner."""
    solved, direction, residual = np.zeros_like(goals), np.zeros_like(goals), goals.copy()
    inverse, size = (1 / diagonal).astype(np.float32)[:, None], np.ones(goals.shape[1], np.float32)
    for _ in range(steps):
        scaled = residual * inverse
        size, last = _column_dots(residual, scaled), size
        direction = scaled + size / last * direction
        image = times(direction)
        step = size / _column_dots(direction, image)
        solved += step * direction
        residual -= step * image
    return solved


def _column_dots(first: Floats, second: Floats) -> Floats:
    """Never zero, since a column may be solved already."""
    return np.asarray(np.einsum("nd,nd->d", first, second) + 1e-20, np.float32)
