"""The texts in files and folders: plain or in tables, compressed or not. This needs no numba."""

import io
import logging
import mimetypes
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from firth.errors import InputError, option, quoted
from firth.io.delimited import Row
from firth.io.markup import READERS, Block, cell_text, joined, passages, plain_blocks, row_text
from firth.io.records import NotJsonLinesError
from firth.io.streams import STDIN, is_text, label_of, not_utf8, suffix_of
from firth.io.tables import TABLE_SUFFIXES, MissingColumnError, Table, at, open_table
from firth.io.texts import is_table, read_texts
from firth_trainer.corpus.settings import SourceSettings

log = logging.getLogger(__name__)
NOT_TEXT = re.compile(r"image/|audio/|video/|font/|application/(pdf|msword|vnd\.|x-tar|octet-stream)")
OWN_SUFFIXES = (".firth", ".checkpoint")
UNDECODABLE = re.compile("^.*[\0\udc80-\udcff].*$", re.MULTILINE)
FRAGMENT = 1 << 20  # characters


class Document(NamedTuple):
    key: str
    text: str


class File(NamedTuple):
    path: Path
    name: str  # as in keys: from the folder that was named
    found: bool = False  # in a folder, and not named itself


def find_files(paths: Iterable[str | os.PathLike[str]]) -> list[File]:
    """The files, and in the order of their names all that lie under the folders. `-` is standard input."""
    files = []
    for path in map(Path, paths):
        if path != STDIN and not path.exists():
            raise InputError(f"There is no file or folder {label_of(path)}. Check the path.")
        if path == STDIN or not path.is_dir():
            files.append(File(path, path.name))
        elif found := _files_under(path):
            files += [File(file, file.relative_to(path).as_posix(), True) for file in found]
        else:
            raise InputError(f"The folder {label_of(path)} holds no text files. Name another.")
    if len({file.name for file in files}) < len(files):
        return [file._replace(name=file.path.as_posix()) for file in files]
    return files


