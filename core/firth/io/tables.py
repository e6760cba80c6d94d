"""The one reader of users' tables: CSV, TSV, JSON Lines and Parquet, as people and programs save them.

A table's heading is the first of its top rows that names the columns asked for, and rows above it are titles.
Where a format has an order of columns, a table may have no heading, and starts at its first row of data.
"""

import codecs
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, dropwhile, islice
from pathlib import Path
from typing import NamedTuple

from firth.errors import InputError, option, quoted
from firth.io.delimited import (
    MARKS,
    PADDING,
    SPACES,
    Fits,
    Row,
    choose_separator,
    sample_rows,
    split_rows,
    tidy,
)
from firth.io.records import SAMPLE_LINES, JsonLines, Parquet
from firth.io.streams import Stream, label_of, lines_of, open_bytes, suffix_of

log = logging.getLogger(__name__)
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".parquet")
PARQUET_SIGNATURE = b"PAR1\x15"
JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:|\s*\[\s*("[^"\n]*"|-?[0-9]+)\s*(,.*\]|\])\s*$', re.M)
NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
TITLE = re.compile(r"#|sep=|[^\t]* [^\t]*$")  # A comment, Excel's hint, or one cell of several words.
TOP_ROWS = 11  # A heading may have ten rows of titles above it.


class MissingColumnError(InputError):
    """The table lacks a column that was asked for. The message lists those that it has."""


class Column(NamedTuple):
    names: Sequence[str]  # Of those that the table has, the first is taken.
    option: str | None = None  # the parameter with which a user names another
    required: bool = True
    lists: bool = False  # whether a cell of JSON or Parquet may be a list


class Heading(NamedTuple):
    line: int
    names: list[str]
    separator: str


class Selection(NamedTuple):
    names: list[str | None]  # each column's heading, or None where the table lacks it
    rows: Iterator[Row]


class Table:
    """An open file that may be a table. It can be looked at freely, and read once, since it may be a pipe."""

    def __init__(self, path: Path, stream: Stream) -> None:
        self.path, self.stream, self.suffix = path, stream, suffix_of(path)
        self.head = stream.peek().removeprefix(codecs.BOM_UTF8)
        self._is_parquet = self.head.startswith(PARQUET_SIGNATURE)
        self.has_records = (
            self._is_parquet or self.suffix in JSON_SUFFIXES or bool(JSON_START.match(self.head))
        )
        self._lines = lines_of(stream)

    @cached_property
    def sample(self) -> list[str]:
        """The first lines of a table that is text."""
        return [] if self.has_records else list(islice(self._lines, SAMPLE_LINES))

    @cached_property
    def _records(self) -> JsonLines | Parquet:
        return Parquet(self.stream) if self._is_parquet else JsonLines(self.stream)

    def lines(self) -> Iterator[str]:
        """All the lines, for a file that turns out to be no table."""
        return chain(self.sample, self._lines)

    def separator(self, separators: Sequence[str] = MARKS) -> str:
        return choose_separator(self.sample, bool, separators)

    def heading(self, *columns: Column, separators: Sequence[str] = MARKS) -> Heading | None:
        """The first row that names each required column, and at least one."""
        for heading in self._top_rows(separators):
            found = [place(heading.names, column) is not None for column in columns]
            if any(found) and all(
                has or not column.required for has, column in zip(found, columns, strict=True)
            ):
                return heading
        return None

    def sure_heading(self, *columns: Column) -> Heading | None:
        """For a table that may have none. A heading then has only titles above it, and no lone number."""
        heading = self.heading(*columns, separators=(*MARKS, SPACES) if len(columns) > 2 else MARKS)
        if heading is None or self.has_records:
            return heading
        above = [cells for line, cells in sample_rows(self.sample, heading.separator) if line < heading.line]
        titles = (len(cells) < len(heading.names) or TITLE.match("\t".join(cells)) for cells in above)
        return (
            heading if all(titles) and sum(number(name) is not None for name in heading.names) != 1 else None
        )

    def _top_rows(self, separators: Sequence[str]) -> list[Heading]:
        if self.has_records:
            return [Heading(0, self._records.names, "")]
        rows = [
            Heading(*row, mark) for mark in separators for row in sample_rows(self.sample, mark)[:TOP_ROWS]
        ]
        return sorted(rows, key=lambda row: (row.line, -len(row.names)))

    def select(self, *columns: Column, heading: Heading | None = None, padding: str = PADDING) -> Selection:
        """The cells of these columns, as text. Those of a column that the table lacks are empty."""
        if not (heading := heading or self.heading(*columns)):
            raise self._lacks(columns)
        places = [place(heading.names, column) for column in columns]
        names = [None if c is None else heading.names[c] for c in places]
        for name in filter(None, names):
            if heading.names.count(name) > 1:
                raise at(self.path, heading.line, f"several columns are called {quoted(name)}. Rename them.")
        read = self._fields(names, columns) if self.has_records else self._cells(heading, places, padding)
        return Selection(names, read)

    def _cells(self, heading: Heading, places: list[int | None], padding: str) -> Iterator[Row]:
        width, empty = len(heading.names), list[Row]()
        rows = split_rows(self.lines(), heading.separator, self.stream.label)
        for line, cells in dropwhile(lambda row: row[0] <= heading.line, rows):
            if len(cells) != width:
                if not (used := len(tidy(cells))):
                    continue
                if used > width:
                    advice = f"Put quotes around any cell that holds {quoted(heading.separator)}."
                    raise at(
                        self.path, line, f"the row has {used} cells, but the heading has {width}. {advice}"
                    )
                cells += [""] * (width - len(cells))
            chosen = ["" if c is None else cells[c].strip(padding) for c in places]
            if not (any(chosen) or tidy(cells)):  # Empty rows count, except those that end a spreadsheet.
                empty.append((line, chosen))
                continue
            if empty:
                yield from empty
                empty.clear()
            yield line, chosen

    def _fields(self, names: list[str | None], columns: Sequence[Column]) -> Iterator[Row]:
        lacking = [c for c, name in enumerate(names) if name is None]
        for line, cells in self._records.rows([name for name in names if name is not None]):
            for position in lacking:
                cells.insert(position, "")
            if list in map(type, cells):
                for cell, name, column in zip(cells, names, columns, strict=True):
                    if isinstance(cell, list) and not (column.lists and all(type(x) is str for x in cell)):
                        raise at(self.path, line, f"{quoted(str(name))} holds a list. Name a field of text.")
            yield line, cells

    def _lacks(self, columns: Sequence[Column]) -> InputError:
        def named(row: Heading) -> tuple[int, int]:
            return sum(place(row.names, column) is not None for column in columns), len(row.names)

        rows = self._top_rows([self.separator()])
        if not (rows and (heading := max(rows, key=named)).names):
            return InputError(f"{self.stream.label} is empty.")
        missing = [column for column in columns if column.required and place(heading.names, column) is None]
        wanted = " or ".join(quoted(column.names[0]) for column in missing or columns[:1])
        flags = " and ".join(dict.fromkeys(option(column.option) for column in missing if column.option))
        found = ", ".join(map(quoted, heading.names[:30]))
        advice = f"Name the right one with {flags}." if flags else "Put that name in the heading."
        where = self.stream.label + (f", line {heading.line}" if heading.line else "")
        return MissingColumnError(f"{where}: there is no column {wanted}, only {found}. {advice}")

    def rows(
        self, fits: Fits, separators: Sequence[str] = (*MARKS, SPACES)
    ) -> tuple[list[Row], Iterator[Row]]:
        """The titles and headings, and whole rows as they are written, from the first that `fits`."""
        if self.has_records:
            records = self._records.rows(names := self._records.names)
            flat = ((line, [_joined(cell) for cell in cells]) for line, cells in records)
            return [(0, names)], flat
        separator = choose_separator(self.sample, fits, separators)
        top = sample_rows(self.sample, separator)[:TOP_ROWS]
        start = next((line for line, cells in top if fits(cells)), 0)
        rows = split_rows(self.lines(), separator, self.stream.label)
        return [row for row in top if row[0] < start], dropwhile(lambda row: row[0] < start, rows)

    def by_position(
        self, fits: Fits, *columns: Column, separators: Sequence[str] = (*MARKS, SPACES)
    ) -> Selection:
        """Tidy rows without comments: of the `columns` if a heading names them, or else whole and unnamed.

        Later rows come whether they fit or not, so that the caller can refuse them.
        """
        if columns and (heading := self.sure_heading(*columns)):
            names, rows = self.select(*columns, heading=heading)
        else:
            titles, rows = self.rows(lambda cells: fits(cells) and not _is_comment(cells), separators)
            warn_of_titles(self.path, titles)
            names = []
        tidied = ((line, tidy(cells)) for line, cells in rows)
        return Selection(names, (row for row in tidied if row[1] and not _is_comment(row[1])))


@contextmanager
def open_table(path: Path) -> Iterator[Table]:
    """A file, compressed or not, or `-` for standard input."""
    with open_bytes(path) as stream:
        yield Table(path, stream)


def read_columns(path: Path, *columns: Column) -> Iterator[Row]:
    """Streams the cells of the columns, in the order asked."""
    with open_table(path) as table:
        yield from table.select(*columns).rows


def read_rows(path: Path, fits: Fits, *columns: Column) -> Iterator[Row]:
    """Streams the rows of a table that needs no heading, as `Table.by_position` gives them."""
    with open_table(path) as table:
        yield from table.by_position(fits, *columns).rows


def place(heading: Sequence[str], column: Column) -> int | None:
    """Where the column is. A name as it is written comes before the same name spelled in another way."""
    plain = list(map(plain_name, heading))
    for name in column.names:
        if name in heading or plain_name(name) in plain:
            return heading.index(name) if name in heading else plain.index(plain_name(name))
    return None


def plain_name(name: str) -> str:
    """`user_id`, `User ID`, `userId` and RecBole's `user_id:token` are one name."""
    return re.sub(r"[\s_-]+|:(token|float)(_seq)?$", "", name.casefold())


def at(path: Path, line: int, problem: str) -> InputError:
    """An error that names its place."""
    return InputError(
        f"{label_of(path)}, {'row' if suffix_of(path) == '.parquet' else 'line'} {line}: {problem}"
    )


def number(cell: str) -> float | None:
    """A decimal number written with a point or a comma, or None."""
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else None


def warn_of_titles(path: Path, rows: Iterable[Row]) -> None:
    if titles := [quoted(" ".join(cells)) for line, cells in rows if line and not cells[0].startswith("#")]:
        log.warning("%s: read as headings, not as data: %s.", label_of(path), ", ".join(titles))


def _joined(cell: str | list[object]) -> str:
    return cell if isinstance(cell, str) else f"[{', '.join(map(str, cell))}]"


def _is_comment(cells: list[str]) -> bool:
    """Only a lone # starts a comment, since a hashtag is a word."""
    return cells[0].partition(" ")[0] == "#"
