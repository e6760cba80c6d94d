"""A server's own folder in the cache, and the verified copies of models that its workers share there.

A mapped file that is overwritten gives wrong answers or SIGBUS, so the server maps a snapshot. An old
snapshot is unlinked at once, and the kernel frees its space when its last mapping goes.
"""

import fcntl
import hashlib
import os
import secrets
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from firth.errors import InputError
from firth.io.watching import stamp_of
from firth.model import Model

PREFIX = "firth-serve-"
MARK = "made-by-firth-serve"  # A folder is never removed for its name alone.
FICLONE = 0x40049409  # This is Linux's request for a reflink.
_changing = threading.RLock()


class Cache:
    """The folder lasts as long as one of the server's workers holds its lock."""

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
            with suppress(OSError), _locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                if (folder / MARK).exists():
                    shutil.rmtree(folder)


@contextmanager
def _locked(folder: Path, how: int = fcntl.LOCK_EX) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


class Snapshots:
    """A folder that holds STAMP.firth for the last good state of the file, and STAMP.bad for any since."""

    def __init__(self, source: Path, cache: Cache) -> None:
        self._source, self._cache = source, cache
        self.folder = cache.folder / hashlib.sha256(os.fsencode(source)).hexdigest()[:32]

    def last_good(self) -> Path | None:
        return next(self.folder.glob("*.firth"), None)

    def take(self, stamp: str, verified: Callable[[Path], Model]) -> Model:
        """Open the snapshot of this state of the file. The first worker to ask makes it."""
        self._cache.hold(self.folder)
        path, draft = self.folder / f"{stamp}.firth", self.folder / "draft"
        with _locked(self.folder):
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
