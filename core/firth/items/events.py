"""A log with an event on each row: its columns, its times, and the sessions that it makes."""

import itertools
import json
import logging
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np

from firth.errors import InputError, option, quoted
from firth.io.records import BARE_LIST, SAMPLE_LINES, ListCell
from firth.io.tables import Column, Selection, Table, at, number, plain_name, whole_ids

log = logging.getLogger(__name__)
SESSION = Column(["session", "session id", "user session"], "session")
OWNER = "(user|customer|visitor|order|basket|cart|invoice|transaction)(id|no|number)?"
ITEMS = ("item", "item id", "product id", "sku", "product", "movie id", "article id", "stock code", BARE_LIST)
TIME = Column(["timestamp"], required=False, pattern="(event|date)?(time(stamp)?|ts)(ms|utc)?|createdat")
DATE = Column(["date"], required=False, pattern="(event|order|invoice|transaction|purchase)date")
# What databases, pandas, spreadsheets and trackers write where they have no value.
MISSING = re.compile(r"|\(?null\)?|none|nil|na[nt]?|#?n/a|<na>|\\N|undefined|\(not set\)", re.I)
NO_SESSION = re.compile(rf"{MISSING.pattern}|-1?|unknown|anonymous|guest|0{{8}}(-0+){{4}}", re.I)
EPOCH = r"([6-9]\d{8}|1\d{9}(\d{3}){0,3})(\.\d+)?"
SPELT = r"(\w+, )?(\d\d?[ -])?(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[a-z]*( \d\d?,?)?[ -]\d{4}"
TIME_VALUE = re.compile(rf"{EPOCH}|(\d{{1,4}}[-/.]\d\d?[-/.]\d\d(\d\d)?|{SPELT})([ T].*)?")
# Ids can look like epoch numbers. JSON and Parquet may hold anything, so there the name must fit too.
NO_ID = re.compile(r"(?!.*((?i:[ _](id|no)|code)|I[dD]|No)$|(?i:id)$).")
LIKE_TIME = re.compile(r"(?i).*(time|date|stamp|_at|edAt|ts|when)")
WRITTEN_DATE = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})(?:[ T]+(\d\d?)(:.*?) ?(?:UTC|([AP])M)?)?")
LATEST = 1e11  # In seconds this is the year 5138, so a larger number is in milliseconds or finer.
ADVICE = "Write times as 2024-01-31 18:30:00 or epoch numbers, or remove the column to keep the file's order."


def log_columns(session: str | None, field: str | None) -> tuple[Column, Column]:
    owners = Column([session], "session") if session else SESSION._replace(pattern=OWNER)
    return owners, Column([field] if field else ITEMS, "field", lists=True)


