"""Sessions of item ids: a session on each line, or a log with an event on each row."""

import logging
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import mode

from firth.errors import InputError, option, quoted
from firth.io.delimited import MARKS, PADDING, SPACES, choose_separator, sample_rows
from firth.io.tables import TABLE_SUFFIXES, Table, open_table
from firth.items.events import MISSING, TIME_VALUE, EventLog, log_columns

log = logging.getLogger(__name__)
SEPARATORS = (*MARKS, "::", SPACES)  # MovieLens has the double colon.
JSON_LIST = re.compile(rb'\s*\[\s*("|[-0-9]+\s*[,\]]|\])')
RATING = re.compile(r"(\d|10)([.,]\d+)?")
SPACES_PER_MARK = 10  # Where commas are rarer than one to so many spaces, they are parts of ids.


def read_sessions(
    paths: Sequence[Path], session: str | None, field: str | Sequence[str] | None
) -> Iterator[list[str]]:
    """First come the sessions that the files have whole, and then those of all their events, by time."""
    field, *others = [field] if isinstance(field, str) else field or [""]
    if others:
        raise InputError(f"{option('field')} names several columns, but items have one. Keep one.")
    events, columns = EventLog(), log_columns(session, field)
    for path in paths:
        with open_table(path, SEPARATORS) as table:
            table.has_records |= bool(JSON_LIST.match(table.head))
            is_table = session or field or table.has_records or table.suffix in TABLE_SUFFIXES
            missing = 0
            for items in events.read(table, *columns) if is_table or _has_heading(table) else _lines(table):
                yield (kept := [item for item in items if not MISSING.fullmatch(item)])
                missing += len(items) - len(kept)
            if missing:
                log.warning("%s: ids left out, as they stand for none: %d.", table.label, missing)
    yield from events.sessions()


def is_log(path: Path) -> bool:
    """Whether the file has the usual headings of sessions and items, or a column of times."""
    with open_table(path, SEPARATORS) as table:
        return _has_heading(table) or _odd_column(table.sample) == "times"


def _has_heading(table: Table) -> bool:
    """A session of pages such as "cart product" names both columns too, but its ids come again."""
    owner, item = log_columns(None, None)
    if not (heading := table.heading(owner, item)):
        return False
    rows = (
        cells for _, cells in sample_rows(table.sample, heading.separator or "\t") if cells != heading.names
    )
    return not any(item.find(heading.names) in cells for cells in rows)


def _lines(table: Table) -> Iterator[list[str]]:
    if kind := _odd_column(table.sample):
        raise InputError(
            f"{table.label} seems to have an event on each line, since a column holds {kind}. "
            f"It starts with {quoted(table.sample[0].strip())}. Add a heading with user, item and timestamp, "
            f"or name the columns with {option('session')} and {option('field')}. "
            'If each line is a session, write it as JSON: ["a", "b"].'
        )
    separator = _separator(table.sample)
    return (
        [item for cell in line.split(separator) if (item := cell.strip(PADDING))] for line in table.lines()
    )


def _separator(sample: list[str]) -> str:
    """Tabs; or commas or semicolons where most lines have them, as "whole milk,eggs" does; or spaces."""
    text = "".join(sample)
    if "\t" in text:
        return "\t"
    spaced = [line for line in sample if " " in line.strip()]
    for mark in ",;":
        marked = sum(mark in line for line in sample)
        # A line such as "whole milk" is one id if another line has it between marks.
        cells = {cell.strip() for line in sample if mark in line for cell in line.split(mark)}
        usual = marked > sum(mark not in line and line.strip() not in cells for line in spaced)
        # Ids of one pattern, as in "4,2 7,1", each hold the same number of marks.
        inside = {cell.strip(mark).count(mark) for cell in text.split()}
        in_ids = bool(spaced) and len(inside) == 1 and inside != {0}
        if usual and not in_ids and SPACES_PER_MARK * text.count(mark) >= text.count(" "):
            return mark
    return " "


def _odd_column(sample: list[str]) -> str | None:
    """What shows that the lines are a table's rows. In sessions, no place holds its own kind of value."""
    lines = [tuple(cells) for _, cells in sample_rows(sample, choose_separator(sample, bool, SEPARATORS))][1:]
    width = mode(map(len, lines)) if lines else 0
    if width < 2 or len(rows := [row for row in lines if len(row) == width]) < 0.9 * len(lines):
        return None
    columns = list(zip(*rows, strict=True))
    times, ratings = (
        [all(map(kind.fullmatch, column)) for column in columns] for kind in (TIME_VALUE, RATING)
    )
    if any(times) and not all(times):
        return "times"
    # The other signs also occur by chance in a few lines, in long walks on a graph, and in repeated lines.
    if len(rows) < 20 or width > 8 or 2 * len(set(rows)) < len(rows):
        return None
    if any(ratings[2:]) and not all(ratings):
        return "ratings"
    has_runs = any(2 * sum(a == b for a, b in pairwise(column)) >= len(rows) for column in columns)
    is_apart = width == 2 and len(set(columns[0])) < len(rows) and set(columns[0]).isdisjoint(columns[1])
    return "users or other labels" if has_runs or is_apart else None
