"""The Python containers and cells that would be misread if they were taken as they come."""

import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

from firth.errors import InputError

T = TypeVar("T")


def no_table(value: T) -> T:
    """Iterating a data frame gives the names of its columns."""
    if hasattr(value, "columns"):
        raise InputError(f"A {type(value).__name__} is a whole table. Pass the column that you mean.")
    return value


def is_missing(cell: object) -> bool:
    """Whether a cell that is no string is an empty one, as pandas gives it."""
    return cell is None or str(cell) in ("nan", "<NA>")


def in_order(value: T) -> T:
    """A set's order differs from one process to the next."""
    if isinstance(value, set | frozenset):
        raise InputError("A set has no order, and the order counts here. Pass a list.")
    return value


def batches(texts: Iterable[Any], most_texts: int, most_characters: int) -> Iterator[list[str]]:
    """A text that is longer than `most_characters` is a batch by itself. A missing value is an empty text."""
    if isinstance(texts, bytes | Mapping) or not hasattr(texts, "__iter__") or getattr(texts, "ndim", 1) != 1:
        kind = "table" if getattr(texts, "ndim", 1) > 1 else type(texts).__name__
        raise InputError(f"texts is a {kind}. Pass a string, or a list or column of strings.")
    remaining, done = iter(texts), 0
    while taken := list(itertools.islice(remaining, most_texts)):
        if set(map(type, taken)) != {str}:
            taken = [_as_text(value, place) for place, value in enumerate(taken, done)]
        done += len(taken)
        start = characters = 0
        if sum(map(len, taken)) > most_characters:
            for place, text in enumerate(taken):
                if (characters := characters + len(text)) > most_characters and place > start:
                    yield taken[start:place]
                    start, characters = place, len(text)
        yield taken[start:]


def _as_text(value: Any, place: int) -> str:
    if hasattr(value, "as_py"):  # It is a cell of an Arrow array.
        value = value.as_py()
    if isinstance(value, str):
        return str.__str__(value)
    if is_missing(value):
        return ""
    raise InputError(f"texts[{place}] is of type {type(value).__name__}, not a string. Convert it first.")
