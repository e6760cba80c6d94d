"""Reads labelled examples from a table."""

import logging
import unicodedata
from collections import Counter
from pathlib import Path

from firth.errors import quoted
from firth.io.tables import at, read_columns

log = logging.getLogger(__name__)


def read_examples(path: Path, text_field: str, label_field: str) -> list[tuple[str, str]]:
    """(text, label) pairs. A label typed in several ways is one, in its commonest spelling."""
    examples = []
    for line, (text, label) in read_columns(path, (text_field, label_field)):
        if text and not label:
            raise at(path, line, f"{quoted(text)} has no label. Give it one, or delete the row.")
        if label:
            examples.append((text, label))
    spellings: dict[str, str] = {}
    for label, _ in Counter(label for _, label in examples).most_common():
        if (usual := spellings.setdefault(_plain(label), label)) != label:
            log.warning("The label %s is read as %s.", quoted(label), quoted(usual))
    return [(text, spellings[_plain(label)]) for text, label in examples]


def _plain(label: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")
