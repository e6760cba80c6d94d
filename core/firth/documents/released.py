"""Gives the collections that earlier releases wrote the sections that a search needs today, in memory."""

from collections.abc import Callable

import numpy as np

from firth.documents import analysis
from firth.documents.postings import TERMS, pack_postings
from firth.documents.ranking import SIGNS, signs_section
from firth.documents.vocabulary import STEMS, VARIANTS, VOCABULARY, variants_section, vocabulary_sections
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.words import Words
from firth.text.encoder import TextEncoder


def migrated(space: Space) -> tuple[dict[str, Section], Callable[[str], str]]:
    """Also how it spelled its n-grams. 0.2.0 had today's layout, but not ICU's folding."""
    budget.block()
    if "postings" in space.file:
        return _from_0_1_0(space), analysis.unaccented
    sections = {name: space.file.section(name) for name in (VOCABULARY, STEMS, SIGNS)}
    sections |= {TERMS: space.file.section("terms"), VARIANTS: variants_section(sections[VOCABULARY])}
    return sections, analysis.unaccented


def _from_0_1_0(space: Space) -> dict[str, Section]:
    """It indexed whole words alone. A stem takes the strength of its strongest word in each document."""
    arrays, model = space.file.section("postings").arrays, space.part(TextEncoder).space
    words, counts = list(Words(arrays)), np.diff(arrays["starts"]).astype(int)
    sections, stems = vocabulary_sections(words, counts)
    entries = stems.astype(np.uint64).repeat(counts) << 32 | arrays["documents"].astype(np.uint32) << 8
    entries = np.sort(entries | arrays["strengths"])[::-1]
    sections[TERMS] = Section(pack_postings([entries[np.unique(entries >> 8, return_index=True)[1]]]))
    coverage = counts[[word in model.words or not word.isalpha() for word in words]].sum() / counts.sum()
    signs = signs_section(space.vectors.unit(slice(None)), coverage, counts.sum() / len(space.words))
    return sections | {SIGNS: signs}
