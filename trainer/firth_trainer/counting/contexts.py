"""What the rows and columns of the counts are, for each kind of context."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array

from firth.errors import InputError
from firth.numerics.arrays import Array
from firth_trainer.corpus.encoded import END, Corpus, Vocabulary
from firth_trainer.counting.patterns import count_patterns
from firth_trainer.counting.settings import Recipe
from firth_trainer.counting.summing import Counter, Part, Rows, Tally, tabulate
from firth_trainer.counting.window import distance_weights, window_tally


class Counts(NamedTuple):
    rows: Vocabulary
    columns: Sequence[str]
    bands: Iterator[csr_array]  # successive rows, as floats


def count(corpus: Corpus, recipe: Recipe, counter: Counter) -> Counts:
    rows, unit = corpus.vocabulary, 1
    columns = (corpus.contexts or rows).words[: recipe.columns]
    match recipe.context:
        case "window":
            weights = distance_weights(recipe.distance, recipe.window)
            tally, unit = window_tally(rows.counts, len(columns), weights, weights), weights[0]
        case "sentence" | "document":
            tally = _together(len(rows), len(columns))
        case "dependency":
            tally = _arcs(rows.counts, len(columns))
        case "document-id":
            columns = corpus.keys or []
            tally = _documents(rows.counts, len(columns))
        case "pattern":
            rows, columns, tally = count_patterns(rows, recipe, counter)
    if recipe.context in ("document", "document-id") and corpus.ids.texts < 2:
        raise InputError("The corpus is one document, and this needs several. Put each on a line of its own.")
    bands = (csr_array((b.data / unit, b.indices, b.indptr), b.shape) for b in counter(tally))
    return Counts(rows, columns, bands)


def _by_unit(ids: Array, ends: Array, words: int, first: int, units: int) -> csr_array:
    """A matrix of words by units of text. A unit stops where `ends` is true; the first is column `first`."""
    return tabulate(ids[ids >= 0], np.cumsum(ends, dtype=np.int32)[ids >= 0] + first, (words, units))


def _documents(counts: Array, documents: int) -> Tally:
    def of(part: Part) -> Any:
        return _by_unit(part.ids, part.ids == END, len(counts), part.text, documents).__getitem__

    return Tally(of, np.minimum(counts, documents), 48, margin=0)


def _together(words: int, columns: int) -> Tally:
    """[w, c] counts the pairs of an occurrence of w and another of c in one sentence or document."""

    def of(part: Part) -> Rows:
        ends = part.ids < 0
        units = _by_unit(part.ids, ends, words, 0, int(ends.sum()) + 1)
        contexts = units[:columns].T.tocsr()
        with_itself = diags_array(units.sum(axis=1), dtype=np.int64).tocsr()[:, :columns]
        return lambda band: (units[band] @ contexts).sorted_indices() - with_itself[band]

    return Tally(of, np.full(words, columns), 64)


def _arcs(counts: Array, columns: int) -> Tally:
    def of(part: Part) -> Any:
        words, arcs = part.ids[part.ids >= 0].reshape(-1, 2).T
        return tabulate(words[arcs < columns], arcs[arcs < columns], (len(counts), columns)).__getitem__

    return Tally(of, np.minimum(4 * counts, columns), 32, margin=0)  # A word has two arcs, on average.
