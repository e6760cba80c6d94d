"""Makes documents into one file that can be searched by text."""

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from firth.build.contents import Contents, reader_sections
from firth.build.writing import WriteSettings, save
from firth.documents.analysis import fold
from firth.documents.collection import DOCUMENTS, document_arrays
from firth.documents.duplicates import Duplicate, find_duplicates
from firth.documents.postings import MOST_DOCUMENTS, Inverter
from firth.documents.ranking import NATIVE, OPENINGS, SIGNS, signs_section
from firth.documents.vocabulary import VOCABULARY
from firth.errors import InputError, LimitError, option, quoted
from firth.io.atomic import check_model_output
from firth.runtime.progress import track
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import pack_vectors
from firth.text.encoder import TextEncoder

log = logging.getLogger(__name__)
SENTENCE = 15  # Words. Documents that are longer on average also get a vector for their opening.
# A document's first line or sentence is often its title, or the question that it answers.
_OPENING = re.compile(r".{10,200}?(?:[.!?](?=\s)|[。！？])|.{1,200}")


class IndexSettings(WriteSettings):
    index: Annotated[
        Literal["auto", "none"],
        Field(description="auto builds the slow index that only neighbors uses."),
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
    encoder, (ids, texts, left_out) = words.part(TextEncoder), _read(documents)
    inverter = Inverter(track("Splitting documents", texts))
    sections = reader_sections(words) | inverter.sections()
    sections[DOCUMENTS] = Section(document_arrays(ids, texts))
    vectors, coverage = encoder.encode(track("Encoding", texts), "estimate"), _coverage(texts, encoder)
    mean_length = int(sections[VOCABULARY].arrays["counts"].sum()) / len(ids)
    sections[SIGNS] = signs_section(vectors, coverage, mean_length)
    if coverage >= NATIVE and mean_length > SENTENCE:
        openings = (next(_OPENING.finditer(text))[0] for text in track("Encoding openings", texts))
        sections[OPENINGS] = Section(pack_vectors(encoder.encode(openings, "estimate"), "int8"))
    found = find_duplicates(ids, texts, inverter, encoder, duplicate_score) if duplicate_score else None
    step = {"step": "index", "model": model.file.path.name, "model_version": model.file.version}
    contents = Contents(ids, vectors, items=True, sections=sections, made=[step])
    save(output, contents, settings or IndexSettings())
    language, count = sections[VOCABULARY].settings["language"], None if found is None else len(found)
    return Indexed(len(ids), language, coverage, left_out, count, found or [])


def _read(documents: Iterable[tuple[str, str]]) -> tuple[list[str], list[str], int]:
    """The ids and texts of those that hold a word, and the number of the others."""
    ids, texts, empty = list[str](), list[str](), []
    for key, text in track("Reading documents", documents, "documents"):
        if len(texts) == MOST_DOCUMENTS:
            raise LimitError(f"A collection holds at most {MOST_DOCUMENTS:,} documents. Make several.")
        if re.search(r"[^\W_]", fold(text)):
            ids.append(key)
            texts.append(text.strip())
        else:
            empty.append(key)
    if not texts:
        raise InputError("No document holds a word, so there is nothing to index. Check the input.")
    if empty:
        log.warning("Documents with no words, left out: %d, the first %s.", len(empty), quoted(empty[0]))
    return ids, texts, len(empty)


def _coverage(texts: list[str], encoder: TextEncoder) -> float:
    """On a sample, without its numbers and codes such as "XK-4410", which say nothing of the language."""
    rows = np.random.default_rng(0).permutation(len(texts))[:1000].tolist()
    sample = re.sub(r"(?<![!-~])[!-~]*\d[!-~]*", " ", " ".join(texts[row][:500] for row in rows))
    if (coverage := encoder.read(sample, "estimate").coverage) < NATIVE:
        log.info(
            "The model has %.0f%% of the documents' words, so search will go by their terms alone. "
            f"To search by meaning too, give {option('model')} one that has more.",
            100 * coverage,
        )
    return coverage
