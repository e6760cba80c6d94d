"""Where a file's words and vectors are: in which columns of a table, or in a word list beside it."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from firth.errors import option, quoted
from firth.formats.ingest import Source
from firth.io.delimited import PADDING
from firth.io.streams import bare_name
from firth.io.tables import Column, plain_name
from firth.io.word_lists import COUNT, ID_NAMES, WORD, WORD_NAMES, read_word_list
from firth.numerics.arrays import Array

log = logging.getLogger(__name__)
Kind = Literal["text", "number", "list", "other"]
INDEX_NAMES = ("index", "", "unnamed: 0", "__index_level_0__")  # as pandas writes its index
OTHER_NAMES = ("frequency", "freq", "rank", "norm")
NO_DIMENSIONS = {*map(plain_name, (*WORD.names, *INDEX_NAMES, *COUNT.names, *OTHER_NAMES))}
METADATA = ".metadata.tsv"  # This is the name that TensorBoard's projector uses.
BESIDE = (".words", ".vocab", ".words.txt", ".vocab.txt", ".txt", METADATA)


class Columns(NamedTuple):
    word: int
    values: list[int]  # a column for each dimension, or one of lists
    counts: int | None = None


def choose_columns(source: Source, header: Sequence[str], kinds: Sequence[Kind]) -> Columns:
    texts = [name for name, kind in zip(header, kinds, strict=True) if kind == "text"]
    numbers, lists = ([c for c, k in enumerate(kinds) if k == kind] for kind in ("number", "list"))
    ids = [*ID_NAMES, "id", *(name for name in header if re.search(r"[_ ](?i:id)$|[a-z]I[dD]$", name))]
    named = [name for name in (*WORD.names, *INDEX_NAMES) if Column([name]).find(texts) is not None]
    # Items are known by their ids, and words by their text. Numbers are words only where there is no text.
    last = texts if len(texts) == 1 else [] if texts else [*ids, *INDEX_NAMES]
    usual = [*WORD_NAMES, *(ids if source.items else []), *named, *last]
    name = Column([source.settings.field] if source.settings.field else usual).find(header)
    listing = ", ".join(map(quoted, header[:8])) + ", …" * (len(header) > 8)
    if name is None:
        advice = f"Name it with {option('field')}."
        raise source.error(f"it is not clear which column holds the words: {listing}. {advice}")
    word = header.index(name)
    aside = {word, *(c for c, name in enumerate(header) if plain_name(name) in NO_DIMENSIONS or name in ids)}
    values = lists or [c for c in numbers if c not in aside]
    if not values or len(lists) > 1 or set(range(values[0], values[-1])) - {*values, *aside}:
        raise source.error(
            f"it is not clear which columns hold the vectors: {listing}. "
            "Keep one column of lists, or a column of numbers for each dimension."
        )
    # Beside a series such as d0, d1, …, a column with another name is an id or a count, and no dimension.
    stems = {c: header[c].strip().rstrip("0123456789").removesuffix(".") for c in values}
    sizes = Counter(stems.values())
    series = [c for c in values if sizes[stems[c]] > 1]
    kept = series if 2 * len(series) > len(values) else values
    if others := [header[c] for c in sorted({*numbers} - {word, *kept}) if c in values or header[c] in ids]:
        message = "%s: the words are in the column %s. Left out, as no part of the vectors: %s."
        log.warning(message, source.stream.label, quoted(header[word]), ", ".join(map(quoted, others)))
    if len({stems[c] for c in kept}) == 1:  # Some tools sort columns as text: d1, d10, d2.
        kept.sort(key=lambda c: int("0" + "".join(re.findall("[0-9]+$", header[c].strip()[-9:]))))
    return Columns(word, kept, next((c for c in numbers if COUNT.find([header[c]])), None))


def word_list(source: Source) -> tuple[list[str], Array | None]:
    """The words from --words, or from the one list that shares the file's name; and any counts."""
    if (path := source.settings.words) is None:
        names = (beside(source.path, suffix) for suffix in BESIDE)
        found = [name for name in names if name.is_file() and name != source.path]
        if len(found) != 1:
            raise source.error(
                f"it holds vectors, but no words. Name a list, one word a line, with {option('words')}."
            )
        log.info("The words are those of %s.", path := found[0])
    cells, counts = read_word_list(path, _are_counts, projector=True)
    words = _tokens([cell for cell in cells if cell])
    return words, np.array(counts, np.int64) if counts and len(counts) == len(words) else None


def _are_counts(words: list[str], numbers: list[int]) -> bool:
    """word2vec and GloVe save their vocabulary as "word count", in falling order."""
    return len(set(words)) == len(words) and numbers == sorted(numbers, reverse=True)


def _tokens(cells: list[str]) -> list[str]:
    """Spaces around a word are padding, unless they tell tokens apart, as in a subword vocabulary."""
    filled = [cell for cell in cells if cell.strip(PADDING)]
    if len({cell.strip(PADDING) for cell in filled}) < len(set(filled)):
        return cells
    has_space_token = cells.count(" ") == 1 and len(cells) == len(filled) + 1
    return [cell.strip(PADDING) or cell for cell in (cells if has_space_token else filled)]


def beside(path: Path, suffix: str) -> Path:
    return path.parent / (bare_name(path).stem + suffix)
