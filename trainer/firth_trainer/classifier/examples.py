"""Reads labelled examples from a table."""

import logging
from collections import Counter
from pathlib import Path

from firth.errors import quoted
from firth.io.tables import at, read_columns

log = logging.getLogger(__name__)


def read_examples(path: Path, text_field: str, label_field: str) -> list[tuple[str, str]]:
    """(text, label) pairs. Labels that differ only in letter case are one, in its commonest spelling."""
    examples = []
    for line, (text, label) in read_columns(path, (text_field, label_field)):
        if text and not label:
            raise at(path, line, f"{quoted(text)} has no label. Give it one, or delete the row.")
        if label:
            examples.append((text, label))
    spellings: dict[str, str] = {}
    for label, _ in Counter(label for _, label in examples).most_common():
        if (usual := spellings.setdefault(label.casefold(), label)) != label:
            log.warning("The label %s is read as %s.", quoted(label), quoted(usual))
    return [(text, spellings[label.casefold()]) for text, label in examples]
