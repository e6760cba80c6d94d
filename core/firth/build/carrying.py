"""A word model inside another model, so that a collection or a classifier needs no second file."""

import numpy as np

from firth.nearest import searcher
from firth.space import Space
from firth.storage.layout import Section
from firth.text.encoder import READER

NOT_FOR_READING = (*searcher.SECTIONS, "lexicon", "documents")  # Reading a text uses none of these.


def reader_sections(words: Space) -> dict[str, Section]:
    """The word model keeps its own space, whatever becomes of the outer model's: `axes` joins the two."""
    file = words.file
    sections = {READER: Section({"axes": np.eye(words.vectors.dim, dtype=np.float32)}, spatial=("axes",))}
    for name in file.names(derived=False) + file.names(derived=True):
        if name not in NOT_FOR_READING:
            section = file.section(name)
            sections[f"{READER}/{name}"] = Section(section.arrays, section.settings)
    return sections
