"""The derived sections by which unknown words are understood."""

from firth.progress import Progress
from firth.space import Space
from firth.storage.layout import Section
from firth.unknown.fitted import FittedNGrams
from firth.unknown.forms import Alphabetical, Forms
from firth.unknown.letters import Letters
from firth.unknown.lookalikes import Lookalikes
from firth.unknown.relatives import Relatives

PARTS = Forms, Alphabetical, Lookalikes, Letters, FittedNGrams, Relatives


def unknown_word_sections(space: Space, indexed: bool) -> dict[str, Section]:
    if space.items or not indexed:
        return {}
    sections = {}
    with Progress("Preparing for unknown words", len(PARTS)) as progress:
        for kind in PARTS:
            sections[kind.SECTION] = space.part(kind).section
            progress.advance()
    return sections
