"""Reads a test set, and tells its kind by its shape."""

import re
from bisect import bisect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from firth.errors import InputError, quoted
from firth.evaluation.columns import NO_RATING, Table
from firth.io.streams import label_of, read_lines
from firth.io.tables import (
    PADDING,
    SAMPLE_LINES,
    SPACES,
    Row,
    at,
    choose_separator,
    number,
    sample_rows,
    split_rows,
    tidy,
)

SHAPES = "four words a line, two words or texts and a rating, or $word followed by its misspellings"
ONE_WORD = re.compile(r"(\S+?)(\s+[0-9]+)?")  # and its count
MISSPELT = re.compile(r"missp.*|typos?|wrong|error|incorrect")


@dataclass
class Analogies:
    sections: list[str]  # one for each question
    questions: list[list[str]]


@dataclass
class RatedPairs:
    pairs: list[tuple[str, str]]
    ratings: list[float]
    texts: bool


@dataclass
class Misspellings:
    pairs: list[tuple[str, str]]  # as written, as intended


def read_test_set(path: Path) -> Analogies | RatedPairs | Misspellings:
    lines = list(read_lines(path))
    filled = [text for line in lines if (text := line.strip(PADDING)) and not text.startswith("#")]
    if not filled:
        raise InputError(f"{label_of(path)} is empty.")

    def most(test: Callable[[str], object]) -> bool:
        return 2 * sum(bool(test(text)) for text in filled) > len(filled)

    if any(text.startswith("$") for text in filled[:10]) and most(ONE_WORD.fullmatch):
        return _under_headwords(filled)
    if most(lambda text: "->" in text):
        return _with_arrows(path, lines)
    sectioned = any(text.lstrip('"').startswith(": ") for text in filled[:10])
    sample = [text for text in filled if not _is_section([text.lstrip('"')])][:SAMPLE_LINES]
    readings = []
    for fits in [_is_question] if sectioned else [_is_rated, _is_question, _is_correction]:
        # Commas and semicolons are tried as separators on any text, so only a majority counts.
        rows = sample_rows(sample, separator := choose_separator(sample, fits))
        if sectioned or 2 * sum(fits(row.cells) for row in rows) >= max(1, len(rows)):
            readings.append((separator, fits))
    if not readings:
        raise _unknown(path)
    # Prose has no tabs, so they are surer signs of columns than spaces or commas.
    separator, fits = min(readings, key=lambda reading: reading[0] != "\t")
    return _read_table(path, lines, separator, fits, sectioned)


def _unknown(path: Path) -> InputError:
    return InputError(f"{label_of(path)} is not a test set that firth knows. It takes {SHAPES}.")


def _read_table(
    path: Path, lines: list[str], separator: str, fits: Callable[[list[str]], bool], sectioned: bool
) -> Analogies | RatedPairs | Misspellings:
    rows = [
        row
        for row in tidy(split_rows(lines, separator, label_of(path)))
        if not row.cells[0].startswith("#") or (row.cells[0] != "#" and fits is _is_rated and fits(row.cells))
    ]
    table = Table(path, [row for row in rows if not _is_section(row.cells)], separator == SPACES)
    if any(map(MISSPELT.fullmatch, table.names)) and not sectioned:
        return _corrections(table)
    if sectioned or fits is _is_question:
        return _analogies(table, [row for row in rows if _is_section(row.cells)])
    words = table.word_columns(4)
    if len(words) == 4 and (table.rating(words) is None or all(map(table.is_varied, words[2:]))):
        return _analogies(table, [])
    if fits is _is_correction or (table.rating(table.word_columns(2)) is None and len(words) > 1):
        return _corrections(table)
    return _rated(table)


def _is_section(cells: list[str]) -> bool:
    return cells[0] == ":" or cells[0].startswith(": ")


def _is_rated(cells: list[str]) -> bool:
    unusable = len(cells) == 3 and NO_RATING.fullmatch(cells[2]) is not None
    return unusable or (len(cells) > 2 and any(number(cell) is not None for cell in cells))


def _is_question(cells: list[str]) -> bool:
    return len(cells) >= 4


