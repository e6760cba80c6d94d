"""`within`: a list of words, or a named set in the folder beside the model."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from firth.errors import InputError, ModelFileError, quoted
from firth.io import watching
from firth.io.word_lists import read_words
from firth.nearest.exact import scan
from firth.numerics.arrays import Floats, Ints, blocks
from firth.oov.multiword import stored_parts, weights_in_text
from firth.oov.resolver import Resolver
from firth.runtime import budget
from firth.runtime.once import once
from firth.space import Space
from firth.tokenization.normal_forms import loose_key

T = TypeVar("T")
EXAMPLES = 10  # So many of a named set's unknown members are named, since every answer repeats them.


class ComposedTerms:
    """Members that have no row of their own. Each is a weighted sum of rows, and so are its cosines."""

    def __init__(self, space: Space, parts: Mapping[str, list[int]]) -> None:
        self.names, self._space = list(parts), space
        self._starts = np.cumsum([0, *map(len, parts.values())])
        rows = np.concatenate(list(parts.values()))
        self._rows, self._places = np.unique(rows, return_inverse=True)
        self._weights = weights_in_text(space, rows)
        for block in blocks(len(parts), space.vectors.dim):
            budget.spend(budget.OBJECT * (block.stop - block.start))
            starts = self._starts[block.start : block.stop + 1]
            own = slice(starts[0], starts[-1])
            sums = np.add.reduceat(
                space.vectors.unit(rows[own]) * self._weights[own, None], starts[:-1] - starts[0]
            )
            lengths = np.linalg.norm(sums, axis=1)
            self._weights[own] /= np.where(lengths > 0, lengths, np.nan).repeat(np.diff(starts))

    def cosines(self, queries: Floats, min_count: int | None) -> Floats:
        """For each unit query, one with each term. NaN where the term is zero, or has too rare a word."""
        budget.spend(budget.ELEMENT * len(self._places))
        scores = np.hstack([some for _, some in scan(self._space.vectors, queries, self._rows)])
        if min_count and (counts := self._space.frequency.counts) is not None:
            scores[:, counts[self._rows] < min_count] = np.nan
        return np.add.reduceat(scores[:, self._places] * self._weights, self._starts[:-1], axis=1)


@dataclass(frozen=True, eq=False)
class WordSet:
    rows: Ints
    missing: list[str]  # the members that the model lacks
    listing: str  # all the members as they were given, one a line
    given: dict[str, str]  # the member that each row's word stands for
    terms: ComposedTerms | None
    named: bool = False
    _parts: dict[object, Any] = field(default_factory=dict, init=False)

    def part(self, space: Space, make: Callable[[Space, "WordSet"], T]) -> T:
        """What is made from a named set is kept for as long as the set's file stays as it is."""
        found: T = self._parts.get(make) or once(self._parts, make, make, space, self)
        return found


def missing_from(chosen: WordSet | None) -> tuple[list[str], int]:
    """The `missing` and `missing_count` of an answer."""
    return (chosen.missing[: EXAMPLES if chosen.named else None], len(chosen.missing)) if chosen else ([], 0)


def choose_set(space: Space, within: Sequence[str] | None, name: str | None) -> WordSet | None:
    if name is None:
        return None if within is None else look_up(space, within, terms=True)
    if within is not None:
        raise InputError("Give within or within_set, not both.")
    return space.part(NamedSets).get(name)


def look_up(space: Space, members: Sequence[str], *, terms: bool = False) -> WordSet:
    """Members match as typed or normalised, or as `terms` of stored words. They are never estimated."""
    budget.foresee(budget.OBJECT * len(members))
    find, words, members = space.part(Resolver).find, space.words, list(dict.fromkeys(members))
    named, parts, missing = dict[int, str](), dict[str, list[int]](), []
    for block in blocks(len(members), 1, 1000):
        budget.spend(budget.OBJECT * (block.stop - block.start))
        for member in members[block]:
            if (row := find(member)) >= 0:
                if terms and words.aliases and loose_key(words[row]) != loose_key(member):
                    parts[member] = [row]  # Another word's vector does not make it that word.
                else:
                    named.setdefault(row, member)
            elif terms and not space.items and (rows := _stored_parts(space, member)):
                parts[member] = rows
            else:
                missing.append(member)
    given = {word: member for row, member in named.items() if (word := words[row]) != member}
    composed = ComposedTerms(space, parts) if parts else None
    found = np.sort(np.fromiter(named, np.int64))
    return WordSet(found, missing, "\n".join(members), given, composed)


def _stored_parts(space: Space, member: str) -> list[int]:
    budget.spend(10 * budget.OBJECT)
    return stored_parts(space, member)


class NamedSets:
    """Each set is read once, and again when its file has changed and is whole."""

    def __init__(self, space: Space) -> None:
        self._space = space
        self._read: dict[str, tuple[str, WordSet]] = {}

    def get(self, name: str) -> WordSet:
        path, began = self._space.sets / f"{name}.txt", time.monotonic()
        file = watching.WatchedFile(path)
        while time.monotonic() - began < 2 * watching.SETTLE:
            if not path.is_file():
                names = ", ".join(sorted(other.stem for other in self._space.sets.glob("*.txt"))) or "none"
                raise InputError(
                    f"There is no set {quoted(name)} (sets: {names}). To make it, list its words, one a "
                    f"line, in {self._space.sets.name}/{path.name} beside the model."
                )
            file.changed()
            if (last := self._read.get(name)) and last[0] == file.stamp:
                return last[1]
            if file.settled(once_closed=True):
                budget.foresee(budget.OBJECT * file.size)
                found = look_up(self._space, _members(path), terms=True)
                if not file.changed():
                    self._read[name] = file.stamp, replace(found, named=True)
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
