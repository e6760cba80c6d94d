"""From counts to the weights that are compared or reduced. Zeros stay zeros under every weighting."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from firth.errors import InputError, option
from firth.numerics.arrays import Array
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel
from firth_trainer.counting.settings import Recipe
from firth_trainer.counting.summing import Spill, stack


def weigh(blocks: Iterable[csr_array], recipe: Recipe, folder: Path | None = None) -> tuple[csr_array, Array]:
    """The weighted matrix of successive blocks of rows of counts, and the factor of each row."""
    sums, spread, tickets, factors = np.zeros(1), np.zeros(1), [], []
    by_document = recipe.context == "document-id"
    with closing(Spill(folder)) as spill:
        for block in blocks:
            factors.append(_row_factors(block, recipe))
            tickets.append(spill.put(block))
            sums = sums + np.bincount(block.indices, block.data, block.shape[1])
            if recipe.weighting == "tfidf":
                squares = (block.data * _by_entry(block, factors[-1])) ** 2 if by_document else None
                spread = spread + np.bincount(block.indices, squares, block.shape[1])
        if not sums.any():
            raise InputError(
                f"No word was seen with a context ({recipe.context}), so there is nothing to count. "
                "Give running text, with several words on a line."
            )
        if recipe.weighting == "tfidf":  # A document is brought to length 1, and a context gets its IDF.
            spread = _inverse(np.sqrt(spread)) if by_document else _idf(spread, sum(map(len, factors)))
        with Progress("Weighting", len(tickets)) as progress:

            def weighted(band: int) -> csr_array:
                block = spill.get(tickets[band])
                block.data = _weights(block, factors[band], sums, spread, recipe).astype(np.float32)
                block.eliminate_zeros()
                progress.advance()
                return block

            matrix = stack(in_parallel(weighted, range(len(tickets)), recipe.threads), folder)
    if not matrix.nnz:
        raise InputError(
            f"The {recipe.weighting} weighting leaves nothing: no word has a context more often than chance. "
            f"Give more text, or use another {option('weighting')}."
        )
    return matrix, np.concatenate(factors)


def _row_factors(block: csr_array, recipe: Recipe) -> Array:
    """What each row is multiplied by first."""
    if recipe.weighting == "tfidf" and recipe.context == "document-id":
        return _idf(np.diff(block.indptr), block.shape[1])
    if recipe.weighting in ("none", "tfidf"):
        return np.ones(block.shape[0])
    return _inverse(
        np.sqrt(block.power(2).sum(axis=1)) if recipe.weighting == "length" else block.sum(axis=1)
    )


def _weights(block: csr_array, by_row: Array, sums: Array, tfidf: Array, recipe: Recipe) -> Array:
    """`sums` and the factors `tfidf` go by column."""
    values: Array = block.data * _by_entry(block, by_row)  # For the last three cases: P(context | word).
    match recipe.weighting:
        case "tfidf":
            values *= tfidf[block.indices]
        case "hellinger":
            values = np.sqrt(values)
        case "ppmi":  # max(0, log(P(c | w) / P(c)) − log(shift)), with P(c) from smoothed counts
            smoothed = sums**recipe.smoothing
            values *= _inverse(smoothed * (recipe.shift / smoothed.sum()))[block.indices]
            values = np.log(np.maximum(values, 1))
        case "correlation":  # the root of the positive part of Pearson's r between "is w" and "is c"
            total = sums.sum()
            word, context = block.sum(axis=1) / total, sums / total
            values -= context[block.indices]
            values *= _by_entry(block, np.sqrt(word * _inverse(1 - word)))
            values *= np.sqrt(_inverse(context * (1 - context)))[block.indices]
            values = np.sqrt(np.maximum(values, 0))
    return values


def _idf(document_frequency: Array, total: int) -> Array:
    """The 1 keeps a word that is everywhere from vanishing."""
    return np.asarray(np.log((total + 1) / np.maximum(document_frequency, 1)))


def _inverse(values: Array) -> Array:
    return np.asarray(np.divide(1, values, out=np.zeros(len(values)), where=values > 0))


def _by_entry(block: csr_array, by_row: Array) -> Array:
    return np.repeat(by_row, np.diff(block.indptr))
