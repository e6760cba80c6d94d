"""Users' word lists: a word on each line, or a column of a table."""

import re
from pathlib import Path
from typing import NamedTuple

from firth.io.streams import label_of, read_lines, suffix_of
from firth.io.tables import (
    MOST_TITLE_ROWS,
    PADDING,
    SAMPLE_LINES,
    SEPARATORS,
    are_numbers,
    is_numbering,
    number,
    plain_name,
    sample_rows,
    split_rows,
    warn_of_headings,
)

QUOTED_CELL = re.compile(r'"(?:[^"]|"")+"')
TITLE = re.compile(r' |^sep=|^""$', re.I)  # above a single column
# The headings of a column of words. The likelier to hold them, the earlier.
WORD_NAMES = ("word", "words", "token", "tokens", "term", "key", "vocab", "item", "name", "id", "label")
ID_NAMES = ("sku", "item id", "product id")  # These are no row numbers, even where they run 1, 2, 3.
LIST_NAMES = (*WORD_NAMES[:-3], "phrase", *ID_NAMES, "id", "name", "label")
COUNT_NAMES = ("count", "counts")


class WordTable(NamedTuple):
    words: list[str]  # as written, with any padding
    counts: list[str] | None


def read_words(path: Path) -> list[str]:
    """A word list: a word on each line, or a table with a column of words."""
    lines = [line for line in read_lines(path) if line.strip(PADDING)]
    table = word_table(lines, label_of(path))
    words = [word for cell in (table.words if table else lines) if (word := cell.strip(PADDING))]
    is_column = suffix_of(path) in (".csv", ".tsv") and len(table.words if table else lines) == len(lines)
    if not table and (is_column or all(map(QUOTED_CELL.fullmatch, words))):
        words = [word[1:-1].replace('""', '"') if QUOTED_CELL.fullmatch(word) else word for word in words]
    if is_column and (start := _heading_cells(words)):
        warn_of_headings(path, words[:start])
        return words[start:]
    return words


def _heading_cells(column: list[str]) -> int:
    """How many cells of a single column are its heading and any titles above that."""
    for place, cell in enumerate(column[: MOST_TITLE_ROWS + 1]):
        if _names_words([cell]):
            return place + 1
        if not TITLE.search(cell):
            break
    return 0


def word_table(lines: list[str], label: str, headed: bool = False) -> WordTable | None:
    """The columns of a word list that has several. With `headed`, tabs alone promise a heading."""
    sample = lines[:SAMPLE_LINES]
    if not (possible := [s for s in SEPARATORS[:-1] if _has_columns(sample, s)]):
        return None
    separator = next((s for s in possible if _has_heading(sample, s)), possible[0])
    rows = [row.cells for row in split_rows(lines, separator, label) if "".join(row.cells).strip(PADDING)]
    width = max(map(len, rows[:SAMPLE_LINES]), default=1)
    columns = [[cells[c] if c < len(cells) else "" for cells in rows] for c in range(width)]
    numeric = [c for c in range(width) if are_numbers(columns[c][1:SAMPLE_LINES])]

    start = _heading_rows(rows[:MOST_TITLE_ROWS], numeric) or int(
        headed and separator == "\t" and not numeric
    )
    names = [plain_name(column[start - 1]) if start else "" for column in columns]
    columns = [column[start:] for column in columns]
    named = [names.index(name) for name in LIST_NAMES if name in names]
    named = [c for c in named if names[c] in ID_NAMES or not is_numbering(columns[c])] or named[:1]
    texts = [c for c in range(width) if c not in numeric and any(columns[c])]
    numbered = (start and not names[0]) or is_numbering(columns[0])
    words = columns[named[0] if named else texts[0] if texts and numbered else 0]
    counts = next((columns[c] for c in numeric if names[c] in COUNT_NAMES), None)
    return WordTable(words, counts)


def _has_columns(sample: list[str], separator: str) -> bool:
    """Words can hold commas and bars ("1,000", "Smith, John", "duck|NOUN"), so those need evidence."""
    if separator == "\t":
        return any("\t" in line.strip(PADDING) for line in sample)
    if _has_heading(sample, separator):
        return True
    rows = sample_rows(sample, separator)
    lines = [text for line in sample if (text := line.strip(PADDING))]
    divided = re.compile(rf"{separator}(\S|$| +[0-9.]+$)")
    return separator != "|" and len(rows) > 1 and all(divided.search(x) and number(x) is None for x in lines)


def _has_heading(sample: list[str], separator: str) -> bool:
    rows = sample_rows(sample, separator)[:MOST_TITLE_ROWS]
    # In a row that tabs divide, a word such as "name,first" only looks like a heading.
    return any(len(cells) > 1 and _names_words(cells) and "\t" not in "".join(cells) for _, cells in rows)


def _names_words(cells: list[str]) -> bool:
    return any(plain_name(cell) in LIST_NAMES for cell in cells)


def _heading_rows(rows: list[list[str]], numeric: list[int]) -> int:
    """How many rows are titles, which fill one cell, or the heading, which has names above numbers."""
    for place, cells in enumerate(rows):
        above = [cell.strip() for c, cell in enumerate(cells) if c in numeric and cell.strip()]
        if any(number(cell) is None for cell in above):
            return place + 1
        if sum(bool(cell.strip()) for cell in cells) > 1 or not cells[0].strip():
            return place + 1 if _names_words(cells) and len(above) != 1 else 0
    return 0
