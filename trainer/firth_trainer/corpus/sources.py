"""The texts in files and folders: plain, JSON Lines or CSV, compressed or not. This needs no numba."""

import io
import logging
import mimetypes
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from firth.errors import InputError, option, quoted
from firth.io.streams import STDIN, label_of, not_utf8, open_bytes, suffix_of
from firth.io.tables import at, read_columns
from firth_trainer.corpus.settings import SourceSettings

log = logging.getLogger(__name__)
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv")
NOT_TEXT = re.compile(r"image/|audio/|video/|font/|application/(pdf|msword|vnd\.|x-tar|octet-stream)")
OWN_SUFFIXES = (".firth", ".checkpoint")
UNDECODABLE = re.compile("^.*[\0\udc80-\udcff].*$", re.MULTILINE)
JSON_RECORD = re.compile(r'\s*\{\s*"[^"\n]*"\s*:.*\}\s*$', re.MULTILINE)
# Spreadsheets save a table with tabs as .txt.
TAB_HEADING = re.compile(rb'(?:\xef\xbb\xbf)?(?=.*\t)([^\t]{0,40}\t)*"?(text|_?id)"?(\t[^\t]{0,40})*', re.I)
FRAGMENT = 1 << 20  # characters


class Document(NamedTuple):
    key: str
    text: str


class File(NamedTuple):
    path: Path
    name: str  # as in keys: from the folder that was named


def find_files(paths: Iterable[str | os.PathLike[str]]) -> list[File]:
    """The files, and in the order of their names all that lie under the folders. `-` is standard input."""
    files = []
    for path in map(Path, paths):
        if path != STDIN and not path.exists():
            raise InputError(f"There is no file or folder {label_of(path)}. Check the path.")
        if path == STDIN or not path.is_dir():
            files.append(File(path, path.name))
        elif found := _files_under(path):
            files += [File(file, file.relative_to(path).as_posix()) for file in found]
        else:
            raise InputError(f"The folder {label_of(path)} holds no text files. Name another.")
    if len({file.name for file in files}) < len(files):
        return [File(file.path, file.path.as_posix()) for file in files]
    return files


