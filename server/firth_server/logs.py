"""JSON lines on standard error. A thread writes them, so that a stalled reader stalls no request."""

import logging
import os
import select
import threading
import traceback
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

import orjson

BACKLOG = 50_000  # lines; past it, the oldest are lost
_lines: deque[bytes] = deque(maxlen=BACKLOG)
_flushing = threading.Lock()


def write(level: str, event: str, fields: dict[str, Any]) -> None:
    line = {"time": datetime.now(UTC), "level": level, "event": event, **fields}
    _lines.append(orjson.dumps(line, str, orjson.OPT_UTC_Z) + b"\n")


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        given = {"event": record.getMessage().strip(), "pid": record.process, **getattr(record, "fields", {})}
        # A file's name need not be UTF-8.
        fields = {
            k: v.encode(errors="replace").decode() if isinstance(v, str) else v for k, v in given.items()
        }
        if record.exc_info and (error := record.exc_info[1]):  # without its message, which may quote a query
            frames = traceback.extract_tb(error.__traceback__)
            fields |= {"error": type(error).__name__, "stack": [f"{f.filename}:{f.lineno}" for f in frames]}
        write(record.levelname.lower(), fields.pop("event"), fields)


def capture() -> None:
    """Send every library's log and warning here."""
    logging.root.handlers = [_Handler()]
    logging.captureWarnings(True)
    logging.getLogger("firth_server").setLevel(logging.INFO)
    core = logging.getLogger("firth")
    core.handlers, core.propagate = [], True
    core.setLevel(logging.WARNING)


@contextmanager
def writing(workers: int) -> Iterator[None]:
    # Writes to a pipe from several processes stay whole only up to PIPE_BUF.
    stop, most = threading.Event(), select.PIPE_BUF if workers > 1 else 1 << 20

    def keep_writing() -> None:
        while not stop.wait(0.1):
            _flush(most)
        _flush(most)

    thread = threading.Thread(target=keep_writing, name="log", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(2)


def _flush(most: int) -> None:
    with _flushing, suppress(OSError):
        while _lines:
            text = bytearray(_lines.popleft())
            while _lines and len(text) + len(_lines[0]) <= most:
                text += _lines.popleft()
            while text:
                del text[: os.write(2, text)]
