"""A server's own folder in the cache. It lasts as long as one of the server's processes holds its lock."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from firth.errors import InputError

PREFIX = "firth-serve-"
MARK = "made-by-firth-serve"  # nothing is removed for its name alone


def new_folder(cache: Path | None) -> Path:
    try:
        cache = (cache or Path(tempfile.gettempdir())).absolute()
        cache.mkdir(parents=True, exist_ok=True)
        sweep(cache)
        return Path(tempfile.mkdtemp(prefix=PREFIX, dir=cache))
    except OSError as error:
        raise InputError(
            f"Cannot write in {cache or 'the temporary folder'}: {error.strerror}. "
            "Name a writable folder with --cache."
        ) from None


@contextmanager
def holding(folder: Path) -> Iterator[None]:
    """Keep the folder. The last process to leave removes it; after a crash, the next server does."""
    try:
        with locked(folder, fcntl.LOCK_SH):
            (folder / MARK).touch()
            yield
    finally:
        sweep(folder.parent)


def sweep(cache: Path) -> None:
    for folder in cache.glob(f"{PREFIX}*"):
        with suppress(OSError):  # in use, or someone else's
            if (folder / MARK).exists():
                with locked(folder, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    shutil.rmtree(folder)


@contextmanager
def locked(folder: Path, how: int = fcntl.LOCK_EX) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)
