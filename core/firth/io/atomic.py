"""Output that appears whole or not at all, and never in the place of a file that the user would miss."""

import fcntl
import glob
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from xopen import xopen

from firth.errors import InputError
from firth.io.streams import STDIN, label_of, unpacking

HEAD_BYTES = 1 << 16
UNPACKED = ".firth-unpacked."  # The names of copies of compressed inputs start with this.


class OutputKind(NamedTuple):
    """What a command writes. An existing file is replaced only if it is of the same kind, or empty."""

    name: str  # as in "x.txt exists, and is not NAME"
    recognises: Callable[[Path], bool]

    @classmethod
    def starting_with(cls, name: str, pattern: bytes) -> "OutputKind":
        """The files whose first bytes, after any decompression, match a regular expression."""

        def recognises(path: Path) -> bool:
            with unpacking(label_of(path)), xopen(path, "rb", threads=0) as file:
                return re.match(pattern, file.read(HEAD_BYTES), re.DOTALL) is not None

        return cls(name, recognises)


# A model that is damaged further on, or that a crash left as zeros, may be replaced too.
MODEL = OutputKind.starting_with("a firth model", rb'.{4}\0{4}\{"__metadata__":\{"format":"firth"|\0{64}')


def check_output(path: Path | None, kind: OutputKind, *others: Path | None) -> None:
    """Refuse an output before any work is spent on it. `others` are the command's other files."""
    if path is None:
        return
    check_writable(path)
    if any(other and is_same_file(path, other) for other in others):
        raise InputError(
            f"{label_of(path)} is named twice, and writing it would lose the other. Choose a new name."
        )
    with suppress(InputError):  # What cannot be read is not known to be of this kind.
        if not path.exists() or not path.stat().st_size or kind.recognises(path):
            return
    raise InputError(
        f"{label_of(path)} exists, and is not {kind.name}, so firth will not replace it. "
        "Choose another name, or delete the file first."
    )


def check_model_output(path: Path, *others: Path | None) -> None:
    """`check_output` for a command that writes only models, and so has no use for another extension."""
    check_writable(path)
    if path.suffix.lower() != ".firth":
        raise InputError(f"{path} does not end in .firth. Name it so; firth convert writes other formats.")
    check_output(path, MODEL, *others)


def check_writable(path: Path) -> None:
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a regular file. Name a file to write.")
    if (target := destination(path)).is_symlink():
        raise InputError(f"Cannot write {path}: its symbolic links form a loop. Remove it first.")
    if not target.parent.is_dir():
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Create it first.")
    if not os.access(target.parent, os.W_OK):
        raise InputError(f"Cannot write {path}: the folder is not writable. Choose another.")


def destination(path: Path) -> Path:
    """The file that writing to `path` changes: a symbolic link is written through, and stays a link."""
    return Path(os.path.realpath(path)) if path.is_symlink() else path


def is_same_file(output: Path, other: Path) -> bool:
    try:
        return os.path.samestat(output.stat(), os.fstat(0) if other == STDIN else other.stat())
    except OSError:
        return os.path.realpath(output) == os.path.realpath(other)


@contextmanager
def replacing(path: Path, kind: OutputKind) -> Iterator[Path]:
    """A temporary path to write to. On success it is synced and renamed to `path`; otherwise removed."""
    check_output(path, kind)
    target = destination(path)
    try:
        with drafting(target.parent, f".{target.name[:50]}.") as draft:
            with suppress(OSError):  # There may be no old file, or no permissions on this file system.
                draft.chmod(target.stat().st_mode & 0o777 | 0o200)
            yield draft
            _sync(draft)
            draft.replace(target)
        with suppress(OSError):  # Network file systems refuse to sync a folder.
            _sync(target.parent)
    except OSError as error:
        is_own = error.filename is None or str(error.filename).endswith((".partial", ".lock"))
        error.filename = path if is_own else error.filename
        raise


@contextmanager
def drafting(folder: Path, stem: str = UNPACKED) -> Iterator[Path]:
    """An empty, hidden file that is removed afterwards or, if this process is killed, by the next writer."""
    for start in {stem, UNPACKED}:
        for abandoned in folder.glob(f"{glob.escape(start)}????????.partial"):
            _remove_if_unlocked(abandoned)
    draft = folder / f"{stem}{secrets.token_hex(4)}.partial"
    # The lock is on a file of its own, because on SMB shares a lock bars every other descriptor.
    lock = draft.with_suffix(".lock")
    try:
        with lock.open("xb") as held:
            with suppress(OSError):  # NFS may have no locks, and then no other writer removes the draft
                fcntl.flock(held, fcntl.LOCK_EX)
            draft.touch(0o600 if stem == UNPACKED else 0o666, exist_ok=False)
            yield draft
    finally:
        draft.unlink(missing_ok=True)
        lock.unlink(missing_ok=True)


def _remove_if_unlocked(draft: Path) -> None:
    """A writer that was killed leaves its draft behind, but its lock is released."""
    lock = draft.with_suffix(".lock")
    with suppress(OSError):
        with lock.open("ab") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            draft.unlink(missing_ok=True)
        lock.unlink()


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
