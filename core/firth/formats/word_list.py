"""The words that go with a file of bare vectors."""

import logging
import re
from pathlib import Path

import numpy as np

from firth.errors import option
from firth.formats.ingest import Source
from firth.io.streams import bare_name, label_of, read_lines
from firth.io.tables import PADDING
from firth.io.word_lists import word_table
from firth.numerics.arrays import Array

log = logging.getLogger(__name__)
METADATA = ".metadata.tsv"  # the projector's
BESIDE = (".words", ".vocab", ".words.txt", ".vocab.txt", ".txt", METADATA)
COUNTED = re.compile(r"([^\t]+)[ \t]([0-9]{1,18})")
WHOLE = re.compile(r" *[0-9]{1,18} *")


def word_list(source: Source) -> tuple[list[str], Array | None]:
    """The words from --words, or from the one list that shares the file's name; and any counts."""
    path, source.took_words = source.settings.words, True
    if path is None:
        names = (beside(source.path, suffix) for suffix in BESIDE)
        found = [name for name in names if name.is_file() and name != source.path]
        if len(found) != 1:
            raise source.error(
                f"it holds vectors, but no words. Name a list, one word a line, with {option('words')}."
            )
        log.info("The words are those of %s.", path := found[0])
    lines = list(read_lines(path))
    # word2vec and GloVe save their vocabulary as "word count", in falling order.
    counted = [COUNTED.fullmatch(text) for line in lines if (text := line.strip(PADDING))]
    if all(counted):
        words, counts = [m[1] for m in counted if m], np.array([int(m[2]) for m in counted if m], np.int64)
        if len(set(words)) == len(words) and (np.diff(counts) <= 0).all():
            return words, counts
    if (table := word_table(lines, label_of(path), headed=True)) is None:
        return _tokens([word for line in lines if (word := line.rstrip("\r\n"))]), None
    words = _tokens(table.words)
    whole = table.counts and len(words) == len(table.counts) and all(map(WHOLE.fullmatch, table.counts))
    return words, np.array(table.counts, np.int64) if whole else None


def _tokens(cells: list[str]) -> list[str]:
    """Spaces around a word are padding, unless they tell tokens apart, as in a subword vocabulary."""
    filled = [cell for cell in cells if cell.strip(PADDING)]
    if len({cell.strip(PADDING) for cell in filled}) < len(set(filled)):
        return cells
    has_space_token = cells.count(" ") == 1 and len(cells) == len(filled) + 1
    return [cell.strip(PADDING) or cell for cell in (cells if has_space_token else filled)]


def beside(path: Path, suffix: str) -> Path:
    return path.parent / (bare_name(path).stem + suffix)
