"""Makes documents into one file that can be searched by text."""

import logging
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from firth.build.carrying import reader_sections
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.documents.collection import DOCUMENTS, Texts, excerpt
from firth.documents.duplicates import Duplicate, find_duplicates
from firth.documents.excerpts import opening
from firth.documents.inverting import Inverter
from firth.documents.postings import MOST_DOCUMENTS
from firth.documents.ranking import NATIVE, OPENINGS, SIGNS, signs_section
from firth.documents.vocabulary import VOCABULARY
from firth.errors import InputError, LimitError, option, quoted
from firth.io.atomic import check_model_output
from firth.runtime.progress import Progress
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import pack_vectors
from firth.text.encoder import TextEncoder

log = logging.getLogger(__name__)
SAMPLE = 2000  # Documents, on which the model's coverage is measured.
SENTENCE = 15  # Words. Documents that are longer on average also get a vector for their opening.
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_CODE = re.compile(
    r"(?<![!-~])[!-~]*\d[!-~]*"
)  # It ends at a space, or where a script without spaces goes on.


class IndexSettings(WriteSettings):
    index: Annotated[
        Literal["auto", "none"],
        Field(
            description="auto also builds the index for neighbors, which is slow and which search never uses."
        ),
    ] = "none"


@dataclass
class Indexed:
    documents: int
    language: str  # of the stemmer
    coverage: float  # the share of their words that the model has, numbers and codes aside
    left_out: int  # for holding no words
    near_duplicates: int | None  # None where they were not looked for
    duplicates: list[Duplicate]


def index_documents(
    documents: Iterable[tuple[str, str]],
    model: Space,
    output: Path,
    settings: WriteSettings | None = None,
    duplicate_score: float | None = None,
) -> Indexed:
    """Write (id, text) pairs as a collection that carries the part of `model` that reads a text.

    With `duplicate_score`, also list the documents that are at least so similar to an earlier one.
    """
    check_model_output(output)
    words = model.part(TextEncoder).space
    encoder, inverter, texts = words.part(TextEncoder), Inverter(), Texts()
    ids, wordless = list[str](), list[str]()

    def kept(progress: Progress) -> Iterator[str]:
        for key, text in documents:
            progress.advance()
            if not _LETTER_OR_DIGIT.search(text):
                wordless.append(key)
                continue
            if len(ids) == MOST_DOCUMENTS:
                raise LimitError(
                    f"A collection holds at most {MOST_DOCUMENTS:,} documents. Index them in parts."
                )
            ids.append(key)
            inverter.add(text)
            texts.add(text)
            yield text

    with Progress("Reading documents", unit="documents") as progress:
        vectors = encoder.encode(kept(progress), "estimate")
    if not ids:
        raise InputError("No document holds a word, so there is nothing to index. Check the input.")
    if wordless:
        log.warning(
            "Documents with no words, left out: %d, the first %s.", len(wordless), quoted(wordless[0])
        )
    sample = np.random.default_rng(0).choice(len(ids), min(len(ids), SAMPLE), replace=False)
    coverage = _coverage([excerpt(texts[row]) for row in sample.tolist()], encoder)
    sections = reader_sections(words) | inverter.sections() | {DOCUMENTS: Section(texts.arrays(ids))}
    mean_length = int(sections[VOCABULARY].arrays["counts"].sum()) / len(ids)
    sections[SIGNS] = signs_section(vectors, coverage, mean_length)
    if coverage >= NATIVE and mean_length > SENTENCE:
        openings = encoder.encode((opening(texts[row]) for row in range(len(ids))), "estimate")
        sections[OPENINGS] = Section(pack_vectors(openings, "int8"))
    found = None if duplicate_score is None else find_duplicates(ids, texts, encoder, duplicate_score)
    step = {"step": "index", "model": model.file.path.name, "model_version": model.file.version}
    save(
        output,
        Contents(ids, vectors, items=True, sections=sections, made=[step]),
        settings or IndexSettings(),
    )
    language, count = sections[VOCABULARY].settings["language"], None if found is None else len(found)
    return Indexed(len(ids), language, coverage, len(wordless), count, found or [])


def _coverage(texts: list[str], encoder: TextEncoder) -> float:
    """Numbers and codes such as "XK-4410" are left out, since they say nothing of the language."""
    tokens = known = 0
    for bags in encoder.read_all((_CODE.sub(" ", text) for text in texts), "estimate"):
        tokens, known = tokens + int(bags.tokens.sum()), known + int(bags.known_tokens().sum())
    if (coverage := known / max(1, tokens)) < NATIVE:
        log.info(
            "The model has %.0f%% of the documents' words, so search will go by their terms alone. "
            f"To search by meaning too, give {option('model')} one that has more.",
            100 * coverage,
        )
    return coverage
