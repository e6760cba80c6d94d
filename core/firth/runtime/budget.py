"""Queries announce their work, so that a server can move it off its event loop, or stop it."""

from collections.abc import Callable
from contextvars import ContextVar

MILLISECOND = 10_000_000  # A unit of work is about one multiply-add.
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


def foresee(work: int) -> None:
    """Give up now if steps that will `spend` so much cannot all be done, not after the first few."""
    if (left := allowance.get()) is not None and work > left:
        raise OverBudget


def limited() -> bool:
    """Whether the caller watches the time that the query takes, as a server does."""
    return allowance.get() is not None or checkpoint.get() is not None
