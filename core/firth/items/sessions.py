"""Sessions of item ids: a session on each line, or a log with an event on each row."""

import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from firth.errors import InputError, option, quoted
from firth.io.delimited import MARKS, PADDING, SPACES, sample_rows
from firth.io.records import BARE_LIST
from firth.io.tables import TABLE_SUFFIXES, Column, Heading, Table, at, number, open_table, place
from firth.items.events import EventLog

log = logging.getLogger(__name__)
SEPARATORS = (*MARKS, "::", SPACES)  # MovieLens has the double colon.
SESSION, *OWNERS = (
    Column([name + ending for ending in (" id", " no", " number", "")], "session")
    for name in (
        "session",
        "user",
        "customer",
        "visitor",
        "order",
        "basket",
        "cart",
        "invoice",
        "transaction",
    )
)
ITEM_NAMES = [
    name + ending for ending in (" id", "") for name in ("item", "product", "sku", "movie", "stock code")
]
TIME = Column(
    ["timestamp", "datetime", "event time", "event timestamp", "time", "ts", "created at"], required=False
)
DATE = Column(["date", "event date", "order date", "invoice date", "transaction date"], required=False)
TIME_VALUE = re.compile(r"([6-9]\d{8}|1\d{9}(\d{3}){0,3})(\.\d+)?|\d{1,4}[-/.]\d\d?[-/.]\d\d(\d\d)?([ T].*)?")
# What databases, pandas, spreadsheets and trackers write where they have no id.
MISSING = {
    "",
    "null",
    "none",
    "nan",
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "\\n",
    "nil",
    "undefined",
    "(not set)",
    "(null)",
}
NO_SESSION = MISSING | {"-", "-1", "unknown", "anonymous", "guest", "00000000-0000-0000-0000-000000000000"}
SPACES_PER_MARK = 10  # Where commas are rarer than one to so many spaces, they are parts of ids.


def read_sessions(paths: Sequence[Path], session: str | None, field: str | None) -> Iterator[list[str]]:
    """Those that the files have whole, and then those of all their events, in the order of time."""
    events = EventLog()
    for path in paths:
        with open_table(path) as table:
            heading = log_heading(table, session, field)
            if heading or session or field or table.has_records or table.suffix in TABLE_SUFFIXES:
                whole = _read_table(table, heading, session, field, events)
            else:
                whole = _read_lines(table)
            missing = 0
            for items in whole:
                yield (kept := [item for item in items if item.casefold() not in MISSING])
                missing += len(items) - len(kept)
            if missing:
                log.warning(
                    "%s: left out %s ids that stand for a missing one.", table.stream.label, f"{missing:,}"
                )
    yield from events.sessions()


def log_heading(table: Table, session: str | None = None, field: str | None = None) -> Heading | None:
    """The heading, if it names both sessions and items."""
    return table.heading(*_columns(session, field), separators=SEPARATORS)


def _columns(session: str | None, field: str | None) -> tuple[Column, Column]:
    usual = [name for column in (SESSION, *OWNERS) for name in column.names]
    items = [field] if field else [*ITEM_NAMES, BARE_LIST]
    return Column([session] if session else usual, "session"), Column(items, "field", lists=True)


def _read_table(
    table: Table, heading: Heading | None, session: str | None, field: str | None, events: EventLog
) -> Iterator[list[str]]:
    """Adds the rows of events to `events`, and gives those that are lists of ids."""
    owner, item = _columns(session, field)
    names = heading.names if heading else []
    owners = [names[c] for column in OWNERS if (c := place(names, column)) is not None]
    if heading and not session and place(names, SESSION) is None and len(owners) > 1:
        choice = " or ".join(map(quoted, owners))
        raise at(
            table.path, heading.line or 1, f"{choice} may be the session. Name one with {option('session')}."
        )
    columns = owner._replace(required=bool(session) or not table.has_records), item, DATE, TIME
    found, rows = table.select(*columns, heading=heading)
    cells: list[Any]
    left_out, before = 0, len(events)
    for line, cells in rows:
        if isinstance(cells[1], list):
            yield cells[1]
        elif cells[1].casefold() in MISSING or (found[0] and cells[0].casefold() in NO_SESSION):
            left_out += any(cells)
        elif not found[0]:
            table.select(owner, item)  # raises the error that lists the columns
        else:
            date, time = ("" if cell.casefold() in MISSING else cell for cell in cells[2:])
            events.add(cells[0], cells[1], date, time, table.path, line)
    if len(events) > before:
        times = " and ".join(quoted(name) for name in found[2:] if name)
        order = (
            f"sorted by {times}" if times else 'in the file\'s order, since no column is called "timestamp"'
        )
        session, field = (quoted(name or "") for name in found[:2])
        log.info("%s: the items of %s, for each %s, %s.", table.stream.label, field, session, order)
    if left_out:
        log.warning("%s: left out %s rows with no session or no item.", table.stream.label, f"{left_out:,}")


def _read_lines(table: Table) -> Iterator[list[str]]:
    if kind := odd_column(table):
        raise InputError(
            f"{table.stream.label} seems to have an event on each line, since a column holds {kind}. "
            f"Its first line is {quoted(table.sample[0].strip())}. Add a heading with user, item and time, "
            f"or name the columns with {option('session')} and {option('field')}. "
            'If each line is a session, write it as JSON: ["a", "b"].'
        )
    separator = _separator(table.sample)
    for line in table.lines():
        yield [item for cell in line.split(separator) if (item := cell.strip(PADDING))]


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


def odd_column(table: Table) -> str | None:
    """What shows that the lines are a table's rows. In sessions, no place holds another kind of value."""
    separator = table.separator(SEPARATORS)
    rows = [tuple(cells) for _, cells in sample_rows(table.sample, separator)][1:]  # The first may be names.
    width, count = max(Counter(map(len, rows)).items(), key=lambda entry: entry[1], default=(0, 0))
    if width < 2 or count < 0.9 * len(rows):
        return None
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    times = [all(map(TIME_VALUE.fullmatch, column)) for column in columns]
    if any(times) and not all(times):
        return "times"
    if count < 20 or width > 8 or 2 * len(set(rows)) < count:  # too few to tell, or walks in a graph
        return None
    ratings = [
        all(0 <= (-1 if (x := number(cell)) is None else x) <= 10 for cell in column) for column in columns
    ]
    if any(ratings[2:]) and not all(ratings):
        return "ratings"
    runs = any(2 * sum(a == b for a, b in pairwise(column)) >= count for column in columns)
    apart = width == 2 and len(set(columns[0])) < count and set(columns[0]).isdisjoint(columns[1])
    return "users or other labels" if runs or apart else None
