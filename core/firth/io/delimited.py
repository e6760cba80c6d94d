"""Splits lines of CSV and its relatives into cells."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice, tee

from firth.errors import InputError
from firth.io.streams import LONGEST_LINE

Row = tuple[int, list[str]]  # the line on which it starts, and its cells
Fits = Callable[[list[str]], bool]  # knows a row of data by its cells
MARKS = ("\t", ";", "|", ",")  # The less likely one is to be part of a cell, the earlier it stands.
SPACES = " "  # As a separator, this is any run of spaces and tabs.
PADDING = " \t\r\n"  # Other white space can be part of a word.
IN_QUOTES = re.compile(r'^"(.+)"$')  # as R writes names between spaces
FRAME = re.compile(r"sep=.|```[a-z]*")  # Excel's hint, or the fence around a table copied from Markdown
UNPAIRED = 'a cell\'s quotes do not pair up. Put quotes around the whole cell, and write one inside it as "".'
AMBIGUOUS = "this may be one row with a quoted cell, or several with stray quotes. Save it with commas."


def split_rows(written: Iterable[str], separator: str, label: str) -> Iterator[Row]:
    """The cells of every row, as they are written. An empty line is no row."""
    csv.field_size_limit(LONGEST_LINE)
    dialect = csv.reader((), delimiter=separator[0], strict=True, skipinitialspace=True).dialect
    (lines,), line, width = tee(written, 1), 0, 0
    has_strays = is_fenced = False
    for text in lines:
        start = line = line + 1
        if not (bare := text.rstrip("\r\n")):
            continue
        if (line == 1 or is_fenced) and FRAME.fullmatch(bare):
            is_fenced = bare[0] == "`"
            continue
        cells = bare.split(separator)
        if separator == SPACES:
            cells = [IN_QUOTES.sub(r"\1", cell) for cell in re.split("[ \t]+", text.strip(PADDING))]
        elif '"' in text and separator in MARKS:
            reader = csv.reader(chain([text], tee(lines)[1]), dialect)  # It reads ahead in a copy.
            try:
                parsed = next(reader)
            except csv.Error:
                if separator != "\t":
                    raise InputError(f"{label}, line {line}: {UNPAIRED}") from None
                parsed = cells  # Most programs write tabs without quoting, and then a quote is no mark.
            has_strays = has_strays or parsed == cells
            if parsed is not cells and (more := reader.line_num - 1):
                if separator == "\t" and _could_be_rows([text, *islice(tee(lines)[1], more)], width):
                    if len(parsed) == width and not has_strays:
                        raise InputError(f"{label}, lines {line} to {line + more}: {AMBIGUOUS}")
                    parsed = cells
                else:
                    line += len(list(islice(lines, more)))
            cells = parsed
        width = len(cells) if len(cells) > 1 else width
        yield start, cells


def _could_be_rows(lines: list[str], width: int) -> bool:
    """Whether most of the lines have as many cells as the row above them, if quotes count for nothing."""
    full = [text.count("\t") + 1 == (width or lines[0].count("\t") + 1) > 1 for text in lines if text.strip()]
    return full[0] and full[-1] and 2 * sum(full) > len(full)


def tidy(cells: list[str]) -> list[str]:
    """The cells without their padding, and without the empty ones that spreadsheets add at the end."""
    cells = [cell.strip(PADDING) for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def sample_rows(sample: Sequence[str], separator: str) -> list[Row]:
    """The tidy rows that hold anything, up to any error, which a wrong separator may cause."""
    rows: list[Row] = []
    with suppress(InputError):
        rows.extend((line, cells) for line, row in split_rows(sample, separator, "") if (cells := tidy(row)))
    return rows


def choose_separator(sample: Sequence[str], fits: Fits, separators: Sequence[str]) -> str:
    """The separator under which the most rows fit and agree in width. Spaces count half: cells hold them."""

    def agreeing(separator: str) -> tuple[float, bool]:
        widths = Counter(len(row) for _, row in sample_rows(sample, separator) if len(row) > 1 and fits(row))
        ends_rows = separator in MARKS and all(x.rstrip().endswith(separator) for x in sample if x.strip())
        return max(widths.values(), default=0) / (2 if separator == SPACES else 1), ends_rows

    return max(separators, key=agreeing)
