"""The Python containers and cells that would be misread if they were taken as they come."""

from typing import TypeVar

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
