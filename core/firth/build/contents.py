"""The source of a model: what trainers and importers produce, and everything else is derived from."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from firth.numerics.arrays import Array, Matrix
from firth.space import Space
from firth.storage.layout import Section
from firth.tokenization.tokenizer import IMPORTED

OWN_SECTIONS = ("words", "vectors", "made")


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
        )


def history(space: Space) -> list[dict[str, Any]]:
    try:
        steps: list[dict[str, Any]] = orjson.loads(space.file.section("made").arrays["json"].tobytes())
    except (KeyError, ValueError) as error:
        raise space.file.damaged("its history cannot be read") from error
    return steps
