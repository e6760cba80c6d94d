"""GloVe (Pennington et al. 2014): minimises Σ f(x) · (w·c + b_w + b_c − log x)² over the matrix's entries."""

import logging

import numpy as np
from scipy.sparse import csr_array

from firth.errors import option
from firth.numerics.arrays import Array, Floats, blocks
from firth.runtime.compiling import kernel
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel
from firth_trainer.counting.settings import Recipe
from firth_trainer.simd import fetch_row, fetch_value, new_rows

log = logging.getLogger(__name__)
# On a million words of Wikipedia, halving or doubling the next three gains nothing on MEN.
RATE = 0.1
FIRST_SQUARES = 0.1  # AdaGrad's sums of squares start from this.
SATURATED = 0.02  # This share of entries gets f(x) = 1, since a fixed x_max suits only one size of corpus.
RUN = 32  # So many entries of one row are learnt together, while its vector is in the cache.
AHEAD = 4  # A context's vector is prefetched this many entries before its use.
BIAS, BIAS_SQUARES, SQUARES = range(3)  # These numbers are kept beside each vector.


def glove(matrix: csr_array, recipe: Recipe) -> tuple[Floats, Floats]:
    """The vectors of the rows and of the columns. It shuffles the entries within each row of `matrix`."""
    if recipe.weighting in ("ppmi", "correlation"):
        log.warning(
            "GloVe never sees the zeros of %s, which say which words do not go together, so expect poor "
            f"vectors. {option('reduction', 'svd')} suits that weighting.",
            recipe.weighting,
        )
    random = np.random.default_rng(recipe.seed)
    x_max = np.quantile(matrix.data[:: matrix.nnz // 1_000_000 + 1], 1 - SATURATED)
    words, contexts = (_start(count, recipe.dim, random) for count in matrix.shape)
    starts = matrix.indptr.astype(np.int64)
    for rows in blocks(matrix.shape[0], matrix.nnz // matrix.shape[0], 1 << 20):
        seed = int(random.integers(1 << 32))
        _shuffle(starts[rows.start : rows.stop + 1], matrix.indices, matrix.data, seed)
    runs = _runs(starts)

    def learn(job: slice) -> tuple[float, int]:
        return _learn(runs[order[job]], matrix.indices, matrix.data, *words, *contexts, x_max, recipe.dim)

    with Progress("GloVe", recipe.epochs * matrix.nnz, "entries") as progress:
        for epoch in range(recipe.epochs):
            order, loss, seen = random.permutation(len(runs)), 0.0, 0
            for more, entries in in_parallel(learn, blocks(len(runs), RUN, 1 << 20), recipe.threads):
                loss, seen = loss + more, seen + entries
                progress.advance(entries, f"epoch {epoch + 1}, loss {loss / seen:.4f}")
    return words[0][:, : recipe.dim], contexts[0][:, : recipe.dim]


def _start(count: int, dim: int, random: np.random.Generator) -> tuple[Floats, Floats]:
    vectors, scalars = new_rows(count, dim), np.full((count, 4), FIRST_SQUARES, np.float32)
    for rows in blocks(count, dim):
        vectors[rows, :dim] = (random.random((rows.stop - rows.start, dim), np.float32) - 0.5) / np.sqrt(dim)
    scalars[:, BIAS] = 0
    return vectors, scalars


def _runs(starts: Array) -> Array:
    """(row, first entry, end) for stretches of at most RUN entries."""
    number = -(-np.diff(starts) // RUN)
    rows = np.repeat(np.arange(len(number)), number)
    first = starts[rows] + RUN * (np.arange(len(rows)) - (np.cumsum(number) - number)[rows])
    return np.column_stack([rows, first, np.minimum(first + RUN, starts[rows + 1])])


@kernel
def _shuffle(starts: Array, indices: Array, values: Array, seed: int) -> None:
    np.random.seed(seed)
    for row in range(len(starts) - 1):
        for a in range(starts[row] + 1, starts[row + 1]):
            b = starts[row] + int(np.random.random() * (a + 1 - starts[row]))
            indices[a], indices[b], values[a], values[b] = indices[b], indices[a], values[b], values[a]


@kernel(fastmath=True, _nrt=False)
def _learn(
    runs: Array, indices: Array, values: Array, words: Floats, of_words: Floats, contexts: Floats,
    of_contexts: Floats, x_max: float, dim: int,
) -> tuple[float, int]:  # fmt: skip
    """AdaGrad, with f(x) = min(1, x / x_max)^0.75. Gives the summed loss, and the number of entries.

    A vector has one sum of squared gradients, the mean over its dimensions, which halves the memory moved.
    """
    single = np.float32
    rate, per_dim, per_x, loss, entries = single(RATE), single(1 / dim), single(1 / x_max), 0.0, 0
    for run in range(len(runs)):
        i, first, end = runs[run, 0], runs[run, 1], runs[run, 2]
        following, later = runs[min(run + 1, len(runs) - 1)], runs[min(run + 2, len(runs) - 1), 1]
        fetch_row(words, following[0])
        for entry in range(later, later + RUN + 1, 16):
            fetch_value(indices, entry)
            fetch_value(values, entry)
        w, of_w = words[i], of_words[i]
        for at in range(first, end):
            ahead = at + AHEAD
            upcoming = indices[ahead if ahead < end else min(following[1] + ahead - end, following[2] - 1)]
            fetch_row(contexts, upcoming)
            fetch_value(of_contexts, upcoming)
            c, of_c = contexts[indices[at]], of_contexts[indices[at]]
            wc = ww = cc = single(0)
            for d in range(len(w)):
                wc += w[d] * c[d]
                ww += w[d] * w[d]
                cc += c[d] * c[d]
            root = np.sqrt(min(values[at] * per_x, single(1)))
            error = wc + of_w[BIAS] + of_c[BIAS] - np.log(values[at])
            slope = root * np.sqrt(root) * error
            loss += slope * error
            square, step = slope * slope, rate * slope
            of_w[SQUARES] += square * cc * per_dim
            of_c[SQUARES] += square * ww * per_dim
            for scalars in (of_w, of_c):
                scalars[BIAS_SQUARES] += square
                scalars[BIAS] -= step / np.sqrt(scalars[BIAS_SQUARES])
            step_w, step_c = step / np.sqrt(of_w[SQUARES]), step / np.sqrt(of_c[SQUARES])
            for d in range(len(w)):
                w[d], c[d] = w[d] - step_w * c[d], c[d] - step_c * w[d]
        entries += end - first
    return loss, entries
