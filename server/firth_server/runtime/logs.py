"""The log: JSON lines on standard error under `firth serve`, and Python's `logging` in any other program."""

import atexit
import logging
import os
import select
import threading
import time
import traceback
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson

from firth.errors import printable

BACKLOG = 50_000  # lines; past it, the oldest are lost
_log = logging.getLogger("firth_server")
_lines: deque[dict[str, Any]] = deque(maxlen=BACKLOG)
_captured = threading.Event()


def event(level: int, name: str, fault: Exception | None = None, **fields: Any) -> None:
    _log.log(level, "%s %s", name, fields, exc_info=fault, extra={"fields": {"event": name, **fields}})


def request(line: dict[str, Any]) -> None:
    """A line of the access log. A record of `logging` would cost a tenth of a small request's time."""
    if _captured.is_set():
        _lines.append(line)
    else:
        _log.info("request %s", line)


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        given = {"event": record.getMessage().strip(), "pid": record.process, **getattr(record, "fields", {})}
        fields = {key: printable(value) if isinstance(value, str) else value for key, value in given.items()}
        if record.exc_info and (error := record.exc_info[1]):  # Its message may quote a query.
            frames = traceback.extract_tb(error.__traceback__)
            fields |= {"error": type(error).__name__, "stack": [f"{f.filename}:{f.lineno}" for f in frames]}
        _lines.append({"time": record.created, "level": record.levelname.lower(), **fields})


def capture(workers: int) -> None:
    """Take over every library's log and warnings. A thread writes them, so that no request waits."""
    logging.root.handlers = [_Handler()]
    logging.captureWarnings(True)
    _log.setLevel(logging.INFO)
    core = logging.getLogger("firth")
    core.handlers, core.propagate = [], True
    core.setLevel(logging.WARNING)
    # Writes to a pipe from several processes stay whole only up to PIPE_BUF.
    most = select.PIPE_BUF if workers > 1 else 1 << 20

    def keep_writing() -> None:
        while _captured.is_set() or _lines:
            time.sleep(0.1)
            with suppress(OSError, TypeError):
                pending = bytearray()
                for _ in range(len(_lines)):
                    line = _lines.popleft()
                    line["time"] = datetime.fromtimestamp(line["time"], UTC)
                    text = orjson.dumps(line, str, orjson.OPT_UTC_Z | orjson.OPT_APPEND_NEWLINE)
                    if len(pending) + len(text) > most:
                        _write(pending)
                    pending += text
                _write(pending)

    _captured.set()
    (writer := threading.Thread(target=keep_writing, name="log", daemon=True)).start()
    atexit.register(writer.join, 2)
    atexit.register(_captured.clear)  # This one runs first.


def _write(pending: bytearray) -> None:
    while pending:
        del pending[: os.write(2, pending)]
