"""Joins the three stages, and makes a model of the result."""

from dataclasses import replace
from functools import partial

import numpy as np

from firth.build.contents import Contents
from firth.documents.collection import lsa_sections
from firth.errors import LimitError, option
from firth.formats.selection import Computed
from firth.queries.parameters import MAX_DIM
from firth.storage.layout import COLUMNS, Section
from firth.storage.words import pack_words
from firth_trainer.corpus.encoded import Corpus
from firth_trainer.corpus.loading import Needs
from firth_trainer.corpus.settings import CorpusSettings
from firth_trainer.counting.contexts import count
from firth_trainer.counting.settings import Recipe
from firth_trainer.counting.summing import Counter, count_locally
from firth_trainer.counting.weighting import weigh
from firth_trainer.memory import require_memory

SVD_COPIES = 3  # The solver holds so many copies of the vectors at once.


def needs_of(settings: CorpusSettings, recipe: Recipe) -> Needs:
    """How the corpus must be read."""
    if recipe.context != "document-id":
        settings.refuse(["id_field"], f"with {option('context', recipe.context)}")
    return Needs(
        keys=recipe.context == "document-id" or settings.document is not None,
        texts=recipe.folds_texts,
        gaps=recipe.context == "pattern",
        sentences=recipe.context in ("sentence", "pattern"),
        arcs=recipe.context == "dependency",
    )


def train_counting(corpus: Corpus, recipe: Recipe, counter: Counter | None = None) -> Contents:
    """Without a `counter`, the corpus is counted on this machine."""
    counter = counter or partial(count_locally, corpus.ids, recipe.memory, recipe.threads)
    counts = count(corpus, recipe, counter)
    if recipe.reduction is None and len(counts.columns) > MAX_DIM:
        raise LimitError(
            f"Unreduced rows would have {len(counts.columns):,} columns, and the limit is {MAX_DIM:,}. "
            f"Give {option('dim')} a number."
        )
    if recipe.reduction:
        shape = len(counts.rows), len(counts.columns)
        require_memory(
            4 * (1 if recipe.reduction == "glove" else SVD_COPIES) * sum(shape) * min(recipe.dim, *shape),
            f"{shape[0]:,} rows and {shape[1]:,} columns at {recipe.dim} dimensions",
        )
    matrix, row_factors = weigh(counts.bands, recipe, corpus.ids.folder)
    made, sections = recipe.described() | {"entries": matrix.nnz}, {}
    if recipe.context == "pattern":
        corpus = replace(corpus, vocabulary=counts.rows, items=True, sections={})
    unseen = np.diff(matrix.indptr) == 0  # A reduction would make up a direction for these rows.
    if recipe.reduction is None:
        vectors, sections = matrix, {COLUMNS: Section(pack_words(counts.columns))}
    elif recipe.reduction == "glove":
        from firth_trainer.counting.glove import glove

        rows, columns = glove(matrix, recipe)
        if recipe.context in ("window", "sentence", "document") and len(columns) == len(rows):
            rows += columns  # Words are their own contexts here, so each has two vectors.
        rows[unseen] = 0
        vectors = rows
    else:
        from firth_trainer.counting.reduction import decompose  # scikit-learn takes a second to load.

        if matrix.shape[1] > matrix.shape[0]:
            matrix = matrix.tocsc()  # Random access is then to the shorter side, which fits the cache.
        reduced, values = decompose(matrix, recipe)
        reduced[unseen] = 0
        vectors, made["first_singular_values"] = reduced, [float(f"{value:.6g}") for value in values[:10]]
        if recipe.folds_texts:
            documents = matrix.T @ reduced
            documents /= values
            words = counts.rows.words
            sections = lsa_sections(words, row_factors, values, counts.columns, corpus.texts, documents)
    if unseen.any() and not corpus.items:  # A word that is left out can still be estimated.
        corpus, kept = corpus.without(np.flatnonzero(unseen))
        vectors = vectors[kept]
    dense = vectors if recipe.reduction else Computed(vectors.shape, lambda rows: vectors[rows].toarray())
    return corpus.contents(dense, made, **sections)
