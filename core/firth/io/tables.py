"""The one reader of users' tables: CSV, TSV, JSON Lines and Parquet, as people and programs save them.

A table's heading is the first of its top rows that names the columns asked for, with only titles above it.
Where the columns have a fixed order, a table needs no heading, and starts at its first row of data.
"""

import codecs
import logging
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from itertools import chain, dropwhile, islice, zip_longest
from pathlib import Path
from typing import NamedTuple

from firth.errors import InputError, option, quoted
from firth.io.delimited import MARKS, PADDING, Fits, Row, choose_separator, sample_rows, split_rows, tidy
from firth.io.records import JSON_START, PARQUET_SIGNATURE, SAMPLE_LINES, JsonLines, Parquet
from firth.io.streams import Stream, label_of, lines_of, open_bytes, suffix_of

log = logging.getLogger(__name__)
JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TABLE_SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".parquet")
NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
TITLE = re.compile(r"#|[^\t]* [^\t]*$")  # a comment, or one cell of several words
COMMENT = re.compile(r"#( |$)")  # A hashtag is a word.
TOTAL = re.compile(r"(grand |sub)?totals?:?|sum", re.IGNORECASE)
POINT_ZERO, EXPONENT = re.compile(r"^([0-9]+)[.,]0+$"), re.compile(r"[0-9][.,][0-9]+E\+[0-9]+$")
TOP_ROWS = 11  # A heading may have ten rows of titles above it.


class MissingColumnError(InputError):
    """The table lacks a column that was asked for. The message lists those that it has."""


class Column(NamedTuple):
    names: Sequence[str]  # Of those that the table has, the first is taken.
    option: str | None = None  # the parameter with which a user names another
    required: bool = True
    lists: bool = False  # whether JSON or Parquet may have a list here, which is then a `ListCell`
    pattern: str = "(?!)"  # Any plain name that matches this comes after the `names`.

    def find(self, heading: Sequence[str]) -> str | None:
        """Its name in the heading. A name as it is written comes before one spelled in another way."""
        plain = {plain_name(name): name for name in reversed(heading)}
        found = [name if name in heading else plain.get(plain_name(name)) for name in self.names]
        found += [name for name in heading if re.fullmatch(self.pattern, plain_name(name))]
        return next((name for name in found if name is not None), None)


class Heading(NamedTuple):
    line: int
    names: list[str]
    separator: str


class Selection(NamedTuple):
    names: list[str | None]  # each column's heading, or None where the table lacks it
    rows: Iterator[Row]