def _files_under(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    texts: list[Path] = []
    others: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        for file in (Path(parent, name) for name in names if not name.startswith(".")):
            if file.suffix not in OWN_SUFFIXES:
                is_other = NOT_TEXT.match(mimetypes.guess_type(file.name)[0] or "") or not file.is_file()
                (others if is_other else texts).append(file)
    if others:
        log.warning("Files left out as not text: %d, such as %s.", len(others), label_of(min(others)))
    return sorted(texts)


def read_documents(
    paths: Iterable[str | os.PathLike[str]], settings: SourceSettings | None = None, *, titles: bool = False
) -> Iterator[Document]:
    """Each document under a key of its own. A line that is not UTF-8 is an error.

    Blank lines are left out, but a table's row with no text is given, so that the caller can account for it.
    With `titles`, a table's `title` goes before its `text`, unless the settings name the fields.
    """
    return SourceReader(find_files(paths), settings or SourceSettings(), None, titles=titles).documents(
        blank_rows=True
    )


class SourceReader:
    """With `dropped`, a few undecodable lines of plain text are left out and counted there."""

    def __init__(
        self,
        files: Sequence[File],
        settings: SourceSettings,
        dropped: Counter[str] | None,
        several: bool | None = None,
        titles: bool = False,
    ) -> None:
        self._titles = titles
        self._files, self._settings, self._dropped = files, settings, dropped
        self._several = len(files) > 1 if several is None else several  # they may be a part of the corpus
        self._tables = {file for file in files if suffix_of(file.path) in TABLE_SUFFIXES}
        if not self._tables and (settings.field or settings.id_field):
            self._tables = set(files)
        elif not settings.document:
            self._tables |= {file for file in files if _has_tab_heading(file.path)}
        if settings.document and len(self._tables) == len(files):
            raise InputError(
                f"{option('document')} is for plain text: in a table, each row is one. Leave it out."
            )

    def fragments(self) -> Iterator[str]:
        """All the text, with a line feed after each line or row. However long a line, a fragment is short."""
        for file in self._files:
            if file in self._tables:
                yield from (one_line(text) for _, _, text in self._rows(file.path))
            else:
                yield from self._plain(file.path)

    def documents(self, blank_rows: bool = False) -> Iterator[Document]:
        """A key is the id; or the line number, after the file's name if there are several; or that name."""
        seen, numbered = set[str](), False
        for file in self._files:
            prefix = f"{file.name}:" if self._several else ""
            if file in self._tables:
                rows = self._rows(file.path)
            elif self._settings.document == "file":
                rows = iter([(1, file.name, "".join(self._plain(file.path)).strip())])
            else:
                rows = ((line, "", text) for line, text in enumerate(self._lines(file.path), 1))
            for line, key, text in rows:
                if not text or text.isspace():
                    if blank_rows and file in self._tables:
                        yield Document(key or f"{prefix}{line}", "")
                    continue
                if self._settings.id_field and file in self._tables and not key:
                    raise at(file.path, line, "the id is empty. Give each document one.")
                numbered = numbered or not key
                if (key := key or f"{prefix}{line}") in seen:
                    cause = ", since a row with no id gets its line number" * (numbered and key.isdecimal())
                    raise at(
                        file.path, line, f"the id {quoted(key)} is taken{cause}. Give each document its own."
                    )
                seen.add(key)
                yield Document(key, text)

    def _rows(self, path: Path) -> Iterator[tuple[int, str, str]]:
        fields, id_field = self._settings.fields, self._settings.id_field
        titled = self._titles and not fields
        names = [*(fields or ["text"]), *([id_field] if id_field else [])]
        optional = [*([] if id_field else ["id"]), *(["title"] if titled else [])]
        try:
            for line, cells in read_columns(path, names, optional):
                title, key = cells.pop() if titled else "", cells.pop()
                yield line, key, " ".join(filter(None, (title, *cells)))
        except InputError as error:
            if fields or 'there is no column "text"' not in str(error):
                raise
            raise InputError(f"{error} {option('field')} names the one with the text.") from None

    def _lines(self, path: Path) -> Iterator[str]:
        unfinished: list[str] = []
        for fragment in self._plain(path):
            *lines, rest = fragment.split("\n")
            if lines:
                lines[0], unfinished = "".join([*unfinished, lines[0]]), []
            unfinished.append(rest)
            yield from lines

    def _plain(self, path: Path) -> Iterator[str]:
        lines = bad = first_bad = 0
        fragment = "\n"
        with open_bytes(path) as stream:
            text = io.TextIOWrapper(stream, "utf-8-sig", "surrogateescape")
            while following := text.read(FRAGMENT):
                fragment = following + text.readline(FRAGMENT)
                if not lines and JSON_RECORD.match(fragment):
                    raise at(
                        path, 1, f"this is JSON Lines. Name the field with the text in {option('field')}."
                    )
                if not _is_text(fragment) and (found := UNDECODABLE.search(fragment)):
                    first_bad = first_bad or lines + 1 + fragment.count("\n", 0, found.start())
                    fragment, count = UNDECODABLE.subn("", fragment)
                    bad += count
                lines += fragment.count("\n")
                # So many are no damage but another encoding, and leaving them out would lose the text.
                if bad and (self._dropped is None or (4 * bad > lines and (bad > 2 or bad >= lines))):
                    raise not_utf8(stream.label, first_bad)
                yield fragment
            if not fragment.endswith("\n"):
                yield "\n"
        if bad and self._dropped is not None:
            self._dropped["undecodable_lines"] += bad
            log.warning(
                "%s: left out %d lines that are not UTF-8, from line %d.", label_of(path), bad, first_bad
            )


def one_line(text: str) -> str:
    return text.replace("\n", " ") + "\n"


def _has_tab_heading(path: Path) -> bool:
    if suffix_of(path) != ".txt" or not path.is_file():  # A pipe cannot be read twice.
        return False
    with open_bytes(path) as stream:
        return TAB_HEADING.fullmatch(b"".join(stream.read(2000).splitlines()[:1])) is not None


def _is_text(fragment: str) -> bool:
    try:
        fragment.isascii() or fragment.encode("utf-16")  # the quickest way to find a surrogate
    except UnicodeEncodeError:
        return False
    return "\0" not in fragment
