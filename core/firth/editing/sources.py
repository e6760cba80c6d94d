"""What the editing commands share: opening models, matching their words, and their sections."""

import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated

import numpy as np
from pydantic import Field

from firth.errors import InputError, option, printable, quoted
from firth.numerics.arrays import Ints
from firth.queries.parameters import list_of
from firth.space import Space
from firth.storage.layout import Section

AnyPath = str | os.PathLike[str]
Drop = Annotated[
    Sequence[str],
    list_of(str, 100),
    Field(validate_default=True, description="Sections to leave out, as firth info names them."),
]


def verified(path: AnyPath) -> Space:
    space = Space(Path(path))
    space.file.verify()
    return space


def name_of(space: Space) -> str:
    return printable(space.file.path.name)


def rows_in(space: Space, words: Iterable[str]) -> Ints:
    """Each word's row, or -1."""
    return np.fromiter(map(space.words.find, words), np.int64)


def with_direction(a: Space, rows_a: Ints, b: Space, rows_b: Ints) -> tuple[Ints, Ints]:
    """The pairs of rows that both exist and are not zero."""
    usable = (rows_a >= 0) & (rows_b >= 0) & (a.vectors.scales[rows_a] > 0) & (b.vectors.scales[rows_b] > 0)
    return rows_a[usable], rows_b[usable]


def shared_rows(a: Space, b: Space) -> tuple[Ints, Ints]:
    """The rows in each of the words that both have, those most frequent in `a` first. No row comes twice."""
    order = a.frequency.most_frequent(len(a.words))
    theirs = rows_in(b, a.words)
    for alias, row in zip(a.words.aliases or (), a.words.alias_rows.tolist(), strict=True):
        if theirs[row] < 0:
            theirs[row] = b.words.find(alias)
    order = order[np.sort(np.unique(theirs[order], return_index=True)[1])]
    return with_direction(a, order, b, theirs[order])


def carried(
    sections: Mapping[str, Section], invalid: Collection[str], drop: Collection[str], why: str
) -> dict[str, Section]:
    """`sections` without `drop`. Those that the change would make `invalid` must be among them."""
    if absent := [name for name in drop if name not in sections]:
        present = ", ".join(map(quoted, sections)) or "none"
        raise InputError(f"There is no section {quoted(absent[0])} to drop. Those to choose from: {present}.")
    if left := [name for name in sections if name in invalid and name not in drop]:
        raise InputError(
            f"{', '.join(map(quoted, left))} cannot be carried: {why}. "
            f"To go on without, pass {option('drop')} {' '.join(map(printable, left))}"
        )
    return {name: section for name, section in sections.items() if name not in drop}
