"""The texts of a file: chosen columns of a table, or its lines."""

import re
from collections.abc import Sequence

from firth.io.delimited import PADDING
from firth.io.tables import TABLE_SUFFIXES, Column, Selection, Table

# A heading in a file whose name does not say that it is a table. Prose puts a space after its commas.
HEADING = rb'(?i)(?=[^\r\n]*%b)([^\r\n]{0,200}%b)?"?(text|_?id)"?(%b(?! )[^\r\n]{0,200})?(\r|\n|$)'
TABS, ANY_MARK = (re.compile(HEADING % (mark, mark, mark)) for mark in (rb"\t", rb"[\t,;]"))


def is_table(table: Table) -> bool:
    return table.has_records or table.suffix in TABLE_SUFFIXES or has_heading(table.head, table.suffix)


def has_heading(head: bytes, suffix: str) -> bool:
    """By a file's first bytes. A `.txt` is a table only with tabs, as spreadsheets save it."""
    return bool((TABS if suffix == ".txt" else ANY_MARK).match(head))


def read_texts(
    table: Table,
    fields: Sequence[str] = (),
    id_field: str | None = None,
    titles: bool = False,
    default: Sequence[str] = ("text",),
    lists: bool = False,
) -> Selection:
    """Every row's id, which is empty if there is none, and then its texts. In plain text, a row is a line.

    The texts are the `fields`, or else the first column of `default`, with `titles` after any `title`.
    """
    if not (fields or id_field or is_table(table)):
        lines = enumerate(table.lines(), 1)
        return Selection([None, None], ((line, ["", text.strip(PADDING)]) for line, text in lines))
    key = Column([id_field or "id"], "id_field", required=bool(id_field))
    title = [Column(["title"], required=False)] if titles else []
    texts = [Column([name], "field", lists=lists) for name in fields]
    return table.select(key, *(texts or [*title, Column(default, "field", lists=lists)]))
