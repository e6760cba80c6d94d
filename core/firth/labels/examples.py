"""Reads labelled texts from a table."""

import logging
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from firth.errors import quoted
from firth.io.tables import at, read_columns

log = logging.getLogger(__name__)


def read_examples(
    path: Path, fields: Sequence[str] = (), label_field: str | None = None
) -> list[tuple[str, str]]:
    """(text, label) pairs to learn from. A label typed in several ways is one, in its commonest spelling."""
    examples = []
    for line, text, label in labelled_rows(path, fields, label_field):
        if not label:
            raise at(path, line, f"{quoted(text)} has no label. Give it one, or delete the row.")
        examples.append((text, label))
    spellings: dict[str, str] = {}
    for label, _ in Counter(label for _, label in examples).most_common():
        if (usual := spellings.setdefault(label_key(label), label)) != label:
            log.warning("The label %s is read as %s.", quoted(label), quoted(usual))
    return [(text, spellings[label_key(label)]) for text, label in examples]


def labelled_rows(
    path: Path, fields: Sequence[str], label_field: str | None
) -> Iterator[tuple[int, str, str]]:
    """The line, the text and the label of each row that has either. Several `fields` are joined."""
    for line, (label, *cells) in read_columns(path, (label_field or "label", *(fields or ["text"]))):
        if (text := "\n".join(filter(None, cells))) or label:
            yield line, text, label


def label_key(label: str) -> str:
    """Labels that differ only in case, spacing or a final stop have the same key."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")