def _files_under(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    texts: list[Path] = []
    others: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        for name in names:
            if not name.startswith(".") and (file := Path(parent, name)).suffix not in OWN_SUFFIXES:
                (texts if may_be_text(name) and file.is_file() else others).append(file)
    if others:
        log.warning("Files left out as not text: %d, such as %s.", len(others), label_of(min(others)))
    return sorted(texts)


def may_be_text(name: str) -> bool:
    """Whether a file in a folder is to be read, by its name."""
    return suffix_of(Path(name)) in TABLE_SUFFIXES or not NOT_TEXT.match(mimetypes.guess_type(name)[0] or "")


def read_documents(
    paths: Iterable[str | os.PathLike[str]], settings: SourceSettings | None = None, *, titles: bool = False
) -> Iterator[Document]:
    """Each document under a key of its own. A line that is not UTF-8 is an error.

    Blank lines are left out, but a table's row with no text is given, so that the caller can account for it.
    With `titles`, a table's `title` goes before its `text`, unless the settings name the fields.
    """
    return SourceReader(find_files(paths), settings or SourceSettings(), None, titles=titles).documents()


class SourceReader:
    """With `dropped`, as in training, empty rows and a few undecodable lines are left out."""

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
        tables = [suffix_of(file.path) in TABLE_SUFFIXES for file in files]
        if settings.document in ("line", "file") and all(tables):
            raise InputError(
                f"{option('document')} is for plain text: in a table, each row is one. Leave it out."
            )
        self._all_are_tables = bool(settings.field or settings.id_field) and not any(tables)

    def _sources(self) -> Iterator[tuple[File, Table, Iterator[Row] | None]]:
        """Each file while it is open and, if it is a table, its rows of an id and texts."""
        settings = self._settings
        for file in self._files:
            with open_table(file.path) as table:
                rows = None
                try:
                    if (
                        table.suffix in TABLE_SUFFIXES
                        or self._all_are_tables
                        or (not settings.document and table.suffix not in READERS and is_table(table))
                    ):
                        rows = read_texts(table, settings.fields, settings.id_field, self._titles).rows
                except (MissingColumnError, NotJsonLinesError) as error:
                    # Folders of articles hold a site's settings and data too.
                    if not (file.found and (table.suffix == ".json" or settings.document)):
                        raise
                    log.warning("Left out, as no table of texts: %s", error)
                    continue
                yield file, table, rows

    def fragments(self) -> Iterator[str]:
        """All the text, with a line feed after each line or row. However long a line, a fragment is short."""
        for _, table, rows in self._sources():
            if rows:
                yield from (one_line(row_text(cells[1:])) for _, cells in rows)
            elif self._has_markup(table):
                yield from (one_line(block.text) for block in self._blocks(table))
            else:
                yield from self._plain(table)

    def documents(self) -> Iterator[Document]:
        """A key is the id; or the line number, after the file's name if there are several; or that name."""
        seen, numbered = set[str](), False
        for file, table, rows in self._sources():
            prefix = f"{file.name}:" if self._several else ""
            for line, key, text in self._entries(file.name, prefix, table, rows):
                if not text or text.isspace():
                    if rows and self._dropped is None:
                        yield Document(key or f"{prefix}{line}", "")
                    continue
                if self._settings.id_field and rows and not key:
                    raise at(file.path, line, "the id is empty. Give each document one.")
                numbered = numbered or not key
                if (key := key or f"{prefix}{line}") in seen:
                    cause = ", since a row with no id gets its line number" * (numbered and key.isdecimal())
                    advice = "Give each document its own, or sort the table to bring its rows together."
                    raise at(file.path, line, f"the id {quoted(key)} is taken{cause}. {advice}")
                seen.add(key)
                yield Document(key, text)

    def _entries(
        self, name: str, prefix: str, table: Table, rows: Iterator[Row] | None
    ) -> Iterator[tuple[int, str, str]]:
        """Each document's line, its id if it has one, and its text."""
        unit = self._settings.document or ("passage" if table.suffix in READERS else "line")
        if rows:
            for line, key, cells in _by_id(rows, table.stream.label):
                if unit != "passage":
                    yield line, key, row_text(cells)
                    continue
                title = [Block(cell_text(cells.pop(0)), 1)] if len(cells) > 1 and cells[0] else []
                blocks = [*title, *(block for cell in cells for block in plain_blocks(cell))]
                yield from ((line, *passage) for passage in passages(key or f"{prefix}{line}", blocks))
        elif unit == "passage":
            yield from ((1, *passage) for passage in passages(name, self._blocks(table)))
        elif unit == "file" and self._has_markup(table):
            yield 1, name, joined(self._blocks(table))
        elif unit == "file":
            yield 1, name, "".join(self._plain(table)).strip()
        else:
            yield from ((line, "", text) for line, text in enumerate(self._lines(table), 1))

    def _has_markup(self, table: Table) -> bool:
        return table.suffix in READERS and self._settings.document != "line"

    def _blocks(self, table: Table) -> list[Block]:
        return READERS.get(table.suffix, plain_blocks)("".join(self._plain(table)))

    def _lines(self, table: Table) -> Iterator[str]:
        unfinished: list[str] = []
        for fragment in self._plain(table):
            *lines, rest = fragment.split("\n")
            if lines:
                lines[0], unfinished = "".join([*unfinished, lines[0]]), []
            unfinished.append(rest)
            yield from lines

    def _plain(self, table: Table) -> Iterator[str]:
        lines = bad = first_bad = 0
        fragment, label = "\n", table.stream.label
        text = io.TextIOWrapper(table.stream, "utf-8-sig", "surrogateescape")
        while following := text.read(FRAGMENT):
            fragment = following + text.readline(FRAGMENT)
            if not is_text(fragment) and (found := UNDECODABLE.search(fragment)):
                first_bad = first_bad or lines + 1 + fragment.count("\n", 0, found.start())
                fragment, count = UNDECODABLE.subn("", fragment)
                bad += count
            lines += fragment.count("\n")
            # So many are no damage but another encoding, and leaving them out would lose the text.
            if bad and (self._dropped is None or (4 * bad > lines and (bad > 2 or bad >= lines))):
                raise not_utf8(label, first_bad)
            yield fragment
        if not fragment.endswith("\n"):
            yield "\n"
        if bad and self._dropped is not None:
            self._dropped["undecodable_lines"] += bad
            log.warning("%s: left out %d lines that are not UTF-8, from line %d.", label, bad, first_bad)


def _by_id(rows: Iterable[Row], label: str) -> Iterator[tuple[int, str, list[str]]]:
    """A shop's export has a row for each variant of a product. Those are one text, with each value once."""
    variants = 0
    for _, group in groupby(rows, lambda row: row[1][0] or row[0]):
        (line, (key, *cells)), *later = group
        if later:
            cells = list(dict.fromkeys([*cells, *(cell for _, row in later for cell in row[1:])]))
            variants += len(later)
        yield line, key, cells
    if variants:
        log.warning("%s: rows joined to the row above, which has the same id: %d.", label, variants)


def one_line(text: str) -> str:
    return text.replace("\n", " ") + "\n"
