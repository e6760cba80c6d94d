"""Shows warnings and progress on standard error: as bars in a terminal, and as lines elsewhere."""

import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

LOG_INTERVAL = 5.0  # seconds between lines of progress where there is no terminal to redraw


class _Handler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._last = time.monotonic()
        self._bar: Progress | None = None

    def emit(self, record: logging.LogRecord) -> None:
        text = ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()
        if not getattr(record, "finished", True):
            if sys.stderr.isatty():
                return self._draw(text, getattr(record, "share", None))
            if time.monotonic() - self._last < LOG_INTERVAL:
                return None
        self.clear()
        self._last = time.monotonic()
        print(text, file=sys.stderr, flush=True)
        return None

    def clear(self) -> None:
        if self._bar:
            self._bar.stop()
        self._bar = None

    def _draw(self, text: str, share: float | None) -> None:
        from rich.console import Console  # a quick command never pays for these imports
        from rich.progress import BarColumn, Progress, TextColumn

        if self._bar is None:
            columns = BarColumn(16), TextColumn("{task.description}", markup=False)
            console = Console(stderr=True)
            self._bar = Progress(
                *columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False
            )
            self._bar.add_task(text, total=1 if share is not None else None)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], description=text, completed=share, refresh=True)


@contextmanager
def showing_progress() -> Iterator[None]:
    handler = _Handler()
    for name in ("firth", "firth_trainer", "firth_cli"):
        logger = logging.getLogger(name)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        handler.clear()
