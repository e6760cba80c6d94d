"""Opens a user's file, compressed or not, or standard input, as bytes or as UTF-8 lines."""

import io
import os
import stat
import sys
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from xopen import xopen

from firth.errors import InputError, LimitError, option, printable

STDIN = Path("-")
COMPRESSIONS = (".gz", ".bz2", ".xz", ".zst")
BUFFER = 1 << 20
LONGEST_LINE = 1 << 26


class Stream(io.BufferedReader):
    """Unpacked bytes. The first `peek` shows up to a megabyte of them."""

    def __init__(self, unpacked: IO[bytes], file: IO[bytes], label: str) -> None:
        super().__init__(_Unpacked(unpacked, label), BUFFER)
        self.file = file  # as it is stored
        self.label = label  # what messages call it
        status = os.fstat(file.fileno())
        self.size = status.st_size if stat.S_ISREG(status.st_mode) else None  # as stored; None for a pipe
        self.plain = unpacked is file and self.size is not None and label != label_of(STDIN)  # mappable

    def position(self) -> int:
        """How much of `size` has been read."""
        return self.file.tell() if self.size else 0


class _Unpacked(io.RawIOBase):
    def __init__(self, source: Any, label: str) -> None:
        self._source, self._label = source, label

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with unpacking(self._label):
            return int(self._source.readinto(buffer))


@contextmanager
def unpacking(label: str) -> Iterator[None]:
    """Around a decoder's calls. Each library has errors of its own, with no base in common."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"Cannot read {label}: {error.strerror}. Check the path.") from None
        reason = printable(str(error)[:200]).rstrip(".") or type(error).__name__
        raise InputError(f"{label} is damaged or cut short ({reason}). Download or copy it again.") from None


@contextmanager
def open_bytes(path: Path, member: str | None = None) -> Iterator[Stream]:
    """A plain, gz, bz2, xz, zst or zip file, told by its content. `-` is standard input."""
    label = label_of(path)
    with ExitStack() as stack:
        with unpacking(label):
            descriptor = os.dup(sys.stdin.fileno()) if path == STDIN else os.open(path, os.O_RDONLY)
            stack.callback(os.close, descriptor)
            # Opened by descriptor, it has no name, so xopen goes by what is in it: browsers unpack silently.
            file = stack.enter_context(open(descriptor, "rb", closefd=False))
            source: Any = file
            if file.peek(4)[:4] in (b"PK\x03\x04", b"PK\x05\x06"):
                if not file.seekable():
                    raise InputError(f"{label} is a zip archive, which cannot be piped. Name the file.")
                archive = stack.enter_context(zipfile.ZipFile(file))
                chosen = _choose(archive, member, label)
                source, label = stack.enter_context(archive.open(chosen)), f"{label} ({printable(chosen)})"
            elif member is not None:
                raise InputError(f"{label} is not a zip archive. Leave out {option('member')}.")
            unpacked = stack.enter_context(xopen(source, "rb", threads=0))
        yield Stream(unpacked, file, label)


def _choose(archive: zipfile.ZipFile, member: str | None, label: str) -> str:
    paths = {name: PurePosixPath(name) for name in archive.namelist() if not name.endswith("/")}
    names = [n for n, path in paths.items() if not path.name.startswith(".") and "__MACOSX" not in path.parts]
    if member is None and ("[Content_Types].xml" in paths or "content.xml" in paths):
        raise InputError(f"{label} is a spreadsheet or a document. Save it as CSV or as text, in UTF-8.")
    if member is not None:
        chosen = [member] if member in paths else [name for name in names if paths[name].name == member]
    else:
        notes = ("readme", "license", "licence", "meta")
        chosen = [name for name in names if paths[name].stem.casefold() not in notes] or names
    if len(chosen) == 1:
        return chosen[0]
    if not names:
        raise InputError(f"{label} is an empty archive.")
    listing = "".join(f"\n  {printable(name)}" for name in names[:30]) + "\n  …" * (len(names) > 30)
    problem = "holds several files" if chosen else f"has no file {printable(member or '')}"
    raise InputError(f"{label} {problem}. Unpack one, or name it to firth convert with --member:{listing}")


def label_of(path: Path) -> str:
    """What messages call the file."""
    return "standard input" if path == STDIN else printable(str(path))


def suffix_of(path: Path) -> str:
    """The extension under any compression, in lower case: `.csv` for `A.CSV.gz`."""
    return bare_name(path).suffix.lower()


def bare_name(path: Path) -> Path:
    """Without the extension of any compression."""
    return path.with_suffix("") if path.suffix.lower() in (*COMPRESSIONS, ".zip") else path


def read_lines(path: Path) -> Iterator[str]:
    """Each line with its ending, which may be LF, CRLF or CR. A byte order mark is dropped."""
    with open_bytes(path) as stream:
        yield from lines_of(stream)


def lines_of(stream: Stream) -> Iterator[str]:
    text = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape", newline="")
    done = 0
    while block := text.read(BUFFER):
        block += (rest := text.readline(LONGEST_LINE))
        lines = io.StringIO(block, newline="").readlines()
        if len(rest) == LONGEST_LINE:
            raise too_long(stream.label, done + len(lines))
        if not is_text(block):
            raise not_utf8(stream.label, done + 1 + [is_text(line) for line in lines].index(False))
        done += len(lines)
        yield from lines


def is_text(decoded: str) -> bool:
    """Whether it has no NUL, and none of the surrogates that stand for bytes that were not UTF-8."""
    try:
        decoded.isascii() or decoded.encode("utf-16")  # the quickest way to find a surrogate
    except UnicodeEncodeError:
        return False
    return "\0" not in decoded


def not_utf8(label: str, line: int) -> InputError:
    if label.endswith(".firth"):
        return InputError(f"{label} is a model, where text is expected. Check the order of the arguments.")
    return InputError(f"{label}, line {line}: this is not UTF-8 text. Save the file in the UTF-8 encoding.")


def too_long(label: str, line: int) -> LimitError:
    return LimitError(f"{label}, line {line}: the line is longer than {LONGEST_LINE >> 20} MB. Split it.")
