"""The words that go with a file of bare vectors."""

import logging
from pathlib import Path

import numpy as np

from firth.errors import option
from firth.formats.ingest import Source
from firth.io.delimited import PADDING
from firth.io.streams import bare_name
from firth.io.word_lists import read_word_list
from firth.numerics.arrays import Array

log = logging.getLogger(__name__)
METADATA = ".metadata.tsv"  # the projector's
BESIDE = (".words", ".vocab", ".words.txt", ".vocab.txt", ".txt", METADATA)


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
