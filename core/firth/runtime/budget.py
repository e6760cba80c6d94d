"""Queries announce their work, so that a server can move it off its event loop, or stop it."""

import sys
from collections.abc import Callable
from contextvars import ContextVar

# A unit of work is one multiply-add in a matrix product, about 0.1 ns. Other costs fall in these classes.
ELEMENT = 100  # An array element that numpy sorts or gathers, or a byte that a kernel reads.
CHARACTER = 2_000  # A character that Python tokenises, or a number that is written as JSON.
OBJECT = 20_000  # A word, hit or row that Python code handles.
MILLISECOND = 10_000_000

# Set by a caller that must not block.
allowance: ContextVar[int | None] = ContextVar("allowance", default=None)
# Set by a caller that may want long work stopped. It is called before each step, and raises to stop it.
checkpoint: ContextVar[Callable[[], None] | None] = ContextVar("checkpoint", default=None)


class OverBudget(Exception):
    """The query needs more than the caller allowed. Nothing has changed, so it can be asked again."""


def spend(work: int) -> None:
    """Call before any step whose cost grows with the model or the request.

    Work can be stopped only here, so divide it into steps that each take well under a second.
    """
    if (left := allowance.get()) is not None:
        if work > left:
            raise OverBudget
        allowance.set(left - work)
    elif check := checkpoint.get():
        check()


def block() -> None:
    """Call before a step that an event loop must never take, such as compiling or sleeping."""
    spend(sys.maxsize)


def foresee(work: int) -> None:
    """Give up now if steps that will `spend` so much cannot all be done, not after the first few."""
    if (left := allowance.get()) is not None and work > left:
        raise OverBudget


def limited() -> bool:
    """Whether the caller watches the time that the query takes, as a server does."""
    return allowance.get() is not None or checkpoint.get() is not None
