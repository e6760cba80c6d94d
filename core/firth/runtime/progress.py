"""Progress of long work, on the `firth.progress` logger.

A step logs a few INFO records, ever further apart. The DEBUG records between them are for drawing a bar.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from operator import length_hint
from types import TracebackType
from typing import Self, TypeVar

T = TypeVar("T")
log = logging.getLogger("firth.progress")
INTERVAL = 0.25  # seconds between records; work that ends sooner reports nothing
FIRST_LINE, LINE_SPACING = 5.0, 3  # An INFO record comes after 5 seconds, then after 15, 45 and so on.


class Progress:
    """`with Progress("Reading", total, "words") as progress: progress.advance(n)`."""

    def __init__(self, label: str, total: float | None = None, unit: str = "") -> None:
        self.label, self.total, self.unit = label, total, unit
        self.done = 0.0
        self._note, self._next_line = "", FIRST_LINE
        self._started = self._reported = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, _: object, __: TracebackType | None) -> None:
        if kind is None and self._reported > self._started:
            self._report(finished=True)

    def advance(self, amount: float = 1, note: str | None = None) -> None:
        self.done += amount
        self._note = self._note if note is None else note
        if time.monotonic() - self._reported >= INTERVAL:
            self._report(finished=False)

    def _report(self, finished: bool) -> None:
        self._reported = time.monotonic()
        elapsed = self._reported - self._started
        share = min(self.done / self.total, 1) if self.total else 0
        count = f"{self.done:,.0f} {self.unit}" if self.unit else ""
        facts = [
            "done" if finished else f"{share:.0%}" if self.total else count,
            f"{self.done / elapsed:,.0f} {self.unit}/s" if self.unit else "",
            self._note,
            f"{elapsed / share - elapsed:,.0f} s left" if share and not finished else f"{elapsed:,.1f} s",
        ]
        state = {"finished": finished, "share": share if self.total else None}
        if due := elapsed >= self._next_line:
            self._next_line = LINE_SPACING * elapsed
        level = logging.INFO if finished or due else logging.DEBUG
        log.log(level, "%s: %s", self.label, ", ".join(filter(None, facts)), extra=state)


def track(label: str, items: Iterable[T], unit: str = "") -> Iterator[T]:
    """The items of a loop, each of which is one step of progress."""
    with Progress(label, length_hint(items), unit) as progress:
        for item in items:
            yield item
            progress.advance()


def wait_for(label: str, work: Callable[[], T]) -> T:
    """Show progress, and answer Ctrl-C, during a library's call that has no callback."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()  # an executor's thread would hold up the exit
    with Progress(label) as progress:
        while not wait([outcome], INTERVAL).done:
            progress.advance(0)
        return outcome.result()
