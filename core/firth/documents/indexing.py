"""Makes documents into one file that can be searched by text."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.documents.collection import DOCUMENTS, document_arrays
from firth.documents.duplicates import likely_originals
from firth.documents.postings import POSTINGS, TermCounts
from firth.errors import InputError, option, quoted
from firth.io.atomic import check_model_output
from firth.runtime.progress import Progress
from firth.space import Space
from firth.storage.layout import Section
from firth.text.encoder import READER, Estimates, TextEncoder
from firth.text.similarity import Comparable

log = logging.getLogger(__name__)
DUPLICATE_SCORE = 0.85
NOT_FOR_READING = ("index", "neighbor_lists", "lexicon", DOCUMENTS)  # sections of the word model
LOW_COVERAGE = 0.5


@dataclass
class Duplicate:
    id: str
    duplicate_of: str  # an earlier document
    score: float


@dataclass
class Indexed:
    documents: int
    coverage: float  # the share of their tokens that the model has
    left_out: int  # for holding no words
    near_duplicates: int
    duplicates: list[Duplicate]


def index_documents(
    documents: Iterable[tuple[str, str]],
    model: Space,
    output: Path,
    settings: WriteSettings,
    duplicate_score: float = DUPLICATE_SCORE,
) -> Indexed:
    """Write (id, text) pairs as a collection that carries the part of `model` that reads a text."""
    check_model_output(output)
    words = model.part(TextEncoder).space
    reader, terms = words.part(TextEncoder), TermCounts()
    seen = Estimates(most=np.inf)
    ids, texts, wordless, vectors, tokens, known = [], [], [], bytearray(), 0, 0.0
    with Progress("Reading documents", unit="documents") as progress:
        for key, text in documents:
            read = reader.read(text, "estimate", seen)
            if read.terms:
                ids.append(key)
                texts.append(text)
                terms.add(read.terms, read.counts)
                vectors += read.vector.tobytes()
                tokens, known = tokens + read.tokens, known + read.tokens * read.coverage
            else:
                wordless.append(key)
            progress.advance()
    _check(len(ids), wordless, known / max(1, tokens))
    sections = _carried(words) | {DOCUMENTS: Section(document_arrays(ids, texts)), POSTINGS: terms.section()}
    duplicates, pairs = [], likely_originals(*terms.by_document())
    with Progress("Scoring duplicates", len(pairs)) as progress:
        for pair in pairs:
            later, earlier = (
                Comparable(reader.read(texts[i], "estimate", seen), reader.weighting) for i in pair
            )
            if (score := later.score(earlier)) >= duplicate_score:
                duplicates.append(Duplicate(ids[pair[0]], ids[pair[1]], score))
            progress.advance()
    matrix = np.frombuffer(vectors, np.float32).reshape(len(ids), -1)
    step = {"step": "index", "model": model.file.path.name, "model_version": model.file.version}
    save(output, Contents(ids, matrix, items=True, sections=sections, made=[step]), settings)
    return Indexed(len(ids), known / tokens, len(wordless), len(duplicates), duplicates)


def _check(count: int, wordless: list[str], coverage: float) -> None:
    if not count:
        raise InputError("No document holds a word, so there is nothing to index. Check the input.")
    if not coverage:
        raise InputError(
            f"The model has no word of these documents. Give {option('model')} a model in their language."
        )
    if coverage < LOW_COVERAGE:
        log.warning(
            "The model has only %.0f%% of the documents' words. One trained on them would do better.",
            100 * coverage,
        )
    if wordless:
        log.warning(
            "Documents with no words, left out: %d, the first %s.", len(wordless), quoted(wordless[0])
        )


def _carried(words: Space) -> dict[str, Section]:
    """The word model keeps its own space, whatever becomes of the collection's: `axes` joins the two."""
    file = words.file
    sections = {READER: Section({"axes": np.eye(words.vectors.dim, dtype=np.float32)}, spatial=("axes",))}
    for name in file.names(derived=False) + file.names(derived=True):
        if name not in NOT_FOR_READING:
            section = file.section(name)
            sections[f"{READER}/{name}"] = Section(section.arrays, section.settings)
    return sections
