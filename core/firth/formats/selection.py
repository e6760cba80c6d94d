"""Some of a model's words, with their vectors computed a block at a time."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from firth.build.contents import Contents
from firth.documents.collection import DOCUMENTS
from firth.errors import InputError
from firth.labels.classifier import CLASSIFIER
from firth.numerics.arrays import Array, Ints, Matrix


@dataclass
class Computed:
    """A `Matrix` that is never in memory whole."""

    shape: tuple[int, ...]
    rows: Callable[[slice | Ints], Array]

    def __getitem__(self, rows: slice | Ints) -> Array:
        return self.rows(rows)


def gathered(base: Matrix, origins: Ints, more: Matrix | None = None) -> Computed:
    """Row i is row `origins[i]` of `base`, whose numbering goes on in `more`."""

    def vectors(block: slice | Ints) -> Array:
        wanted, size = origins[block], base.shape[0]
        found = np.asarray(base[np.minimum(wanted, size - 1)], np.float32)
        if more is not None:
            found[wanted >= size] = more[wanted[wanted >= size] - size]
        return found

    return Computed((len(origins), base.shape[1]), vectors)


def overlaid(base: Matrix, rows: Ints, values: Array, size: int) -> Computed:
    """`size` rows: those of `base`, with `values` at `rows`, which include all past its end."""
    origins = np.arange(size)
    origins[rows] = base.shape[0] + np.arange(len(rows))
    return gathered(base, origins, values)


def keep_rows(contents: Contents, rows: Ints) -> Contents:
    """Those rows, without aliases."""
    refuse_fixed_rows(contents)
    return replace(
        contents,
        words=[contents.words[row] for row in rows.tolist()],
        vectors=gathered(contents.vectors, rows),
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
