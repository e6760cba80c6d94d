"""The words that go with a file of bare vectors."""

import logging
import re
from pathlib import Path

import numpy as np

from firth.errors import option
from firth.formats.ingest import Source
from firth.io.streams import bare_name
from firth.io.tables import read_words
from firth.numerics.arrays import Array

log = logging.getLogger(__name__)
METADATA = ".metadata.tsv"  # the projector's
BESIDE = (".words", ".vocab", ".words.txt", ".vocab.txt", ".txt", METADATA)
COUNTED = re.compile(r"(.+)[ \t]([0-9]{1,18})")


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
    lines = read_words(path)
    # word2vec and GloVe save their vocabulary as "word count", in falling order.
    counted = [match for line in lines if (match := COUNTED.fullmatch(line))]
    words, counts = [match[1] for match in counted], np.array([int(match[2]) for match in counted], np.int64)
    if len(set(words)) == len(lines) and (np.diff(counts) <= 0).all():
        return words, counts
    if all("\t" in line for line in lines):
        raise source.error(f"its word list, {path}, has several columns. Keep only the words.")
    return lines, None


def beside(path: Path, suffix: str) -> Path:
    return path.parent / (bare_name(path).stem + suffix)
