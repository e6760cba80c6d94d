"""Reads a test set, and tells its kind by its shape."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from firth.errors import InputError, quoted
from firth.io.streams import label_of, read_lines
from firth.io.tables import PADDING, SAMPLE_LINES, Row, at, choose_separator, number, rows_of, sample_rows

SHAPES = "four words a line, two words or texts and a rating, or $word followed by its misspellings"
# No column has such a name, so a first row that holds one is faulty data, and not a heading.
NO_RATING = re.compile(r"nan|[-+]?inf(inity)?|n/?a|null|none|#[a-z/0]+[!?]?|[-+]?\d+[.,]\d+", re.I)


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

    def rows(fits: Callable[[list[str]], bool], text: list[str] = lines) -> list[Row]:
        found = rows_of(iter(text), label_of(path), fits)
        return [row for row in found if fits(row.cells) or not row.cells[0].startswith("#")]

    def most(test: Callable[[str], bool]) -> bool:
        return 2 * sum(map(test, filled)) > len(filled)

    if any(text.startswith("$") for text in filled[:10]) and most(lambda text: len(text.split()) == 1):
        return _under_headwords(filled)
    if most(lambda text: "->" in text):
        cut = (text.partition("->") for text in filled if "->" in text)
        return Misspellings([(wrong.strip(), right.split(",")[0].strip()) for wrong, _, right in cut])
    if any(text.lstrip('"').startswith(": ") for text in filled[:10]):
        return _analogies(path, rows(lambda cells: len(cells) == 4 or cells[0].startswith(":")))
    for fits, read in ((_is_rated, _rated), (_is_question, _analogies), (_is_correction, _corrections)):
        # Commas and semicolons are tried as separators on any text, so only a majority counts.
        if _mostly(lines, fits):
            return read(path, rows(fits))
    raise InputError(f"{label_of(path)} is not a test set that firth knows. It takes {SHAPES}.")


def _mostly(lines: list[str], fits: Callable[[list[str]], bool]) -> bool:
    sample = [line for line in lines if not line.startswith("#")][:SAMPLE_LINES]
    rows = sample_rows(sample, choose_separator(sample, fits))
    return 2 * sum(fits(row.cells) for row in rows) >= max(1, len(rows))


def _is_rated(cells: list[str]) -> bool:
    unusable = len(cells) == 3 and NO_RATING.fullmatch(cells[2]) is not None
    return unusable or any(number(cell) is not None for cell in cells[2:5])


def _is_question(cells: list[str]) -> bool:
    return len(cells) == 4


def _is_correction(cells: list[str]) -> bool:
    return len(cells) == 2 and number(cells[1]) is None and all(len(cell.split()) <= 2 for cell in cells)


def _analogies(path: Path, rows: list[Row]) -> Analogies:
    found, section = Analogies([], []), ""
    for line, cells in rows:
        if cells[0] == ":" or cells[0].startswith(": "):
            section = " ".join(cells)[1:].strip()
        elif len(cells) == 4 and all(cells):
            found.sections.append(section)
            found.questions.append(cells)
        else:
            raise at(
                path, line, f"an analogy has 4 words, not {sum(map(bool, cells))}. Fix or drop the line."
            )
    return found


def _rated(path: Path, rows: list[Row]) -> RatedPairs:
    """The words are the first two columns of text, and the rating is the first of numbers after them."""
    width = Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    numeric = [
        2 * sum(number("".join(row.cells[column : column + 1])) is not None for row in rows) > len(rows)
        for column in range(width)
    ]
    first, second = [*(column for column in range(width) if not numeric[column]), 0, 0][:2]
    first, second = (first, second) if first < second else (0, 1)  # ids are numbers too
    if (rating := next((column for column in range(second + 1, width) if numeric[column]), None)) is None:
        raise at(path, rows[0].line, "no column of ratings follows the two words. Put it third.")
    found = RatedPairs([], [], False)
    for line, cells in rows:
        if len(cells) <= rating or not (cells[first] and cells[second]) or (width == 3 and len(cells) > 3):
            raise at(path, line, "this is not two words or texts and a rating. Fix or drop the line.")
        if (value := number(cells[rating])) is None:
            raise at(path, line, f"the rating {quoted(cells[rating])} is not a number. Fix or drop the line.")
        found.pairs.append((cells[first], cells[second]))
        found.ratings.append(value)
    found.texts = 2 * sum(len(a.split()) + len(b.split()) > 4 for a, b in found.pairs) > len(rows)
    return found


def _corrections(path: Path, rows: list[Row]) -> Misspellings:
    for line, cells in rows:
        if len(cells) != 2 or not cells[0]:
            raise at(path, line, "this is not a misspelling and its correction. Fix or drop the line.")
    return Misspellings([(row.cells[0], row.cells[1]) for row in rows])


def _under_headwords(lines: list[str]) -> Misspellings:
    """Roger Mitton's layout."""
    pairs, intended = [], None
    for text in lines:
        if text.startswith("$"):
            intended = text[1:]
        elif intended:
            pairs.append((text, intended))
    return Misspellings(pairs)
