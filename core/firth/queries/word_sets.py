"""`within`: a list of words, or a named set in the folder beside the model."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from firth import effort
from firth.arrays import Ints
from firth.errors import InputError, quoted
from firth.io.tables import read_words
from firth.queries.parameters import Members
from firth.space import Space
from firth.unknown.resolver import Resolver

Within = Annotated[Members | None, Field(description="Search only these words. The answer is exact.")]
WithinSet = Annotated[
    Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$")] | None,
    Field(description="Search only the words in MODEL.sets/NAME.txt, one a line."),
]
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
    effort.spend(MEMBER_WORK * len(members))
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
            effort.spend(MEMBER_WORK * status.st_size)
            self._read[name] = stamp, look_up(self._space, read_words(path))
        return self._read[name][1]
