"""A server's own folder in the cache. It lasts as long as one of the server's workers holds its lock."""

import fcntl
import os
import secrets
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from firth.errors import InputError

PREFIX = "firth-serve-"
MARK = "made-by-firth-serve"  # A folder is never removed for its name alone.
_changing = threading.RLock()


class Cache:
    def __init__(self, parent: Path | None) -> None:
        self._descriptor: int | None = None
        try:
            self.folder = (parent or Path(tempfile.gettempdir())).absolute() / (PREFIX + secrets.token_hex(8))
            self.folder.mkdir(0o700, parents=True)
            self._owner = self.folder.stat().st_uid
            self.hold()
            self.release()  # It can be written, and what crashed servers left behind is gone.
        except OSError as error:
            where = parent or "the temporary folder"
            raise InputError(f"Cannot write in {where}: {error.strerror}. Set --cache to another.") from None

    def hold(self, subfolder: Path | None = None) -> None:
        """Make the folder and lock it. Call this before each write: a cleaner may have removed it."""
        with _changing:
            self.folder.mkdir(0o700, parents=True, exist_ok=True)
            if (status := self.folder.lstat()).st_uid != self._owner:
                raise PermissionError(f"Another user has taken the place of {self.folder}.")
            if (old := self._descriptor) is None or not os.path.samestat(status, os.fstat(old)):
                self._descriptor = os.open(self.folder, os.O_RDONLY | os.O_DIRECTORY)
                fcntl.flock(self._descriptor, fcntl.LOCK_SH)
                if old is not None:
                    os.close(old)
            (self.folder / MARK).touch()
            (subfolder or self.folder).mkdir(exist_ok=True)

    def release(self) -> None:
        """Remove every server's folder that nobody holds, which includes this one if we were the last."""
        with _changing:
            if self._descriptor is not None:
                os.close(self._descriptor)
                self._descriptor = None
        for folder in self.folder.parent.glob(f"{PREFIX}*"):
            with suppress(OSError), locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if (folder / MARK).exists():
                    shutil.rmtree(folder)


@contextmanager
def locked(folder: Path, how: int = fcntl.LOCK_EX) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
