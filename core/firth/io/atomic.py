"""Output that appears whole or not at all."""

import fcntl
import glob
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from firth.errors import InputError


def check_writable(path: Path) -> None:
    """Refuse an output path before the work is spent, not after."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Name a file to write.")
    if not path.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {path.parent}. Create it first.")
    if not os.access(path.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder is not writable. Choose another.")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Each output must be writable, and no other file of the command."""
    taken = {path.resolve() for path in inputs if path}
    for path in filter(None, outputs):
        check_writable(path)
        if path.resolve() in taken:
            raise InputError(
                f"{path} is named twice, and writing it would lose the other. Choose a new name."
            )
        taken.add(path.resolve())


def check_model_output(path: Path) -> None:
    """The extension keeps a slip of the hand from replacing a corpus or a word list with a model."""
    check_writable(path)
    if path.suffix.lower() != ".firth":
        raise InputError(f"{path} does not end in .firth. Name it so; firth convert writes other formats.")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A temporary path to write to. On success it is synced and renamed to `path`; otherwise removed."""
    check_writable(path)
    stem = f".{path.name[:50]}."
    _remove_abandoned(path.parent.glob(f"{glob.escape(stem)}????????.partial"))
    draft = path.with_name(f"{stem}{secrets.token_hex(4)}.partial")
    try:
        with draft.open("xb") as held:
            fcntl.flock(held, fcntl.LOCK_EX)
            if path.exists():
                draft.chmod(path.stat().st_mode & 0o777 | 0o200)
            yield draft
            _sync(draft)
            draft.replace(path)
        _sync(path.parent)
    except OSError as error:
        error.filename = path if error.filename in (None, str(draft)) else error.filename
        raise
    finally:
        draft.unlink(missing_ok=True)


def _remove_abandoned(drafts: Iterable[Path]) -> None:
    """A killed writer leaves its draft, but not its lock. An empty one may be just about to be locked."""
    for draft in drafts:
        with suppress(OSError), draft.open("r+b") as file:
            if draft.stat().st_size:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                draft.unlink()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
