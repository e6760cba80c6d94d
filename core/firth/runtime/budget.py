"""Lets an event loop try a query in place, and learn in time that it belongs on a thread."""

from contextvars import ContextVar

# Set by a caller that must not block. A unit is about one multiply-add; ten million take a millisecond.
allowance: ContextVar[int | None] = ContextVar("allowance", default=None)


class OverBudget(Exception):
    """The query needs more than the caller allowed. Nothing has changed: ask again with no allowance."""


def spend(work: int) -> None:
    """Call before any step whose cost grows with the model or the request."""
    left = allowance.get()
    if left is not None:
        if work > left:
            raise OverBudget
        allowance.set(left - work)


def foresee(work: int) -> None:
    """Give up now if steps that will `spend` so much cannot all be done, not after the first few."""
    if (left := allowance.get()) is not None and work > left:
        raise OverBudget
