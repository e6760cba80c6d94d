"""Reads a test set, and tells its kind by its heading or its shape."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from firth.errors import InputError, quoted
from firth.io.delimited import MARKS, SPACES, Row, choose_separator, sample_rows
from firth.io.tables import Column, Table, at, number, open_table

UNKNOWN = (
    "is not a test set that firth knows. It takes four words a line, two words or texts and a rating, or "
    "$word above its misspellings. With more columns, add the headings a, b and score, or a, b, c and d."
)
ONE_WORD = re.compile(r"(\S+?)(\s+[0-9]+)?")  # and its count
YEAR = re.compile(r"20[0-3][0-9]")
WORD = "(word|w|term|text|sentence|item)"
A, B, C = (Column([letter], pattern=f"{WORD}[{letter}{n}]") for n, letter in enumerate("abc", 1))
D = Column(["d"], pattern=f"{WORD}[d4]|target|answer|expected")
SECTION = Column(["category", "section", "relation", "type"], required=False)
RATING = Column(["score"], pattern="sim.*|.*(score|rating|similarity|relatedness|mean.?|average|gold)|label")
WRONG, RIGHT = Column(["wrong"], pattern="missp.*|typos?|incorrect"), Column(["right"], pattern="correct.*")
Kind = Literal["analogies", "word pairs", "text pairs", "misspellings"]


class Questions(NamedTuple):
    kind: Kind
    rows: list[list[str]]  # Four words and a section; a pair and its rating; or a typo and its correction.


def read_test_set(path: Path) -> Questions:
    with open_table(path, (*MARKS, SPACES)) as table:
        top = [text for line in table.sample if (text := line.strip()) and not text.startswith("#")]
        if not (top or table.has_records):
            raise InputError(f"{table.label} is empty.")
        if any(text.startswith("$") for text in top[:10]) and _most(map(ONE_WORD.fullmatch, top)):
            return _under_headwords(table)
        if _most("->" in text for text in top):
            return _with_arrows(table)
        if table.heading(A, B, C, D, optional=True):
            return _analogies(path, table.by_position(bool, A, B, C, D, SECTION).rows, named=True)
        if any(text.lstrip('"').startswith(": ") for text in top[:10]):
            return _analogies(path, table.by_position(lambda row: _is_section(row) or _is_question(row)).rows)
        for read, columns in (_rated, (A, B, RATING)), (_corrections, (WRONG, RIGHT)):
            if table.heading(*columns, optional=True):
                return read(path, table.by_position(bool, *columns).rows)
        for read, fits in (_rated, _is_rated), (_analogies, _is_question), (_corrections, _is_correction):
            separator = choose_separator(top, fits, table.separators)
            if _most(fits(cells) for _, cells in sample_rows(top, separator)):
                return read(path, table.by_position(fits).rows)
        raise InputError(f"{table.label} {UNKNOWN}")


def _most(tests: Iterable[object]) -> bool:
    """Whether at least half hold, so that a short file may have a title."""
    results = list(map(bool, tests))
    return 2 * sum(results) >= max(1, len(results))


def _is_section(cells: list[str]) -> bool:
    return cells[0] == ":" or cells[0].startswith(": ")


def _is_rated(cells: list[str]) -> bool:
    """A year is no rating and no word. Titles end in one, and some sets have a column of them."""
    has_year = number(cells[0]) is None and any(map(YEAR.fullmatch, cells[1:3]))
    return len(cells) > 2 and number(cells[2]) is not None and not has_year


def _is_question(cells: list[str]) -> bool:
    return len(cells) == 4 and number(cells[3]) is None


def _is_correction(cells: list[str]) -> bool:
    return len(cells) == 2 and number(cells[1]) is None and all(len(cell.split()) <= 2 for cell in cells)


def _analogies(path: Path, rows: Iterable[Row], named: bool = False) -> Questions:
    found, section = [], ""
    for line, cells in rows:
        if _is_section(cells):
            section = " ".join(cells)[1:].strip()
            continue
        if named and len(cells) == 5:
            section = cells.pop()
        if (count := sum(map(bool, cells))) != 4 or len(cells) != 4:
            raise at(path, line, f"an analogy has 4 words, not {count}. Fix or drop the line.")
        found.append([*cells, section])
    return Questions("analogies", found)


def _rated(path: Path, rows: Iterable[Row]) -> Questions:
    found, width = [], 0
    for line, cells in rows:
        width = width or len(cells)
        # A number after the last column is the rest of a rating with a decimal comma, or of a shifted row.
        if len(cells) < 3 or not all(cells[:2]) or (width == 3 < len(cells) and number(cells[3]) is not None):
            raise at(path, line, "this is not two words or texts and a rating. Fix or drop the line.")
        if number(cells[2]) is None:
            raise at(path, line, f"the rating {quoted(cells[2])} is not a number. Fix or drop the line.")
        found.append(cells[:3])
    are_words = _most(len(f"{a} {b}".split()) <= 4 for a, b, _ in found)
    return Questions("word pairs" if are_words else "text pairs", found)


def _corrections(path: Path, rows: Iterable[Row]) -> Questions:
    for line, cells in (rows := list(rows)):
        if len(cells) != 2 or not all(cells):
            raise at(path, line, "this is not a misspelling and its correction. Fix or drop the line.")
    return Questions("misspellings", [cells for _, cells in rows])


def _with_arrows(table: Table) -> Questions:
    """Wikipedia's layout, which may have titles above it. Of several corrections, the first counts."""
    rows: list[Row] = []
    for line, text in enumerate(table.lines(), 1):
        wrong, arrow, right = map(str.strip, text.partition("->"))
        if not wrong.startswith("#") and (arrow or (rows and wrong)):
            rows.append((line, [wrong, re.split("[,;\t]", right)[0].strip()]))
    return _corrections(table.path, rows)


def _under_headwords(table: Table) -> Questions:
    """Roger Mitton's layout, in which a count may follow a misspelling."""
    pairs, intended = [], None
    for text in filter(None, map(str.strip, table.lines())):
        text = match[1] if (match := ONE_WORD.fullmatch(text)) else text
        if text.startswith("$"):
            intended = text[1:]
        elif intended and not text.startswith("#"):
            pairs.append([text, intended])
    return Questions("misspellings", pairs)
