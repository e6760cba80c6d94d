"""The derived sections by which out-of-vocabulary (OOV) words are understood."""

from typing import Any

from firth.oov.fitted_ngrams import FittedNGrams
from firth.oov.forms import Alphabetical, Forms, Keys
from firth.oov.morphology import Morphology
from firth.runtime.progress import Progress
from firth.space import Space
from firth.storage.layout import Section

PARTS: tuple[Any, ...] = Forms, Alphabetical, FittedNGrams, Morphology


def oov_sections(space: Space, indexed: bool) -> dict[str, Section]:
    if space.items or not indexed:
        return {}
    sections = {}
    space.part(Keys).keep_all()
    with Progress("Preparing for words out of vocabulary", len(PARTS)) as progress:
        for kind in PARTS:
            sections[kind.SECTION] = space.part(kind).section
            progress.advance()
    return sections
