"""A derived section is read from the file, or made at first use where the file was written without it."""

import threading
from collections.abc import Callable

from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section


class Derived:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._made: dict[str, Section] = {}
        self._making = threading.RLock()

    def section(self, name: str, make: Callable[[Space], Section]) -> Section:
        if name in self._space.file:
            return self._space.file.section(name)
        if name not in self._made:
            budget.spend(5 * budget.OBJECT * len(self._space.words))
            with self._making:
                if name not in self._made:
                    self._made[name] = make(self._space)
        return self._made[name]
