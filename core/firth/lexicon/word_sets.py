"""`within`: a list of words, or a named set in the folder beside the model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from firth.errors import InputError, quoted
from firth.io.tables import read_words
from firth.numerics.arrays import Ints
from firth.oov.resolver import Resolver
from firth.runtime import budget
from firth.space import Space

MEMBER_WORK = 10_000


@dataclass(frozen=True)
class WordSet:
    rows: Ints
    missing: list[str]


def choose_set(space: Space, within: Sequence[str] | None, name: str | None) -> WordSet | None:
    if name is None:
        return None if within is None else look_up(space, within)
    if within is not None:
        raise InputError("Give within or within_set, not both.")
    return space.part(NamedSets).get(name)


def look_up(space: Space, members: Sequence[str]) -> WordSet:
    """Members match as typed or normalised. They are never estimated."""
    budget.spend(MEMBER_WORK * len(members))
    find = space.part(Resolver).find
    rows = {member: find(member) for member in members}
    return WordSet(_distinct(rows.values()), [member for member, row in rows.items() if row < 0])


def _distinct(rows: Iterable[int]) -> Ints:
    found = np.unique(np.fromiter(rows, np.int64))
    return found[found >= 0]


class NamedSets:
    """Each set is read once, and again when its file changes."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._read: dict[str, tuple[object, WordSet]] = {}

    def get(self, name: str) -> WordSet:
        path = self._space.sets / f"{name}.txt"
        if not path.is_file():
            names = ", ".join(sorted(other.stem for other in self._space.sets.glob("*.txt"))) or "none"
            raise InputError(
                f"There is no set {quoted(name)} (sets: {names}). To make it, list its words, one a line, "
                f"in {self._space.sets.name}/{path.name} beside the model."
            )
        status = path.stat()
        stamp = status.st_ino, status.st_mtime_ns, status.st_size
        if name not in self._read or self._read[name][0] != stamp:
            budget.spend(MEMBER_WORK * status.st_size)
            self._read[name] = stamp, look_up(self._space, read_words(path))
        return self._read[name][1]
