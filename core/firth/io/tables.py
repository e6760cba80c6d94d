"""Users' tables, as people and spreadsheets save them."""

import csv
import itertools
import json
import logging
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import orjson

from firth.errors import InputError, quoted
from firth.io.streams import LONGEST_LINE, label_of, read_lines, suffix_of

log = logging.getLogger(__name__)
SPACES = " "  # as a separator: any run of spaces and tabs
SEPARATORS = ("\t", ";", "|", ",", SPACES)  # the less likely to be part of a cell, the earlier
SAMPLE_LINES = 200
MOST_TITLE_ROWS = 10
PADDING = " \t\r\n"  # other white space can be part of a word
NUMBER = re.compile(r"[-+]?([0-9]+[.,]?[0-9]*|[.,][0-9]+)([eE][-+]?[0-9]+)?")
JSON_START = re.compile(r"\s*(\[\s*)?\{")
# This reads JSON with its numbers as they are written, however long.
decode_as_written = json.JSONDecoder(parse_int=str, parse_float=str).decode


class Row(NamedTuple):
    line: int
    cells: list[str]


def at(path: Path, line: int, problem: str) -> InputError:
    """An error that names its place."""
    return InputError(f"{label_of(path)}, line {line}: {problem}")


def warn_of_headings(path: Path, headings: Iterable[str]) -> None:
    log.warning("%s: read as headings, not as data: %s.", label_of(path), ", ".join(map(quoted, headings)))


def are_numbers(cells: Sequence[str]) -> bool:
    """Whether most of the cells are."""
    return 2 * sum(number(cell.strip()) is not None for cell in cells) > len(cells)


def is_numbering(cells: Sequence[str]) -> bool:
    """Whether a column only counts the rows."""
    return any(
        [cell.strip() for cell in cells] == [str(n + first) for n in range(len(cells))] for first in (0, 1)
    )


def read_rows(
    path: Path, fits: Callable[[list[str]], bool] = lambda cells: len(cells) > 1, header: Sequence[str] = ()
) -> Iterator[Row]:
    """The rows of a table whose columns go by position, from the first row that `fits`.

    `fits` knows a row of data by its cells. It decides the separator, and tells titles and headings
    from the table. Later rows come whether they fit or not, so that the caller can refuse them.
    The format's own `header` is skipped without a warning.
    """
    lines, label = read_lines(path), label_of(path)
    sample = list(itertools.islice(lines, SAMPLE_LINES))
    separator = choose_separator(sample, fits)
    rows = tidy(split_rows(itertools.chain(sample, lines), separator, label))
    head = list(itertools.islice(rows, SAMPLE_LINES))
    start = next((place for place, row in enumerate(head) if fits(row.cells)), 0)
    if titles := [
        row for row in head[:start] if not row.cells[0].startswith("#") and row.cells != list(header)
    ]:
        if len(titles) > MOST_TITLE_ROWS:
            start = 0
        else:
            warn_of_headings(path, (separator.join(row.cells) for row in titles))
    yield from itertools.chain(head[start:], rows)


def read_columns(
    path: Path, names: Sequence[str], optional: Sequence[str] = (), lines: Iterator[str] | None = None
) -> Iterator[Row]:
    """The named columns of a table with a header, or the named fields of JSON Lines, in the order asked.

    Letter case does not matter. An `optional` column that the file lacks gives empty cells.
    A caller that has begun to read the file passes all its `lines`, since a pipe cannot be read twice.
    """
    lines = lines or read_lines(path)
    sample = list(itertools.islice(lines, SAMPLE_LINES))
    lines = itertools.chain(sample, lines)
    if JSON_START.match("".join(sample)) or suffix_of(path) in (".json", ".jsonl", ".ndjson"):
        yield from _json_rows(path, lines, names, optional)
        return

    def is_header(cells: list[str]) -> bool:
        found = [_place(cells, name) is not None for name in names or optional]
        return all(found) if names else any(found)

    headers = [
        (header, separator)
        for separator in SEPARATORS[:-1]
        for header in sample_rows(sample, separator)[: MOST_TITLE_ROWS + 1]
        if is_header(header.cells)
    ]
    if not headers:
        rows = sample_rows(sample, choose_separator(sample, lambda cells: True))[: MOST_TITLE_ROWS + 1]
        raise _no_column(path, names or optional, max(rows, key=lambda row: len(row.cells), default=None))
    header, separator = min(headers, key=lambda found: (-len(found[0].cells), found[0].line))
    places, width = [_place(header.cells, name) for name in (*names, *optional)], len(header.cells)
    for name in (*names, *optional):
        if (
            [plain_name(cell) for cell in header.cells].count(plain_name(name))
            > 1
            != header.cells.count(name)
        ):
            raise at(path, header.line, f"several columns are called {quoted(name)}. Rename all but one.")
    for line, cells in tidy(split_rows(lines, separator, label_of(path))):
        if line <= header.line:
            continue
        if len(cells) > width:
            advice = f"Put quotes around any cell that holds {quoted(separator)}."
            raise at(path, line, f"the row has {len(cells)} cells, but the header has {width}. {advice}")
        cells += [""] * (width - len(cells))
        yield Row(line, ["" if place is None else cells[place] for place in places])


