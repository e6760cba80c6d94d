"""The derived sections by which out-of-vocabulary (OOV) words are understood."""

from collections.abc import Callable
from typing import get_args

from firth.oov.calibration import Calibration
from firth.oov.character_model import CharacterModel
from firth.oov.fitted_ngrams import FittedNGrams
from firth.oov.forms import Alphabetical, Forms, Keys
from firth.oov.morphology import Morphology
from firth.oov.sound_alikes import SoundAlikes
from firth.oov.spelling_candidates import SpellingCandidates
from firth.runtime.progress import Progress
from firth.space import Space
from firth.storage.layout import Section

Part = (
    Forms
    | Alphabetical
    | SoundAlikes
    | SpellingCandidates
    | CharacterModel
    | FittedNGrams
    | Morphology
    | Calibration
)
PARTS: tuple[type[Part], ...] = get_args(Part)


def oov_sections(space: Space, indexed: bool) -> dict[str, Section]:
    if space.items or not indexed:
        return {}
    sections = {}
    space.part(Keys).keep_all()
    with Progress("Preparing for words out of vocabulary", len(PARTS)) as progress:
        for kind in PARTS:
            make: Callable[[Space], Part] = kind
            sections[kind.SECTION] = space.part(make).section
            progress.advance()
    return sections
