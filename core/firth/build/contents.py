"""The source of a model: what trainers and importers produce, and everything else is derived from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson

from firth.nearest import searcher
from firth.numerics.arrays import Array, Ints, Matrix
from firth.space import ALIASES, Space
from firth.storage.layout import Section
from firth.text.encoder import READER
from firth.tokenization.tokenizer import IMPORTED

OWN_SECTIONS = ("words", "vectors", ALIASES, "made")
NOT_FOR_READING = (*searcher.SECTIONS, "lexicon", "documents")  # Reading a text uses none of these.


@dataclass(frozen=True)
class Contents:
    words: Sequence[str]
    vectors: Matrix  # read a block at a time, so it may be larger than memory
    counts: Array | None = None
    by_frequency: bool | None = None  # without counts: is the order by frequency? None: unless sorted
    items: bool = False
    tokenizer: str = IMPORTED
    sections: dict[str, Section] = field(default_factory=dict)  # phrases, trained n-grams, a lexicon
    made: list[dict[str, Any]] = field(default_factory=list)  # the steps that made it, oldest first
    aliases: dict[str, int] = field(default_factory=dict)  # further keys, each with the row that it shares

    def all_keys(self) -> list[str]:
        return [*self.words, *self.aliases]

    def key_rows(self) -> Ints:
        """The row of each of `all_keys`."""
        return np.append(np.arange(len(self.words)), np.fromiter(self.aliases.values(), np.int64))

    @classmethod
    def of(cls, space: Space) -> "Contents":
        """All of a model's source, verified, including sections that this version does not know."""
        space.file.verify()
        others = [name for name in space.file.names(derived=False) if name not in OWN_SECTIONS]
        return cls(
            list(space.words),
            space.vectors,
            space.frequency.counts,
            space.frequency.by_frequency,
            space.items,
            space.tokenizer,
            {name: space.file.section(name) for name in others},
            history(space),
            dict(zip(space.words.aliases or (), space.words.alias_rows.tolist(), strict=True)),
        )


def share_rows(keys: Sequence[str], origins: Ints) -> tuple[list[str], Ints, dict[str, int]]:
    """One row for all the keys whose vectors have one origin. The first of them is the row's word.

    Gives the words, the origin of each, and the aliases in the order of their rows.
    """
    _, firsts, groups = np.unique(origins, return_index=True, return_inverse=True)
    named = np.sort(firsts)
    rows = named.searchsorted(firsts)[groups]
    others = np.delete(np.arange(len(keys)), named)
    others = others[np.argsort(rows[others], kind="stable")]
    aliases = dict(zip(map(keys.__getitem__, others.tolist()), rows[others].tolist(), strict=True))
    return [keys[place] for place in named.tolist()], origins[named], aliases


def reader_sections(words: Space) -> dict[str, Section]:
    """A word model to carry inside a collection or a classifier, which then needs no second file.

    It keeps its own space, whatever becomes of the outer model's: `axes` joins the two.
    """
    file = words.file
    sections = {READER: Section({"axes": np.eye(words.vectors.dim, dtype=np.float32)}, spatial=("axes",))}
    for name in file.names(derived=False) + file.names(derived=True):
        if name not in NOT_FOR_READING:
            section = file.section(name)
            sections[f"{READER}/{name}"] = Section(section.arrays, section.settings)
    return sections


def history(space: Space) -> list[dict[str, Any]]:
    try:
        steps: list[dict[str, Any]] = orjson.loads(space.file.section("made").arrays["json"].tobytes())
    except (KeyError, ValueError) as error:
        raise space.file.damaged("its history cannot be read") from error
    return steps