class Table:
    """An open file that may be a table. It can be looked at freely, but read only once, as a pipe can."""

    def __init__(self, path: Path, stream: Stream, separators: Sequence[str] = MARKS) -> None:
        self.path, self.stream, self.suffix, self.separators = path, stream, suffix_of(path), separators
        self.head, self._lines = stream.peek().removeprefix(codecs.BOM_UTF8), lines_of(stream)
        self.label = stream.label
        is_json = self.suffix in JSON_SUFFIXES or bool(JSON_START.match(self.head))
        self.has_records = is_json or self.head.startswith(PARQUET_SIGNATURE)

    @cached_property
    def sample(self) -> list[str]:
        """The first lines, unless the table is JSON Lines or Parquet."""
        return [] if self.has_records else list(islice(self._lines, SAMPLE_LINES))

    @cached_property
    def _records(self) -> JsonLines | Parquet:
        return Parquet(self.stream) if self.head.startswith(PARQUET_SIGNATURE) else JsonLines(self.stream)

    @cached_property
    def _top(self) -> list[Heading]:
        """The top rows under each separator."""
        if self.has_records:
            return [Heading(0, self._records.names, "")]
        rows = (Heading(*row, s) for s in self.separators for row in sample_rows(self.sample, s)[:TOP_ROWS])
        return sorted(rows, key=lambda row: (row.line, -len(row.names)))

    def lines(self) -> Iterator[str]:
        return chain(self.sample, self._lines)

    def heading(self, *columns: Column, optional: bool = False) -> Heading | None:
        """The row that names the required columns. Where it is `optional`, one with a lone number is data."""
        needed = [column for column in columns if column.required]
        found = next((row for row in self._top if all(c.find(row.names) is not None for c in needed)), None)
        if not found or (optional and sum(number(name) is not None for name in found.names) == 1):
            return None
        # Below a row that is as full, this one is data in which a cell happens to be such a name.
        marks = (*MARKS, found.separator)
        above = [row.names for row in self._top if row.line < found.line and row.separator in marks]
        titles = (sum(map(bool, row)) < len(found.names) or TITLE.match("\t".join(row)) for row in above)
        return found if all(titles) else None

    def select(self, *columns: Column, padding: str = PADDING) -> Selection:
        """The cells of these columns, as text. Those of a column that the table lacks are empty."""
        if not (heading := self.heading(*columns)) or not heading.names:
            raise self._lacks(columns)
        names = [column.find(heading.names) for column in columns]
        if twice := [name for name in names if name and heading.names.count(name) > 1]:
            raise at(self.path, heading.line, f"several columns are called {quoted(twice[0])}. Rename them.")
        if self.has_records:
            return Selection(names, self._records.rows(names, [column.lists for column in columns]))
        places = [None if name is None else heading.names.index(name) for name in names]
        return Selection(names, self._cells(heading, places, padding))

    def _cells(self, heading: Heading, places: list[int | None], padding: str) -> Iterator[Row]:
        width = len(heading.names)
        for line, cells in self._rows_from(heading.line + 1, heading.separator):
            if len(cells) != width:
                if (used := len(tidy(cells))) > width:
                    advice = f"Put quotes around any cell that holds {quoted(heading.separator)}."
                    raise at(self.path, line, f"the row has {used} cells, and the heading {width}. {advice}")
                if not used and len(cells) == 1:
                    continue
                cells += [""] * (width - len(cells))
            yield line, ["" if c is None else cells[c].strip(padding) for c in places]

    def _rows_from(self, first: int, separator: str) -> Iterator[Row]:
        """Empty rows and totals are held back, since those that end a spreadsheet are no data."""
        held = []
        for row in dropwhile(lambda row: row[0] < first, split_rows(self.lines(), separator, self.label)):
            held.append(row)
            is_total = TOTAL.fullmatch(start := row[1][0].strip()) and self._adds_up(row, first, separator)
            if not is_total and (start or tidy(row[1])):
                yield from held
                held.clear()
        for line, _ in (row for row in held if tidy(row[1])):
            log.warning("%s, line %d: left out, as it holds the totals of the rows above.", self.label, line)

    def _adds_up(self, row: Row, first: int, separator: str) -> bool:
        """Whether a cell is its column's sum or, below the sample, more than the sample's sum."""
        above = [cells for line, cells in sample_rows(self.sample, separator) if first <= line < row[0]]
        sums = (sum(abs(number(cell) or 0) for cell in cells) for cells in zip_longest(*above, fillvalue=""))
        return any(
            least and (math.isclose(value, least) or (value > least and row[0] > SAMPLE_LINES))
            for value, least in zip((number(cell.strip()) or 0 for cell in row[1]), sums, strict=False)
        )

    def _lacks(self, columns: Sequence[Column]) -> InputError:
        separator = choose_separator(self.sample, bool, self.separators)
        if not (rows := [row for row in self._top if row.names and row.separator in (separator, "")]):
            return MissingColumnError(f"{self.label} is empty.")
        line, names, _ = max(rows, key=lambda row: len(row.names))
        missing = [column for column in columns if column.required and column.find(names) is None]
        if not missing:
            return at(self.path, line, "this may be the heading or a row of data. Delete the rows above it.")
        wanted = " or ".join(quoted(column.names[0]) for column in missing)
        flags = " and ".join(dict.fromkeys(option(column.option) for column in missing if column.option))
        advice = "Put that name in the heading" + (f", or name the right one with {flags}." if flags else ".")
        problem = f"there is no column {wanted}, only {', '.join(map(quoted, names[:30]))}. {advice}"
        return MissingColumnError(str(at(self.path, line, problem)))

    def rows(self, fits: Fits, separator: str = "") -> tuple[list[Row], Iterator[Row]]:
        """The titles and the heading, and then whole rows as they are written, from the first that `fits`."""
        if self.has_records:
            names = self._records.names
            return [(0, names)], self._records.rows(names, [True] * len(names))
        separator = separator or choose_separator(self.sample, fits, self.separators)
        top = [(row.line, row.names) for row in self._top if row.separator == separator]
        start = next((line for line, cells in top if fits(cells)), 0)
        return [row for row in top if row[0] < start], self._rows_from(start, separator)

    def by_position(self, fits: Fits, *columns: Column) -> Selection:
        """Tidy rows without comments: of the `columns` if a heading names them, or else whole and unnamed.

        Later rows come whether they fit or not, so that the caller can refuse them.
        """
        if columns and self.heading(*columns, optional=True):
            names, rows = self.select(*columns)
        else:
            names, (titles, rows) = [], self.rows(lambda cells: fits(cells) and not COMMENT.match(cells[0]))
            self.warn_of(titles)
        tidied = ((line, tidy(cells)) for line, cells in rows)
        return Selection(names, (row for row in tidied if row[1] and not COMMENT.match(row[1][0])))

    def warn_of(self, titles: list[Row]) -> None:
        if shown := [quoted(" ".join(cells)) for line, cells in titles if line and cells[0][:1] != "#"]:
            log.warning("%s: read as headings, not as data: %s.", self.label, ", ".join(shown))