class EventLog:
    """Holds 24 bytes an event. One that has no time gets that of the event before it."""

    def __init__(self) -> None:
        self._sessions: dict[str, int] = defaultdict(itertools.count().__next__)
        self._items: dict[str, int] = defaultdict(itertools.count().__next__)
        self._ids, self._times = array("i"), array("d")
        self._doubt: InputError | None = None

    def read(self, table: Table, session: Column, item: Column) -> Iterator[list[str]]:
        """Keeps the table's events. Rows whose item is a list are whole sessions, and are given at once."""
        heading, label = table.heading(session, item), table.label
        names, rows = _with_times(table, session._replace(required=not table.has_records), item)
        owners = [name for name in heading.names if re.fullmatch(OWNER, plain_name(name))] if heading else []
        if len(owners) > 1 and session.pattern == OWNER and names[0] in owners:
            choice = " or ".join(map(quoted, owners))
            raise InputError(f"{label}: {choice} may be the session. Name one with {option('session')}.")
        left_out, before, times = 0, len(self._ids), (0.0, 0.0)
        for line, (owner, name, date, time) in whole_ids(whole_ids(rows, 0, label), 1, label):
            if isinstance(name, ListCell):
                if {*map(type, ids := json.loads(name))} - {str, type(None)}:
                    raise at(table.path, line, "an id is neither text nor a number. Fix or remove it.")
                yield [value or "" for value in ids]
            elif MISSING.fullmatch(name) or (heading and NO_SESSION.fullmatch(owner)):
                left_out += bool(owner or name)
            elif not heading:
                table.select(session, item)  # This raises the error that lists the columns.
            else:
                cell = f"{date} {time}" if date and ":" in time[:3] else time or date
                times = times if MISSING.fullmatch(cell) else _seconds(cell)
                if min(times) == math.inf:
                    raise at(table.path, line, f"{quoted(cell)} is not a time. {ADVICE}")
                if times[0] != times[1] and not self._doubt:
                    problem = f"the day and month of {quoted(cell)} could be swapped. {ADVICE}"
                    self._doubt = at(table.path, line, problem)
                self._ids.extend((self._sessions[owner], self._items[name]))
                self._times.extend(times)
        if len(self._ids) > before:
            owner, name, *order = (quoted(name) for name in names if name)
            by = " and ".join(order) or "line, since no column holds times"
            log.info("%s: sessions by %s, of the items in %s, sorted by %s.", label, owner, name, by)
        if left_out:
            log.warning("%s: rows left out, as they have no session or no item: %d.", label, left_out)

    def sessions(self) -> Iterator[list[str]]:
        """They come in the order of their mean times, from which training takes the trends."""
        # A date such as 31/01/2024 settles how all the others are read.
        both = np.frombuffer(self._times).reshape(-1, 2).T
        readings = [times for times in both if np.isfinite(times).all()]
        if self._doubt and len(readings) != 1:
            raise self._doubt
        times, (owners, items) = readings[0], np.frombuffer(self._ids, np.int32).reshape(-1, 2).T
        # Events at one time keep the file's order, which is taken backwards if the newest come first.
        if np.count_nonzero(times[1:] < times[:-1]) > 3 * np.count_nonzero(times[1:] > times[:-1]):
            times, owners, items = times[::-1], owners.max() - owners[::-1], items[::-1]
        sizes, names = np.bincount(owners), list(self._items)
        turns = np.argsort(np.bincount(owners, times - times[:1]) / sizes, kind="stable")
        items = items[np.lexsort((times, np.argsort(turns)[owners]))]
        for start, stop in itertools.pairwise([0, *sizes[turns].cumsum().tolist()]):
            yield [names[item] for item in items[start:stop].tolist()]


def _with_times(table: Table, *columns: Column) -> Selection:
    """The `columns`, a date and a time. Where no column has a usual name for those, one may hold times."""
    heading = table.heading(*columns)
    names = heading.names if heading else []
    if DATE.find(names) or TIME.find(names):
        return table.select(*columns, DATE, TIME)
    taken, others = [column.find(names) for column in columns], LIKE_TIME if table.has_records else NO_ID
    candidates = [Column([n], lists=True) for n in names if others.match(n) and n not in taken]
    found, rows = table.select(*columns, *candidates)
    head = list(itertools.islice(rows, SAMPLE_LINES))
    samples = ([cells[c] for _, cells in head if not MISSING.fullmatch(cells[c])] for c in range(len(found)))
    times = [c for c, some in enumerate(samples) if c > 1 and some and all(map(TIME_VALUE.fullmatch, some))]
    if len(times) > 1:
        choice = " or ".join(quoted(str(found[c])) for c in times)
        raise InputError(f'{table.label}: {choice} may be the time. Call the right one "timestamp".')
    rows = itertools.chain(head, rows)
    timed = ((line, [*cells[:2], "", cells[times[0]] if times else ""]) for line, cells in rows)
    return Selection([*found[:2], *(found[c] for c in times)], timed)


@lru_cache(1 << 12)
def _seconds(cell: str) -> tuple[float, float]:
    """The time if a date's day comes before its month, and if it comes after. Infinity stands for none."""
    if (value := number(cell)) is not None:
        while LATEST < value < math.inf:
            value /= 1000
        return value, value
    if (time := _iso(cell)) < math.inf or not (match := WRITTEN_DATE.fullmatch(cell)):
        return time, time
    a, b, c, hour, rest, half = match.groups("")
    hour = str(int(hour) % 12 + 12 * (half == "P")) if half else hour
    dates = [(a, b, c)] * 2 if len(a) == 4 else [(c, b, a), (c, a, b)]
    one, other = (_iso(f"{year}-{month:0>2}-{day:0>2} {hour:0>2}{rest}") for year, month, day in dates)
    return one, other


def _iso(text: str) -> float:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return math.inf
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()
