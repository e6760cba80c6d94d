"""Truncated SVD and PCA of a sparse matrix, by scikit-learn."""

import logging

import numpy as np
from scipy.sparse import csr_array
from sklearn.decomposition import PCA
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from firth.errors import InputError
from firth.numerics.arrays import Array, Floats
from firth.runtime.progress import wait_for
from firth_trainer.counting.settings import Recipe

log = logging.getLogger(__name__)
POWER_ITERATIONS, OVERSAMPLES = 5, 20
ROUNDING = 1e-5  # float32 cannot tell this share of the largest value from zero.


def decompose(matrix: csr_array, recipe: Recipe) -> tuple[Floats, Array]:
    """U·S^power and S, where matrix ≈ U·S·Vᵀ. PCA centres the columns first."""
    dim, seed = min(recipe.dim, min(matrix.shape) - (recipe.reduction == "pca")), recipe.seed % (1 << 32)

    def solve() -> tuple[Floats, Array]:
        if recipe.reduction == "pca":
            pca = PCA(dim, svd_solver="arpack", random_state=seed)
            return pca.fit_transform(matrix), pca.singular_values_
        u, values, _ = randomized_svd(
            matrix, dim, n_oversamples=OVERSAMPLES, n_iter=POWER_ITERATIONS, random_state=seed
        )
        u *= values
        return u, values

    alike = InputError("All the words have the same contexts, so nothing tells them apart. Give more text.")
    if not dim:
        raise alike
    with threadpool_limits(recipe.threads):
        vectors, values = wait_for(f"Reducing {matrix.nnz:,} entries", solve)
    if not (rank := int(np.count_nonzero(values > ROUNDING * values[0]))):
        raise alike
    if rank < recipe.dim:
        log.warning("The counts have only %d independent dimensions, so the vectors have as many.", rank)
    vectors, values = vectors[:, :rank], values[:rank]
    # A word that lies outside the kept dimensions would get its direction from rounding errors.
    vectors[np.abs(vectors).max(axis=1) < 1e-2 * ROUNDING * np.abs(vectors).max()] = 0
    vectors *= values ** (recipe.power - 1)
    return vectors, values
