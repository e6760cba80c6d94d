"""The texts in files and folders: plain or in tables, compressed or not. This needs no numba."""

import io
import logging
import marshal
import mimetypes
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import filterfalse, groupby
from pathlib import Path
from typing import NamedTuple

from firth.errors import InputError, option, quoted
from firth.io.delimited import Row
from firth.io.markup import READERS, Block, cell_text, joined, passages, plain_blocks, row_text
from firth.io.records import NotJsonLinesError
from firth.io.streams import STDIN, is_text, label_of, not_utf8, suffix_of
from firth.io.tables import TABLE_SUFFIXES, MissingColumnError, Selection, Table, at, open_table, whole_ids
from firth.io.texts import is_table, read_texts
from firth_trainer.corpus.settings import SourceSettings

log = logging.getLogger(__name__)
NOT_TEXT = re.compile(r"image/|audio/|video/|font/|application/(pdf|msword|vnd\.|x-tar|octet-stream)")
UNDECODABLE = re.compile("^.*[\0\udc80-\udcff].*$", re.MULTILINE)
FRAGMENT = 1 << 20  # characters


class Document(NamedTuple):
    key: str
    text: str


class File(NamedTuple):
    path: Path
    name: str  # This is its path from the folder that was named, as keys have it.
    found: bool = False  # Whether it was found in a folder, and not named itself.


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

    found: list[Path] = []
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not is_hidden(name)]
        found += [Path(parent, name) for name in names if not is_hidden(name)]
    return texts_among(found, Path.is_file)


def is_hidden(name: str) -> bool:
    """Whether a file or folder is passed over in silence, as a model and its checkpoint are."""
    return name.startswith(".") or name == "__MACOSX" or name.endswith((".firth", ".checkpoint"))


def texts_among(files: Collection[Path], is_file: Callable[[Path], bool] = bool) -> list[Path]:
    """Those of a folder's files whose names do not say that they are something other than text, in order."""
    typed = (file for file in files if suffix_of(file) not in TABLE_SUFFIXES)
    others = {file for file in typed if NOT_TEXT.match(mimetypes.guess_type(file.name)[0] or "")}
    if any(suffix_of(file) in READERS for file in files):  # Articles come with their site's assets.
        others |= {file for file in files if suffix_of(file) in (".css", ".js")}
    if others := others.union(filterfalse(is_file, files)):
        log.warning("Files left out as not text: %d, such as %s.", len(others), label_of(min(others)))
    return sorted({*files} - others)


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
        self._several = len(files) > 1 if several is None else several  # Spark reads a corpus in parts.
        tables = [suffix_of(file.path) in TABLE_SUFFIXES for file in files]
        if settings.document in ("line", "file") and all(tables):
            raise InputError(
                f"{option('document')} is for plain text: in a table, each row is one. Leave it out."
            )
        self._all_are_tables = bool(settings.field or settings.id_field) and not any(tables)

    def _sources(self) -> Iterator[tuple[File, Table, Selection | None]]:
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
                        rows = read_texts(table, settings.fields, settings.id_field, self._titles)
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
                yield from (one_line(row_text(cells[1:])) for _, cells in rows.rows)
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
                    raise at(file.path, line, f"the id {quoted(key)} is taken{cause}. Give each its own.")
                seen.add(key)
                yield Document(key, text)

    def _entries(
        self, name: str, prefix: str, table: Table, rows: Selection | None
    ) -> Iterator[tuple[int, str, str]]:
        """Each document's line, its id if it has one, and its text."""
        unit = self._settings.document or ("passage" if table.suffix in READERS else "line")
        if rows:
            for line, (key, *cells) in _by_id(rows.rows, table.label) if rows.names[0] else rows.rows:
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
            lines = (line for text in self._plain(table, -1) for line in text.removesuffix("\n").split("\n"))
            yield from ((line, "", text) for line, text in enumerate(lines, 1))

    def _has_markup(self, table: Table) -> bool:
        return table.suffix in READERS and self._settings.document != "line"

    def _blocks(self, table: Table) -> list[Block]:
        return READERS.get(table.suffix, plain_blocks)("".join(self._plain(table)))

    def _plain(self, table: Table, longest_line: int = FRAGMENT) -> Iterator[str]:
        """Fragments of the text, which end with a line unless that is longer. -1 keeps every line whole."""
        lines = bad = first_bad = 0
        fragment, label = "\n", table.label
        text = io.TextIOWrapper(table.stream, "utf-8-sig", "surrogateescape")
        while following := text.read(FRAGMENT):
            fragment = following + text.readline(longest_line)
            if not is_text(fragment) and (found := UNDECODABLE.search(fragment)):
                first_bad = first_bad or lines + 1 + fragment.count("\n", 0, found.start())
                fragment, count = UNDECODABLE.subn("", fragment)
                bad += count
            lines += fragment.count("\n")
            # So many bad lines show another encoding, and leaving them out would lose the text.
            if bad and (self._dropped is None or (4 * bad > lines and (bad > 2 or bad >= lines))):
                raise not_utf8(label, first_bad)
            yield fragment
        if not fragment.endswith("\n"):
            yield "\n"
        if bad and self._dropped is not None:
            self._dropped["undecodable_lines"] += bad
            log.warning("%s: left out %d lines that are not UTF-8, from line %d.", label, bad, first_bad)


def _by_id(rows: Iterator[Row], label: str) -> Iterator[Row]:
    """A shop's export has a row for each variant of a product. Those are one text, with each value once.

    They may lie anywhere in the table, so a temporary database brings them to the line of the first.
    """
    firsts: dict[str | int, int] = {}
    placed = (
        (firsts.setdefault(cells[0] or line, line), marshal.dumps(cells))
        for line, cells in whole_ids(rows, 0, label)
    )
    with closing(sqlite3.connect("", check_same_thread=False)) as database:
        database.execute("CREATE TABLE rows (line, cells)")
        if variants := database.executemany("INSERT INTO rows VALUES (?, ?)", placed).rowcount - len(firsts):
            log.warning("%s: rows joined to an earlier row with the same id: %d.", label, variants)
        ordered = database.execute("SELECT * FROM rows ORDER BY line, rowid")
        for line, group in groupby(ordered, lambda row: row[0]):
            first, *later = (marshal.loads(cells) for _, cells in group)
            values = dict.fromkeys(cell for cells in (first, *later) for cell in cells[1:])
            yield line, [first[0], *values] if later else first


def one_line(text: str) -> str:
    return text.replace("\n", " ") + "\n"
