"""Refuses the Python containers that would be misread if they were simply iterated."""

from typing import TypeVar

from firth.errors import InputError

T = TypeVar("T")


def no_table(value: T) -> T:
    """Iterating a data frame gives the names of its columns."""
    if hasattr(value, "columns"):
        raise InputError(f"A {type(value).__name__} is a whole table. Pass the column that you mean.")
    return value


def in_order(value: T) -> T:
    """A set's order differs from one process to the next."""
    if isinstance(value, set | frozenset):
        raise InputError("A set has no order, and the order counts here. Pass a list.")
    return value
