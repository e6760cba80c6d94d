"""CSV and TSV: a column of words, and a column for each dimension or one of lists like [0.1, 0.2]."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import IO

import numpy as np

from firth.build.contents import Contents
from firth.errors import InputError
from firth.formats.columns import WORD_NAMES, Columns, Kind, choose_columns
from firth.formats.ingest import RowBatch, RowBatches, Source
from firth.formats.numbers import format_rows, parse_rows
from firth.formats.text import DECIMAL, NUMBER, SAMPLE_ROWS
from firth.formats.word_list import word_list
from firth.io.atomic import OutputKind
from firth.io.streams import lines_of
from firth.io.tables import MOST_TITLE_ROWS, SPACES, Row, choose_separator, split_rows
from firth.numerics.arrays import blocks

BETWEEN_VALUES = re.compile(r"[\s,;]+")
IN_QUOTES = re.compile(r'^"(.+)"$')
LAST_NUMBER = re.compile(r".*\S\s+-?[0-9]+(\.[0-9]+)?")
JOINT = "\0"  # no line holds it
CSV = OutputKind.starting_with("a table of vectors as firth writes it", rb"word,d0[,\r\n]")
PROJECTOR = OutputKind.starting_with(
    "a table of bare vectors", rb"(?:%b\t){100}|(?:%b\t)*%b\r?\n" % (DECIMAL, DECIMAL, DECIMAL)
)


def read(source: Source) -> RowBatches:
    lines = lines_of(source.stream)
    sample = list(itertools.islice(lines, SAMPLE_ROWS))
    separator = choose_separator(sample, lambda cells: any(_kind(cell) != "text" for cell in cells))
    written = split_rows(itertools.chain(sample, lines), separator, source.stream.label)
    if separator == SPACES:  # R quotes its names
        written = (Row(line, [IN_QUOTES.sub(r"\1", cell) for cell in cells]) for line, cells in written)
    rows: Iterator[Row] = (row for row in written if any(map(str.strip, row.cells)))
    head = list(itertools.islice(rows, SAMPLE_ROWS))
    start = next((place for place, row in enumerate(head) if not is_heading(row.cells, head[-1].cells)), None)
    if start is None or start > MOST_TITLE_ROWS:
        raise _no_numbers(source)
    headings, head = head[:start], head[start:]
    width = Counter(_width(row.cells) for row in head).most_common(1)[0][0]
    table = list(zip(*(row.cells[:width] for row in head if _width(row.cells) == width), strict=True))
    kinds = [Counter(map(_kind, column)).most_common(1)[0][0] for column in table]
    if set(kinds) == {"text"}:
        raise _no_numbers(source)
    names = headings[-1].cells[: _width(headings[-1].cells)] if headings else []
    if len(names) == width - 1 > 1:  # R leaves out the name above its row names
        names = ["", *names]
    listed, listed_counts = None, None
    if set(kinds) == {"number"} and (source.settings.words or are_values(table[0])):
        all_words, listed_counts = word_list(source)
        listed, columns = iter(all_words), Columns(0, list(range(width)), None)
    elif len(names) == width:
        columns = choose_columns(source, names, kinds)
    else:
        word = kinds.index("text") if kinds.count("text") == 1 else 0
        columns = Columns(word, [c for c in range(width) if c != word and any(table[c])], None)
        if _end_in_values(table[word], halves="list" in kinds and len(columns.values) > 1):
            raise source.error(
                "both spaces and commas stand between the values. Keep one separator, and write decimals "
                "with a point. If the words really end in numbers, add a row of headings."
            )
    lists = bool(columns.values) and kinds[columns.values[0]] == "list"
    padded = any(cell != cell.strip() for column in columns.values for cell in table[column])

    def values_of(cells: list[str]) -> list[str]:
        if lists and _width(cells) <= width <= len(cells):
            return BETWEEN_VALUES.split(cells[columns.values[0]].strip("[]{}() \t\r\n"))
        return [cells[c].strip() for c in columns.values if c < len(cells)] + cells[width : _width(cells)]

    if not (dim := Counter(len(values_of(row.cells)) for row in head).most_common(1)[0][0]):
        raise InputError(f"{source.stream.label} holds no vectors: it has only one column.")
    rows = itertools.chain(head, rows)
    while some := list(itertools.islice(rows, max(1, (1 << 16) // dim))):
        text = [JOINT.join(values_of(row.cells)).replace(",", ".").encode() for row in some]
        vectors, problems = parse_rows(text, JOINT.encode(), dim)
        if listed:
            if len(words := list(itertools.islice(listed, len(some)))) < len(some):
                raise source.error(
                    "the word list has fewer words than there are vectors. Give one for each row."
                )
        else:
            words = [word.strip(" ") if padded else word for word in _cells(some, columns.word)]
        counts = None
        if listed_counts is not None:
            counts, listed_counts = np.split(listed_counts, [len(some)])
        elif columns.count is not None:
            cells = [re.fullmatch(r" *([0-9]{1,18})(\.0*)? *", cell) for cell in _cells(some, columns.count)]
            problems = {at: "has no whole count" for at, cell in enumerate(cells) if not cell} | problems
            counts = np.array([int(cell[1]) if cell else 0 for cell in cells])
        yield RowBatch(words, vectors, [row.line for row in some], problems, counts)
    if listed and next(listed, None):
        raise source.error("the word list has more words than there are vectors. Give one for each row.")


def _end_in_values(words: Sequence[str], halves: bool) -> bool:
    """As in "cat 0.1, 0.5". `halves` says that decimal commas may have cut them, as in "cat 0,1 0,5"."""
    found = [LAST_NUMBER.fullmatch(word) for word in words]
    return all(found) and (halves or 2 * sum(bool(match and match[1]) for match in found) > len(found))


def _no_numbers(source: Source) -> InputError:
    return InputError(
        f"{source.stream.label} holds no vectors: its first lines have no rows of numbers. "
        "To learn vectors from text, use firth train."
    )


def is_heading(cells: list[str], data: list[str]) -> bool:
    """A title, or the columns' names. pandas numbers them; `data` is a later row to compare with."""
    names = [cell.strip() for cell in cells[: _width(cells)]]
    if all(_kind(name) == "text" or (name.isdigit() and 2 * len(names) <= _width(data)) for name in names):
        return True
    numbered = [name for name in names if _kind(name) != "text"]
    counting = any(numbered == [str(first + n) for n in range(len(numbered))] for first in (0, 1))
    whole = all(cell.strip().lstrip("-").isdigit() for cell in data[1 : _width(data)])
    sure = any(name.casefold() in WORD_NAMES for name in (names[0], names[-1])) or (
        len(numbered) > 2 and not whole
    )
    return bool(numbered) and counting and sure


