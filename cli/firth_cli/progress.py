"""Shows warnings and progress on standard error: as bars in a terminal, and as lines elsewhere."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress


class _Handler(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self._bar: Progress | None = None

    def emit(self, record: logging.LogRecord) -> None:
        text = ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()
        if not getattr(record, "finished", True) and sys.stderr.isatty():
            self._draw(text, getattr(record, "share", None))
        else:
            self.clear()
            print(text, file=sys.stderr, flush=True)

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
    logging.getLogger("firth.progress").setLevel(logging.DEBUG if sys.stderr.isatty() else logging.INFO)
    try:
        yield
    finally:
        handler.clear()