@contextmanager
def open_table(path: Path, separators: Sequence[str] = MARKS) -> Iterator[Table]:
    """A file, compressed or not, or `-` for standard input."""
    with open_bytes(path) as stream:
        yield Table(path, stream, separators)


def read_columns(path: Path, *columns: Column) -> Iterator[Row]:
    """Streams the cells of the columns, in the order asked."""
    with open_table(path) as table:
        yield from table.select(*columns).rows


def read_rows(path: Path, fits: Fits, *columns: Column) -> Iterator[Row]:
    """Streams the rows of a table that needs no heading, and whose cells may be set apart by spaces."""
    with open_table(path, (*MARKS, " ")) as table:
        yield from table.by_position(fits, *columns).rows


def whole_ids(rows: Iterator[Row], column: int, label: str) -> Iterator[Row]:
    """Mends a column of ids that was saved as one of numbers: pandas writes 102.0 if any cell is empty."""
    head = list(islice(rows, SAMPLE_LINES))
    ids, rows = [cells[column] for _, cells in head if cells[column]], chain(head, rows)
    numbers = [cell for cell in ids if number(cell) is not None]
    if 2 * len(rounded := list(filter(EXPONENT.match, numbers))) > len(ids):
        raise InputError(f"{label}: ids such as {rounded[0]} were rounded. Export that column as text.")
    if 2 * len(numbers) <= len(ids) or not all(map(POINT_ZERO.match, numbers)):
        return rows
    log.warning("%s: ids such as %s are read as whole numbers.", label, numbers[0])
    return ((n, [*row[:column], POINT_ZERO.sub(r"\1", row[column]), *row[column + 1 :]]) for n, row in rows)


def plain_name(name: str) -> str:
    """`user_id`, `User ID`, `userId` and RecBole's `user_id:token` are one name."""
    return re.sub(r"[\s._-]+|:(token|float)(_seq)?$", "", name.casefold())


def at(path: Path, line: int, problem: str) -> InputError:
    """An error that names its place. The heading of JSON Lines or Parquet is on no line."""
    unit = "row" if suffix_of(path) == ".parquet" else "line"
    return InputError(f"{label_of(path)}{f', {unit} {line}' if line else ''}: {problem}")


def number(cell: str) -> float | None:
    """A decimal number written with a point or a comma, or None."""
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else None


def whole_number(cell: str) -> int | None:
    """A count, which a spreadsheet may have written as 12.0 or 1.2E+01; or None."""
    value = None if "," in cell else number(cell.strip())
    return int(value) if value is not None and 0 <= value < 2**62 and value.is_integer() else None
