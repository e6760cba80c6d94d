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
from firth.documents.collection import DOCUMENTS, Excerpts
from firth.documents.duplicates import Duplicate, find_duplicates
from firth.documents.inverting import Inverter
from firth.documents.postings import MOST_DOCUMENTS
from firth.documents.ranking import FOREIGN, SIGNS, signs_section
from firth.documents.vocabulary import VOCABULARY
from firth.errors import InputError, LimitError, option, quoted
from firth.io.atomic import check_model_output
from firth.runtime.progress import Progress
from firth.space import Space
from firth.storage.layout import Section
from firth.text.encoder import TextEncoder

log = logging.getLogger(__name__)
COVERAGE_SAMPLE = 2000  # documents
_LETTER_OR_DIGIT = re.compile(r"[^\W_]")
_ASCII_RUN = re.compile(r"[!-~]+")  # It ends at a space, or where a script without spaces goes on.
_DIGIT = re.compile(r"\d")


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
    encoder, kept = words.part(TextEncoder), _Kept(whole_texts=duplicate_score is not None)
    vectors, tokens = bytearray(), 0
    with Progress("Reading documents", unit="documents") as progress:
        for bags in encoder.read_all(kept.texts_of(documents), "estimate"):
            vectors += bags.vectors().data
            tokens += int(bags.tokens.sum())
            progress.advance(len(bags.texts))
    ids, coverage = kept.ids, _coverage(kept.excerpts, encoder)
    _check(len(ids), kept.wordless, coverage)
    matrix = np.frombuffer(vectors, np.float32).reshape(len(ids), -1)
    sections = reader_sections(words) | kept.inverter.sections()
    sections |= {
        DOCUMENTS: Section(kept.excerpts.arrays(ids)),
        SIGNS: signs_section(matrix, coverage, tokens / len(ids)),
    }
    found = None if duplicate_score is None else find_duplicates(ids, kept.texts, encoder, duplicate_score)
    step = {"step": "index", "model": model.file.path.name, "model_version": model.file.version}
    contents = Contents(ids, matrix, items=True, sections=sections, made=[step])
    save(output, contents, settings or IndexSettings())
    language, count = sections[VOCABULARY].settings["language"], None if found is None else len(found)
    return Indexed(len(ids), language, coverage, len(kept.wordless), count, found or [])


class _Kept:
    """What is kept of each document as it passes on to the encoder."""

    def __init__(self, whole_texts: bool) -> None:
        self._whole_texts, self.inverter, self.excerpts = whole_texts, Inverter(), Excerpts()
        self.ids, self.texts, self.wordless = list[str](), list[str](), list[str]()

    def texts_of(self, documents: Iterable[tuple[str, str]]) -> Iterator[str]:
        for key, text in documents:
            if not _LETTER_OR_DIGIT.search(text):
                self.wordless.append(key)
                continue
            if len(self.ids) == MOST_DOCUMENTS:
                raise LimitError(
                    f"A collection holds at most {MOST_DOCUMENTS:,} documents. Index them in parts."
                )
            self.ids.append(key)
            self.inverter.add(text)
            self.excerpts.add(text)
            if self._whole_texts:
                self.texts.append(text)
            yield text


def _coverage(excerpts: Excerpts, encoder: TextEncoder) -> float:
    """Numbers and codes such as "XK-4410" are left out, since they say nothing of the language."""
    rows = np.random.default_rng(0).choice(len(excerpts), min(len(excerpts), COVERAGE_SAMPLE), replace=False)
    texts = (
        _ASCII_RUN.sub(lambda run: " " if _DIGIT.search(run[0]) else run[0], excerpts[row])
        for row in rows.tolist()
    )
    tokens = known = 0
    for bags in encoder.read_all(texts, "estimate"):
        tokens, known = tokens + int(bags.tokens.sum()), known + int(bags.known_tokens().sum())
    return known / max(1, tokens)


def _check(count: int, wordless: list[str], coverage: float) -> None:
    if not count:
        raise InputError("No document holds a word, so there is nothing to index. Check the input.")
    if coverage < FOREIGN:
        log.info(
            "The model has %.0f%% of the documents' words, so search will go by their terms alone. "
            f"To search by meaning too, give {option('model')} one that has more.",
            100 * coverage,
        )
    if wordless:
        log.warning(
            "Documents with no words, left out: %d, the first %s.", len(wordless), quoted(wordless[0])
        )