def _is_correction(cells: list[str]) -> bool:
    return len(cells) in (2, 3) and number(cells[1]) is None and all(len(c.split()) <= 2 for c in cells[:2])


def _analogies(table: Table, headings: list[Row]) -> Analogies:
    columns = [0, 1, 2, 3] if table.width <= 4 else table.word_columns(4)
    if len(columns) > 4:
        columns = table.named(re.compile(r".*\d|[a-d]\W?|target|answer|expected"), columns)
    if len(columns) != 4:
        raise at(
            table.path,
            table.rows[0].line,
            f"it is not clear which 4 of the {table.width} columns hold an analogy's words. "
            "Add a heading that calls them a, b, c and d.",
        )
    category = table.named(re.compile("category|section|relation|type"), range(table.width))
    found, starts = Analogies([], []), [row.line for row in headings]
    for line, cells in table.rows:
        words = [cells[column] for column in columns if column < len(cells)]
        if len(words) < 4 or not all(words) or (table.spaced and len(cells) > max(4, table.width)):
            count = sum(map(bool, cells))
            raise at(table.path, line, f"an analogy has 4 words, not {count}. Fix or drop the line.")
        above = headings[bisect(starts, line) - 1].cells if starts and line > starts[0] else [":"]
        found.sections.append("".join(cells[category[0] :][:1]) if category else " ".join(above)[1:].strip())
        found.questions.append(words)
    return found


def _rated(table: Table) -> RatedPairs:
    columns = table.word_columns(2)[:2]
    first, second = columns if len(columns) == 2 else (0, 1)  # items' ids are numbers too
    if (rating := table.rating([first, second])) is None:
        raise at(table.path, table.rows[0].line, "no column of ratings follows the two words. Put it third.")
    found = RatedPairs([], [], False)
    for line, cells in table.rows:
        # A number after the last column is the rest of a rating with a decimal comma, or of a shifted row.
        spilt = table.width == 3 and len(cells) > 3 and number(cells[3]) is not None
        if len(cells) <= max(second, rating) or not (cells[first] and cells[second]) or spilt:
            raise at(table.path, line, "this is not two words or texts and a rating. Fix or drop the line.")
        if (value := number(cells[rating])) is None:
            problem = f"the rating {quoted(cells[rating])} is not a number. Fix or drop the line."
            raise at(table.path, line, problem)
        found.pairs.append((cells[first], cells[second]))
        found.ratings.append(value)
    found.texts = 2 * sum(len(a.split()) + len(b.split()) > 4 for a, b in found.pairs) > len(table.rows)
    return found


def _corrections(table: Table) -> Misspellings:
    columns = table.word_columns(2)
    wrong = [*table.named(MISSPELT, columns), *columns, 0][0]
    right = next((column for column in columns if column != wrong), 1)
    if table.spaced and table.width > 2 and not table.names:
        raise _unknown(table.path)
    for line, cells in table.rows:
        if len(cells) <= max(wrong, right) or not cells[wrong] or (table.spaced and len(cells) > table.width):
            raise at(table.path, line, "this is not a misspelling and its correction. Fix or drop the line.")
    return Misspellings([(row.cells[wrong], row.cells[right]) for row in table.rows])


def _with_arrows(path: Path, lines: list[str]) -> Misspellings:
    """Wikipedia's layout, which may have titles above it. Of several corrections, the first counts."""
    pairs: list[tuple[str, str]] = []
    for line, text in enumerate(lines, 1):
        wrong, arrow, right = map(str.strip, text.partition("->"))
        if wrong.startswith("#") or not (arrow or (pairs and wrong)):
            continue
        if not (wrong and right):
            raise at(path, line, "this is not a misspelling, -> and its correction. Fix or drop the line.")
        pairs.append((wrong, re.split("[,;\t]", right)[0].strip()))
    return Misspellings(pairs)


def _under_headwords(lines: list[str]) -> Misspellings:
    """Roger Mitton's layout, in which a count may follow a misspelling."""
    pairs, intended = [], None
    for text in lines:
        text = match[1] if (match := ONE_WORD.fullmatch(text)) else text
        if text.startswith("$"):
            intended = text[1:]
        elif intended:
            pairs.append((text, intended))
    return Misspellings(pairs)
