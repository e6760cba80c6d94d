"""Values that are made at their first use, by one thread, since each copy would take time and memory."""

import threading
import time
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from firth.runtime import budget

T = TypeVar("T")


def once(store: dict[Any, Any], key: Hashable, make: Callable[..., T], *arguments: Any) -> T:
    """`store[key]`, which is first set to `make(*arguments)`. Others wait, but an event loop never does."""
    while not (lock := store.setdefault(f"lock of {key}", threading.Lock())).acquire(blocking=False):
        budget.block()
        time.sleep(0.005)
    try:
        value: T = store[key] if key in store else store.setdefault(key, make(*arguments))
        return value
    finally:
        lock.release()


class once_property(cached_property[T]):
    """In Python 3.11, `cached_property` makes an event loop wait. Later, it lets every thread make a copy."""

    if not TYPE_CHECKING:

        def __get__(self, instance, owner=None):
            return self if instance is None else once(vars(instance), self.attrname, self.func, instance)
