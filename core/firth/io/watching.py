"""Tells when a file that another program rewrites has changed, and when that program is done."""

import fcntl
import math
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

MISSING = "missing"
SETTLE = 1.0  # Seconds without a change, after which a file is taken to be as its writer meant to leave it.
ABANDONED = 60.0  # Seconds without a change, after which it is so even though a writer has it open.


def stamp_of(path: Path) -> str:
    """A name for a file's state. It changes with the file, even if its size and its mtime are kept."""
    with suppress(OSError):
        status = path.stat()
        return f"{status.st_ino}-{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}"
    return MISSING


def modified_at(stamp: str) -> float | None:
    """When the file in that state was last written, in seconds since the epoch."""
    return None if stamp == MISSING else int(stamp.split("-", 2)[2].rpartition("-")[0]) / 1e9


class WatchedFile:
    def __init__(self, path: Path) -> None:
        self.path, self.stamp, self.size, self._changed_at = path, "", 0, 0.0

    def changed(self) -> bool:
        """Whether the file differs from when this was last called."""
        if (stamp := stamp_of(self.path)) == self.stamp:
            return False
        age = max(0.0, time.time() - (modified_at(stamp) or math.inf))
        self.size = 0 if stamp == MISSING else int(stamp.split("-")[1])
        self._changed_at, self.stamp = time.monotonic() - age, stamp
        return True

    def settled(self, *, once_closed: bool = False) -> bool:
        """Whether the writer is done. `once_closed` is for files that cannot show that they are whole."""
        if (quiet := time.monotonic() - self._changed_at) > ABANDONED:
            return True
        if not once_closed:
            return quiet >= SETTLE
        if (is_open := _open_for_writing(self.path)) is not None:
            return not is_open
        return quiet >= SETTLE and self.size > 0


def _open_for_writing(path: Path) -> bool | None:
    """Linux refuses a read lease on a file that is open for writing, but tells only the file's owner."""
    if sys.platform == "linux" and path.is_file():
        with suppress(OSError), path.open("rb") as file:
            # A writer that comes during the lease sends a signal, and the default one would end the process.
            fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
            try:
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
            except BlockingIOError:
                return True
            return False
    return None
