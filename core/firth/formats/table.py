"""CSV, TSV and JSON Lines: a column of words, and a column for each dimension or one of lists."""

import itertools
import re
from collections.abc import Iterator, Sequence
from statistics import mode
from typing import IO

import numpy as np

from firth.build.contents import Contents
from firth.errors import InputError, option
from firth.formats.columns import NO_DIMENSIONS, Columns, Kind, choose_columns, word_list
from firth.formats.ingest import RowBatch, RowBatches, Source
from firth.formats.numbers import format_rows, parse_rows
from firth.formats.text import DECIMAL, NUMBER, SAMPLE_ROWS
from firth.io.atomic import OutputKind
from firth.io.delimited import MARKS, SPACES, Row, tidy
from firth.io.tables import Table, plain_name, whole_number
from firth.numerics.arrays import blocks

BETWEEN_VALUES = re.compile(r"[\s,;\"]+")
BRACKETS = '[]{}()" \t\r\n'
LAST_NUMBER = re.compile(r".*\S\s+-?[0-9]+(\.[0-9]+)?")
JOINT = "\0"  # It joins a row's values for the parser, since no cell holds it.
CSV = OutputKind.starting_with("a table of vectors as firth writes it", rb"word,d0[,\r\n]")
PROJECTOR = OutputKind.starting_with(
    "a table of bare vectors", rb"(?:%b\t){100}|(?:%b\t)*%b\r?\n" % (DECIMAL, DECIMAL, DECIMAL)
)


def read(source: Source) -> RowBatches:
    file = Table(source.path, source.stream, (*MARKS, SPACES))
    fractions = any("." in line for line in file.sample[-1:])
    headings, written = file.rows(lambda cells: not is_heading(cells, fractions))
    rows: Iterator[Row] = (row for row in written if any(map(str.strip, row[1])))
    head = list(itertools.islice(rows, SAMPLE_ROWS))
    width = mode([len(tidy(cells)) for _, cells in head] or [0])
    table = list(zip(*(cells[:width] for _, cells in head if len(tidy(cells)) == width), strict=True))
    kinds = [mode(map(_kind, column)) for column in table]
    if set(kinds) <= {"text"}:
        raise InputError(
            f"{source.stream.label} holds no vectors: its first lines have no rows of numbers. "
            "To learn vectors from text, use firth train."
        )
    names = max(
        (cells for _, cells in reversed(headings)), key=lambda cells: sum(map(bool, cells)), default=[]
    )
    if len(names) == width - 1 > 1:  # R leaves out the name above its row names.
        names = ["", *names]
    if is_bare := set(kinds) == {"number"} and (source.settings.words or are_values(table[0])):
        columns = Columns(0, list(range(width)))
    elif source.settings.words:
        raise source.error(f"it has words of its own. Leave out {option('words')}.")
    elif len(names) >= width or source.settings.field:
        columns = choose_columns(source, names[:width], kinds)
    else:
        word = kinds.index("text") if kinds.count("text") == 1 else 0
        columns = Columns(word, [c for c in range(width) if c != word and any(table[c])])
        if _end_in_values(table[word], halves="list" in kinds and len(columns.values) > 1):
            raise source.error(
                "both spaces and commas stand between the values. Keep one separator, and write decimals "
                "with a point. If the words really end in numbers, add a row of headings."
            )
    lists = bool(columns.values) and kinds[columns.values[0]] == "list"
    padded = any(cell != cell.strip() for column in columns.values for cell in table[column])

    def values_of(cells: list[str]) -> list[str]:
        more = tidy(cells[width:])
        if lists and not more and width <= len(cells):
            return BETWEEN_VALUES.split(cells[columns.values[0]].strip(BRACKETS))
        return [cells[c].strip() for c in columns.values if c < len(cells)] + more

    if not (dim := mode(len(values_of(cells)) for _, cells in head)):
        raise InputError(f"{source.stream.label} holds no vectors: it has only one column.")
    listed, listed_counts = word_list(source) if is_bare else ([], None)
    rows, done = itertools.chain(head, rows), 0
    while some := list(itertools.islice(rows, max(1, (1 << 16) // dim))):
        text = [JOINT.join(values_of(cells)).replace(",", ".").encode() for _, cells in some]
        vectors, problems = parse_rows(text, JOINT.encode(), dim)
        block = slice(done, done := done + len(some))
        if is_bare and done > len(listed):
            raise source.error("the word list has fewer words than there are vectors. Give one for each row.")
        words = listed[block] or [word.strip(" ") if padded else word for word in _cells(some, columns.word)]
        counts = None if listed_counts is None else listed_counts[block]
        if columns.counts is not None:
            found = list(map(whole_number, _cells(some, columns.counts)))
            problems = {at: "has no whole count" for at, n in enumerate(found) if n is None} | problems
            counts = np.array([n or 0 for n in found])
        yield RowBatch(words, vectors, [line for line, _ in some], problems, counts)
    if done < len(listed):
        raise source.error("the word list has more words than there are vectors. Give one for each row.")


def _end_in_values(words: Sequence[str], halves: bool) -> bool:
    """As in "cat 0.1, 0.5". `halves` says that decimal commas may have cut them, as in "cat 0,1 0,5"."""
    found = [LAST_NUMBER.fullmatch(word) for word in words]
    return all(found) and (halves or 2 * sum(bool(match and match[1]) for match in found) > len(found))


def is_heading(cells: list[str], fractions: bool) -> bool:
    """A title, or the columns' names. pandas numbers them, which shows where values are `fractions`."""
    numbered = [name for name in cells if _kind(name) != "text"]
    counting = any(numbered == [str(first + n) for n in range(len(numbered))] for first in (0, 1))
    named = any(plain_name(name) in NO_DIMENSIONS for name in (cells[0], cells[-1]))
    return not numbered or (counting and (named or (fractions and len(numbered) > 2)))


def are_values(first_cells: Sequence[str]) -> bool:
    """Does the first column hold a dimension, so that the file has no words?"""
    fractions = [_kind(cell) == "number" and not cell.strip().isdigit() for cell in first_cells]
    return 2 * sum(fractions) > len(fractions)


def _kind(cell: str) -> Kind:
    def numeric(text: str) -> bool:
        return NUMBER.fullmatch(text.replace(",", ".").encode()) is not None

    if numeric(cell := cell.strip()):
        return "number"
    inner = BETWEEN_VALUES.split(cell.strip(BRACKETS), 3)[:3]
    return "list" if len(inner) > 1 and all(map(numeric, inner)) else "text"


def _cells(rows: list[Row], column: int) -> list[str]:
    return [cells[column] if column < len(cells) else "" for _, cells in rows]


def write(file: IO[bytes], contents: Contents) -> None:
    file.write(",".join(["word", *(f"d{n}" for n in range(contents.vectors.shape[1]))]).encode() + b"\n")
    for block in blocks(*contents.vectors.shape):
        rows = zip(contents.words[block], format_rows(contents.vectors[block], b","), strict=True)
        file.write(b"".join(b'"%b",%b\n' % (word.replace('"', '""').encode(), row) for word, row in rows))


def write_projector(file: IO[bytes], contents: Contents) -> None:
    """The vectors alone. TensorBoard's projector takes the words from a second file."""
    for block in blocks(*contents.vectors.shape):
        file.write(b"\n".join(format_rows(contents.vectors[block], b"\t")) + b"\n")
