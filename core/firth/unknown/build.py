"""The derived sections by which unknown words are understood."""

from collections.abc import Callable
from typing import get_args

from firth.progress import Progress
from firth.space import Space
from firth.storage.layout import Section
from firth.unknown.fitted import FittedNGrams
from firth.unknown.forms import Alphabetical, Forms
from firth.unknown.letters import Letters
from firth.unknown.lookalikes import Lookalikes
from firth.unknown.relatives import Relatives

Part = Forms | Alphabetical | Lookalikes | Letters | FittedNGrams | Relatives
PARTS: tuple[type[Part], ...] = get_args(Part)


def unknown_word_sections(space: Space, indexed: bool) -> dict[str, Section]:
    if space.items or not indexed:
        return {}
    sections = {}
    with Progress("Preparing for unknown words", len(PARTS)) as progress:
        for kind in PARTS:
            make: Callable[[Space], Part] = kind
            sections[kind.SECTION] = space.part(make).section
            progress.advance()
    return sections
