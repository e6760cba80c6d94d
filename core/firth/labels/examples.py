"""Reads labelled texts from a table, or from a file in fastText's form."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from firth.errors import quoted
from firth.io.tables import Column, at, open_table

log = logging.getLogger(__name__)
FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)")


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
    columns = [Column([label_field or "label"], "label_field")]
    columns += [Column([name], "field") for name in fields or ["text"]]
    with open_table(path) as table:
        named = fields or label_field or table.heading(*columns)
        if named or not FASTTEXT_LABEL.search("".join(table.sample)):
            rows = table.select(*columns).rows
        else:
            rows = (_fasttext_row(path, *numbered) for numbered in enumerate(table.lines(), 1))
        for line, (label, *cells) in rows:
            if (text := "\n".join(filter(None, cells))) or label:
                yield line, text, label


def _fasttext_row(path: Path, line: int, text: str) -> tuple[int, list[str]]:
    """fastText marks a label by its prefix, anywhere on the line."""
    labels = list(dict.fromkeys(FASTTEXT_LABEL.findall(text)))
    if len(labels) > 1:
        raise at(path, line, f"there are {len(labels)} labels, but a classifier gives a text one. Keep one.")
    return line, ["".join(labels), FASTTEXT_LABEL.sub("", text).strip()]


def label_key(label: str) -> str:
    """Labels that differ only in case, spacing or a final stop have the same key."""
    return " ".join(unicodedata.normalize("NFKC", label).casefold().split()).removesuffix(".")
