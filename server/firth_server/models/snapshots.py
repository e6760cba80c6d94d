"""A verified copy of a model's last good file, which the workers share.

A mapped file that is overwritten gives wrong answers or SIGBUS, so the server maps a snapshot. An old
snapshot is unlinked at once, and the kernel frees its space when its last mapping goes.
"""

import fcntl
import hashlib
import os
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import firth
from firth.io.watching import stamp_of
from firth_server.runtime.cache import Cache, locked

FICLONE = 0x40049409  # Linux's request for a reflink


class Snapshots:
    """A folder that holds STAMP.firth for the last good state of the file, and STAMP.bad for any since."""

    def __init__(self, source: Path, cache: Cache) -> None:
        self._source, self._cache = source, cache
        self.folder = cache.folder / hashlib.sha256(os.fsencode(source)).hexdigest()[:32]

    def last_good(self) -> Path | None:
        return next(self.folder.glob("*.firth"), None)

    def take(self, stamp: str, verified: Callable[[Path], firth.Model]) -> firth.Model:
        """Open the snapshot of this state of the file. The first worker to ask makes it."""
        self._cache.hold(self.folder)
        path, draft = self.folder / f"{stamp}.firth", self.folder / "draft"
        with locked(self.folder):
            if path.exists():
                return verified(path)
            try:
                _clone(self._source, draft)
                if stamp_of(self._source) != stamp:
                    raise OSError(f"{self._source} changed while it was being copied.")
                model = verified(draft)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)
            for older in set(self.folder.iterdir()) - {path}:
                older.unlink(missing_ok=True)
            return model

    def is_bad(self, stamp: str) -> bool:
        return os.path.exists(self.folder / f"{stamp}.bad")  # noqa: PTH110  (Path.exists can raise.)

    def mark_bad(self, stamp: str) -> None:
        with suppress(OSError):  # The worker that met the fault still raises the alert.
            self._cache.hold(self.folder)
            (self.folder / f"{stamp}.bad").touch()


def _clone(source: Path, target: Path) -> None:
    with source.open("rb") as original, target.open("wb") as copy, suppress(OSError):
        fcntl.ioctl(copy, FICLONE, original.fileno())
        return
    shutil.copyfile(source, target)