def has_header(sample: Sequence[str], *columns: Sequence[str]) -> bool:
    """Whether one of the first rows gives each of the columns one of its possible names."""
    return any(
        all(any(_place(cells, name) is not None for name in names) for names in columns)
        for separator in SEPARATORS
        for _, cells in sample_rows(sample, separator)[: MOST_TITLE_ROWS + 1]
    )


def number(cell: str) -> float | None:
    """A decimal number written with a point or a comma, or None."""
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else None


def choose_separator(sample: Sequence[str], fits: Callable[[list[str]], bool]) -> str:
    """The separator under which the most rows fit and agree in width."""

    def agreeing(separator: str) -> float:
        widths = Counter(len(row.cells) for row in sample_rows(sample, separator) if fits(row.cells))
        most = max((count for width, count in widths.items() if width > 1), default=0)
        return most / 2 if separator == SPACES else most  # cells often hold spaces

    return max(SEPARATORS, key=agreeing)


def split_rows(lines: Iterable[str], separator: str, label: str) -> Iterator[Row]:
    """Every row's cells, as they are written."""
    csv.field_size_limit(LONGEST_LINE)
    numbered = enumerate(lines, 1)
    again: deque[tuple[int, str]] = deque()
    taken: list[tuple[int, str]] = []
    width = 0  # of the last row that had columns

    def following() -> Iterator[str]:
        while entry := again.popleft() if again else next(numbered, None):
            taken.append(entry)
            yield entry[1]

    for text in following():
        line, cells = taken.pop()[0], text.rstrip("\r\n").split(separator)
        if separator == SPACES:
            cells = re.split("[ \t]+", text.strip(PADDING))
        elif '"' in text:
            tabs = separator == "\t"
            # Most programs write tab-separated text unquoted, and there a quote is a character like another.
            source = itertools.chain([text], following())
            try:
                parsed = next(csv.reader(source, delimiter=separator, strict=True, skipinitialspace=True))
                if not (tabs and _swallows_rows(parsed, [later for _, later in taken], width)):
                    cells = parsed
                    taken.clear()
            except csv.Error:
                if not tabs:
                    raise InputError(
                        f"{label}, line {line}: a cell's quotes do not pair up. "
                        'Put quotes around the whole cell, and write a quote inside it as "".'
                    ) from None
            again.extendleft(reversed(taken))
            taken.clear()
        if len(cells) > 1:
            width = len(cells)
        yield Row(line, cells)


def _swallows_rows(cells: list[str], later: list[str], width: int) -> bool:
    """Whether two stray quotes in a tab-separated table made one row of `cells` out of several."""
    if not (later and any("\t" in cell for cell in cells)):
        return False
    rows = [text.count("\t") + 1 == width and text[0] != "\t" for text in later if not text.isspace()]
    return len(cells) != width or 2 * sum(rows) > len(rows)


def tidy(rows: Iterable[Row]) -> Iterator[Row]:
    """Without padding, empty cells at the end, or empty rows."""
    for line, written in rows:
        cells = [cell.strip(PADDING) for cell in written]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            yield Row(line, cells)


def sample_rows(sample: Sequence[str], separator: str) -> list[Row]:
    rows: list[Row] = []
    try:
        rows.extend(tidy(split_rows(sample, separator, "")))
    except InputError:
        return rows  # the wrong separator, or a quoted cell that runs past the sample
    return rows


def plain_name(name: str) -> str:
    """What headings are compared by."""
    return re.sub(r"[\s_-]+", " ", name).strip().casefold()


def _place(header: Sequence[str], name: str) -> int | None:
    if name in header:
        return header.index(name)
    return next((place for place, cell in enumerate(header) if plain_name(cell) == plain_name(name)), None)


def _no_column(path: Path, names: Sequence[str], header: Row | None) -> InputError:
    if header is None:
        return InputError(f"{label_of(path)} is empty.")
    missing = " or ".join(quoted(name) for name in names if _place(header.cells, name) is None)
    found = ", ".join(map(quoted, header.cells[:20]))
    return at(path, header.line, f"there is no column {missing}, only {found}. Name one of those.")


def _json_rows(
    path: Path, lines: Iterable[str], names: Sequence[str], optional: Sequence[str]
) -> Iterator[Row]:
    keys: list[str] = []
    places: list[tuple[str, int | None]] = [(name, None) for name in (*names, *optional)]
    for line, text in enumerate(lines, 1):
        if text.isspace():
            continue
        if text.lstrip().startswith("["):
            raise at(path, line, "this is a JSON array. Write one object a line, as jq -c '.[]' does.")
        try:
            record = orjson.loads(text)
        except orjson.JSONDecodeError as error:
            raise at(path, line, f"this is not JSON ({error.msg}). Write one object a line.") from None
        if not isinstance(record, dict):
            raise at(path, line, "this is not a JSON object. Write one object a line.")
        if (own := list(record)) != keys:  # Records mostly have the same keys as the one before.
            keys, places = own, [(name, _place(own, name)) for name in (*names, *optional)]
        cells = []
        for name, place in places:
            if place is None and name in names:
                raise _no_column(path, names, Row(line, keys))
            value = None if place is None else record[keys[place]]
            if isinstance(value, dict | list):
                raise at(path, line, f"{quoted(name)} holds a list or an object. Name a field of text.")
            if isinstance(value, float) and place is not None:  # orjson also rounds long integers to floats
                value = decode_as_written(text)[keys[place]]
            cells.append(
                "" if value is None else value if type(value) is str else orjson.dumps(value).decode()
            )
        yield Row(line, cells)
