"""Principal component analysis, and whitening."""

import numpy as np

from firth.numerics.arrays import ROUNDING, Array, Floats


def principal_components(rows: Floats, dim: int) -> tuple[Array, Array]:
    """The rows' first `dim` coordinates, and each one's share of the variance. Those past the rank are 0."""
    centred = rows - rows.mean(axis=0, dtype=np.float64)
    wide = centred.shape[0] <= centred.shape[1]  # the smaller of the two products has the same spectrum
    variances, axes = np.linalg.eigh(centred @ centred.T if wide else centred.T @ centred)
    kept = np.flatnonzero(variances > ROUNDING**2)[::-1][:dim]
    coordinates, shares = np.zeros((len(rows), dim)), np.zeros(dim)
    found = axes[:, kept] * np.sqrt(variances[kept]) if wide else centred @ axes[:, kept]
    # An axis has no sign of its own. Putting its farthest word on the positive side keeps a map repeatable.
    farthest = np.abs(found).round(6).argmax(axis=0)
    coordinates[:, : len(kept)] = found * np.sign(found[farthest, np.arange(len(kept))])
    shares[: len(kept)] = variances[kept] / variances.sum()
    return coordinates, shares


def principal_subspace(centred: Array, size: int, iterations: int) -> Floats:
    """Orthonormal columns that span about the `size` strongest directions of the rows, in no order.

    This is subspace iteration (Halko et al. 2011), whose cost is linear in the dimension.
    """
    dim = centred.shape[1]
    basis = np.random.default_rng(0).standard_normal((dim, min(size, dim)), np.float32)
    for _ in range(iterations):
        basis = np.linalg.qr(centred.T @ (centred @ basis))[0]
    return basis


def best_rotation(covariance: Array) -> Floats:
    """Orthogonal Procrustes: the rotation R that brings AR nearest to B is UVᵀ, where AᵀB = USVᵀ."""
    u, _, vt = np.linalg.svd(covariance, full_matrices=False)
    return np.asarray(u @ vt, np.float32)


def whitening(
    covariance: Array, power: float, *, floor: float = 0, ridge: float = 0, dim: int = 0
) -> tuple[Array, Array]:
    """The principal axes as columns, all or the `dim` strongest, and a gain for each: its variance ** -power.

    Variances count as multiples of their mean, raised by `ridge` and to at least `floor`, so that noise is
    not amplified. A power of 0.5 whitens in full, and `(axes * gains) @ axes.T` does it without rotating.
    """
    variances, axes = np.linalg.eigh(covariance)
    relative = variances[-dim:] / (variances[-dim:].mean() or 1)
    return axes[:, -dim:], np.maximum(relative + ridge, floor) ** -power
