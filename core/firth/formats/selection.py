"""Some of a model's words, with their vectors computed a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from firth.build.contents import Contents
from firth.documents.collection import DOCUMENTS
from firth.errors import InputError
from firth.labels.classifier import CLASSIFIER
from firth.numerics.arrays import Array, Ints, Matrix

STRETCH = 1024


@dataclass
class Computed:
    """A `Matrix` that is never in memory whole."""

    shape: tuple[int, ...]
    rows: Callable[[slice], Array]

    def __getitem__(self, rows: slice) -> Array:
        return self.rows(rows)


def overlaid(base: Matrix, rows: Ints, values: Array, size: int) -> Computed:
    """`size` rows: those of `base`, with `values` at the rising `rows`, which include all past its end."""

    def vectors(block: slice) -> Array:
        start, stop, _ = block.indices(size)
        result, kept = np.empty((stop - start, base.shape[1]), np.float32), base[start:stop]
        result[: len(kept)] = kept
        within = slice(*np.searchsorted(rows, [start, stop]))
        result[rows[within] - start] = values[within]
        return result

    return Computed((size, base.shape[1]), vectors)


def keep_rows(contents: Contents, rows: Ints) -> Contents:
    """Those rows, without aliases. They are read quickly as long as they mostly rise."""
    refuse_fixed_rows(contents)

    def vectors(block: slice) -> Array:
        wanted, parts = rows[block], []
        # One slice for each stretch of the source, so that sparse rows do not load all between them.
        for near in np.split(wanted, np.flatnonzero(np.diff(wanted // STRETCH)) + 1):
            parts.append(contents.vectors[near.min() : near.max() + 1][near - near.min()])
        return np.concatenate(parts)

    return replace(
        contents,
        words=[contents.words[row] for row in rows.tolist()],
        vectors=Computed((len(rows), contents.vectors.shape[1]), vectors),
        counts=None if contents.counts is None else contents.counts[rows],
        aliases={},
    )


def without_aliases(contents: Contents) -> Contents:
    """With a copy of its row for each alias, as other programs' formats need."""
    if not contents.aliases:
        return contents
    return replace(keep_rows(contents, contents.key_rows()), words=contents.all_keys())


def refuse_fixed_rows(contents: Contents) -> None:
    """A collection's texts and terms go by row, as do a classifier's weights."""
    if contents.items and DOCUMENTS in contents.sections:
        raise InputError(
            "This model is a collection of documents, whose rows cannot be changed one by one. "
            "Change the documents, and build it again."
        )
    if CLASSIFIER in contents.sections:
        raise InputError(
            "This model is a classifier, whose labels are learnt. Change the examples, and train again."
        )