def are_values(first_cells: Sequence[str]) -> bool:
    """Does the first column hold a dimension, so that the file has no words?"""
    fractions = [_kind(cell) == "number" and not cell.strip().isdigit() for cell in first_cells]
    return 2 * sum(fractions) > len(fractions)


def _kind(cell: str) -> Kind:
    def numeric(text: str) -> bool:
        return NUMBER.fullmatch(text.replace(",", ".").encode()) is not None

    if numeric(cell := cell.strip()):
        return "number"
    inner = BETWEEN_VALUES.split(cell.strip("[]{}() \t\r\n"), 3)[:3]
    return "list" if len(inner) > 1 and all(map(numeric, inner)) else "text"


def _width(cells: list[str]) -> int:
    """Spreadsheets pad rows with empty cells."""
    return next((place for place in range(len(cells), 0, -1) if cells[place - 1].strip()), 0)


def _cells(rows: list[Row], column: int) -> list[str]:
    return [row.cells[column] if column < len(row.cells) else "" for row in rows]


def write(file: IO[bytes], contents: Contents) -> None:
    file.write(",".join(["word", *(f"d{n}" for n in range(contents.vectors.shape[1]))]).encode() + b"\n")
    for block in blocks(*contents.vectors.shape):
        rows = zip(contents.words[block], format_rows(contents.vectors[block], b","), strict=True)
        file.write(b"".join(b'"%b",%b\n' % (word.replace('"', '""').encode(), row) for word, row in rows))


def write_projector(file: IO[bytes], contents: Contents) -> None:
    """The vectors alone. TensorBoard's projector takes the words from a second file."""
    for block in blocks(*contents.vectors.shape):
        file.write(b"\n".join(format_rows(contents.vectors[block], b"\t")) + b"\n")
