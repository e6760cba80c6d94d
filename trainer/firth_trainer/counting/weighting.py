"""From counts to the weights that are compared or reduced. Zeros stay zeros under every weighting."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from firth.errors import InputError, option
from firth.numerics.arrays import Array
from firth.runtime.progress import Progress
from firth.runtime.threads import in_parallel
from firth_trainer.counting.disk import Spill, stack
from firth_trainer.counting.settings import Recipe


class Margins:
    """What the weightings need to know of the whole matrix, gathered a block of rows at a time."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe
        self.rows = 0
        self.sums = np.zeros(1)  # by column
        self.spread = np.zeros(1)  # by column, for TF-IDF: a document's length squared, or a context's words

    def add(self, block: csr_array) -> None:
        self.rows += block.shape[0]
        self.sums = self.sums + np.bincount(block.indices, block.data, block.shape[1])
        if self.recipe.weighting == "tfidf":
            weights = None
            if self.recipe.context == "document-id":
                weights = (block.data * _by_entry(block, row_factors(block, self.recipe))) ** 2
            self.spread = self.spread + np.bincount(block.indices, weights, block.shape[1])


class Weighted(NamedTuple):
    matrix: csr_array
    row_factors: Array


def weigh(blocks: Iterable[csr_array], recipe: Recipe, folder: Path | None = None) -> Weighted:
    """The weighted matrix of successive blocks of rows of counts."""
    margins, tickets, factors = Margins(recipe), [], []
    with closing(Spill(folder)) as spill:
        for block in blocks:
            margins.add(block)
            factors.append(row_factors(block, recipe))
            tickets.append(spill.put(block))
        if not margins.sums.any():
            raise InputError(
                f"No word was seen with a context ({recipe.context}), so there is nothing to count. "
                "Give running text, with several words on a line."
            )
        with Progress("Weighting", len(tickets)) as progress:

            def weighted(band: int) -> csr_array:
                block = spill.get(tickets[band])
                block.data = _weights(block, factors[band], margins, recipe).astype(np.float32)
                block.eliminate_zeros()
                progress.advance()
                return block

            matrix = stack(in_parallel(weighted, range(len(tickets)), recipe.threads), folder)
    if not matrix.nnz:
        raise InputError(
            f"The {recipe.weighting} weighting leaves nothing: no word has a context more often than chance. "
            f"Give more text, or use another {option('weighting')}."
        )
    return Weighted(matrix, np.concatenate(factors))


def row_factors(block: csr_array, recipe: Recipe) -> Array:
    """What each row is multiplied by first."""
    if recipe.weighting == "tfidf" and recipe.context == "document-id":
        return _idf(np.diff(block.indptr), block.shape[1])
    if recipe.weighting in ("none", "tfidf"):
        return np.ones(block.shape[0])
    return _inverse(
        np.sqrt(block.power(2).sum(axis=1)) if recipe.weighting == "length" else block.sum(axis=1)
    )


def _weights(block: csr_array, by_row: Array, margins: Margins, recipe: Recipe) -> Array:
    values: Array = block.data * _by_entry(block, by_row)  # P(context | word), for the last three cases
    match recipe.weighting:
        case "tfidf" if recipe.context == "document-id":  # every document at length 1
            values *= _inverse(np.sqrt(margins.spread))[block.indices]
        case "tfidf":
            values *= _idf(margins.spread, margins.rows)[block.indices]
        case "hellinger":
            values = np.sqrt(values)
        case "ppmi":  # max(0, log(P(c | w) / P(c)) − log(shift)), with P(c) from smoothed counts
            smoothed = margins.sums**recipe.smoothing
            values *= _inverse(smoothed * (recipe.shift / smoothed.sum()))[block.indices]
            values = np.log(np.maximum(values, 1))
        case "correlation":  # the root of the positive part of Pearson's r between "is w" and "is c"
            total = margins.sums.sum()
            word, context = block.sum(axis=1) / total, margins.sums / total
            values -= context[block.indices]
            values *= _by_entry(block, np.sqrt(word * _inverse(1 - word)))
            values *= np.sqrt(_inverse(context * (1 - context)))[block.indices]
            values = np.sqrt(np.maximum(values, 0))
    return values


def _idf(seen_in: Array, total: int) -> Array:
    """The 1 keeps a word that is everywhere from vanishing."""
    return np.asarray(np.log((total + 1) / np.maximum(seen_in, 1)))


def _inverse(values: Array) -> Array:
    return np.asarray(np.divide(1, values, out=np.zeros(len(values)), where=values > 0))


def _by_entry(block: csr_array, by_row: Array) -> Array:
    return np.repeat(by_row, np.diff(block.indptr))
