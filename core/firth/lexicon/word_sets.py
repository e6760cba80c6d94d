"""`within`: a list of words, or a named set in the folder beside the model."""

import fcntl
import os
import signal
import sys
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from firth.errors import InputError, ModelFileError, quoted
from firth.io.word_lists import read_words
from firth.numerics.arrays import Ints, blocks
from firth.oov.resolver import Resolver
from firth.runtime import budget
from firth.space import Space

MEMBER_WORK = 10_000
EXAMPLES = 10  # of a named set's unknown members; every answer repeats them
SETTLE = 1.0  # seconds without a change, after which a file is taken as whole if nothing else can tell
ABANDONED = 60.0  # seconds without a change, after which it is taken as whole in any case


@dataclass(frozen=True, eq=False)
class WordSet:
    rows: Ints
    missing: list[str]  # members that the model lacks; for a named set, only the first few
    missing_count: int
    listing: str  # all the members as they were given, one a line


def choose_set(space: Space, within: Sequence[str] | None, name: str | None) -> WordSet | None:
    if name is None:
        return None if within is None else look_up(space, within)
    if within is not None:
        raise InputError("Give within or within_set, not both.")
    return space.part(NamedSets).get(name)


def look_up(space: Space, members: Sequence[str]) -> WordSet:
    """Members match as typed or normalised. They are never estimated."""
    budget.foresee(MEMBER_WORK * len(members))
    find, rows = space.part(Resolver).find, dict[str, int]()
    for block in blocks(len(members), 1, 1000):
        budget.spend(MEMBER_WORK * (block.stop - block.start))
        rows.update((member, find(member)) for member in members[block])
    missing = [member for member, row in rows.items() if row < 0]
    return WordSet(_distinct(rows.values()), missing, len(missing), "\n".join(rows))


def _distinct(rows: Iterable[int]) -> Ints:
    found = np.unique(np.fromiter(rows, np.int64))
    return found[found >= 0]


class NamedSets:
    """Each set is read once, and again when its file has changed and is whole."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._read: dict[str, tuple[object, WordSet]] = {}

    def get(self, name: str) -> WordSet:
        path, began = self._space.sets / f"{name}.txt", time.monotonic()
        while time.monotonic() - began < 2 * SETTLE:
            if not path.is_file():
                names = ", ".join(sorted(other.stem for other in self._space.sets.glob("*.txt"))) or "none"
                raise InputError(
                    f"There is no set {quoted(name)} (sets: {names}). To make it, list its words, one a "
                    f"line, in {self._space.sets.name}/{path.name} beside the model."
                )
            stamp, last = _stamp(status := path.stat()), self._read.get(name)
            if last and last[0] == stamp:
                return last[1]
            if not _being_written(path, status):
                budget.foresee(MEMBER_WORK * status.st_size)
                found = look_up(self._space, _members(path))
                if _stamp(path.stat()) == stamp:
                    self._read[name] = stamp, replace(found, missing=found.missing[:EXAMPLES])
                    return self._read[name][1]
            if last and budget.limited():
                return last[1]
            budget.block()
            time.sleep(0.05)
        raise ModelFileError(f"{path} is still being written. Ask again once it is complete and closed.")


def _members(path: Path) -> list[str]:
    try:
        return read_words(path)
    except InputError as error:  # A server's callers must not learn where its files are.
        raise type(error)(str(error).replace(str(path), f"{path.parent.name}/{path.name}")) from None


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_mtime_ns, status.st_size


def _being_written(path: Path, status: os.stat_result) -> bool:
    """Linux refuses a read lease on a file that is open for writing, but tells only the file's owner."""
    if (quiet := abs(time.time() - status.st_mtime)) > ABANDONED:
        return False
    if sys.platform == "linux":
        with path.open("rb") as file, suppress(OSError):
            # A writer that comes during the lease sends a signal, and the default one would end the process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
            return False
    return quiet < SETTLE or not status.st_size
