"""The derived sections by which unknown words are understood."""

from collections.abc import Callable
from typing import get_args

from firth.oov.character_model import CharacterModel
from firth.oov.fitted_ngrams import FittedNGrams
from firth.oov.forms import Alphabetical, Forms
from firth.oov.morphology import Morphology
from firth.oov.spelling_candidates import SpellingCandidates
from firth.runtime.progress import Progress
from firth.space import Space
from firth.storage.layout import Section

Part = Forms | Alphabetical | SpellingCandidates | CharacterModel | FittedNGrams | Morphology
PARTS: tuple[type[Part], ...] = get_args(Part)


def oov_sections(space: Space, indexed: bool) -> dict[str, Section]:
    if space.items or not indexed:
        return {}
    sections = {}
    with Progress("Preparing for unknown words", len(PARTS)) as progress:
        for kind in PARTS:
            make: Callable[[Space], Part] = kind
            sections[kind.SECTION] = space.part(make).section
            progress.advance()
    return sections
