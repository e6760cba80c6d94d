"""Groups a log's events into sessions, in the order of their times."""

import itertools
import math
import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

import numpy as np

from firth.errors import InputError, quoted
from firth.io.tables import at, number

DATE = re.compile(r"(\d{1,4})[-/.](\d\d?)[-/.](\d{1,4})(?:[ T]+(\d\d?)(:.*?)(?: ?UTC)?)?")
CLOCK = re.compile(r"\d\d?:")
LATEST = 1e11  # In seconds this is the year 5138, so a larger number is in milliseconds or finer.
ADVICE = (
    "Write times as 2024-01-31 18:30:00 or as epoch numbers, or rename the column to keep the file's order."
)


class EventLog:
    """Holds 24 bytes an event. One that has no time gets that of the event before it."""

    def __init__(self) -> None:
        self._sessions: dict[str, int] = defaultdict(itertools.count().__next__)
        self._items: dict[str, int] = defaultdict(itertools.count().__next__)
        self._ids, self._times, self._last = array("i"), array("d"), (0.0, 0.0)
        self._doubt: InputError | None = None

    def __len__(self) -> int:
        return len(self._ids) // 2

    def add(self, session: str, item: str, date: str, time: str, path: Path, line: int) -> None:
        if cell := f"{date} {time}" if date and CLOCK.match(time) else time or date:
            day_first, month_first = self._last = _seconds(cell)
            if math.isinf(day_first) and math.isinf(month_first):
                raise at(path, line, f"{quoted(cell)} is not a time. {ADVICE}")
            if day_first != month_first and not self._doubt:
                self._doubt = at(
                    path, line, f"the day and month of {quoted(cell)} could be swapped. {ADVICE}"
                )
        self._ids.extend((self._sessions[session], self._items[item]))
        self._times.extend(self._last)

    def sessions(self) -> Iterator[list[str]]:
        """Sessions come in the order of their mean times, from which training takes the trends."""
        # A date such as 31/01/2024 settles how all the others are read.
        readings = [
            times for times in np.frombuffer(self._times).reshape(-1, 2).T if np.isfinite(times).all()
        ]
        if self._doubt and len(readings) != 1:
            raise self._doubt
        times, (owners, items) = readings[0], np.frombuffer(self._ids, np.int32).reshape(-1, 2).T
        # Events at one time keep the file's order, which is taken backwards if the newest come first.
        step = -1 if np.sign(np.diff(times)).sum() < -np.count_nonzero(np.diff(times)) / 2 else 1
        sizes = np.bincount(owners)
        turns = np.argsort(np.bincount(owners, times - times[:1])[::step] / sizes[::step], kind="stable")
        places = np.argsort(turns)[::step]
        items = items[::step][np.lexsort((times[::step], places[owners][::step]))]
        names = list(self._items)
        for start, stop in itertools.pairwise([0, *sizes[::step][turns].cumsum().tolist()]):
            yield [names[item] for item in items[start:stop].tolist()]


@lru_cache(1 << 12)
def _seconds(cell: str) -> tuple[float, float]:
    """The time if a date's day comes before its month, and if it comes after. Infinity stands for none."""
    if (value := number(cell)) is not None:
        while LATEST < value < math.inf:
            value /= 1000
        return value, value
    if not (match := DATE.fullmatch(cell)):
        return _iso(cell), _iso(cell)
    first, second, third, hour, rest = match.groups("")
    dates = (
        [(first, second, third)] * 2 if len(first) == 4 else [(third, second, first), (third, first, second)]
    )
    one, other = (_iso(f"{year}-{month:0>2}-{day:0>2} {hour:0>2}{rest}") for year, month, day in dates)
    return one, other


def _iso(text: str) -> float:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        return math.inf
    return time.replace(tzinfo=time.tzinfo or UTC).timestamp()
