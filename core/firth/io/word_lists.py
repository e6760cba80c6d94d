"""Users' word lists: an entry on each line, or a column of a table."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from firth.errors import quoted
from firth.io.delimited import MARKS, PADDING, Row, choose_separator, sample_rows, tidy
from firth.io.tables import Column, Table, at, number, open_table, plain_name, whole_ids, whole_number

# The headings of a column of words. The likelier one is to hold them, the earlier it stands.
WORD_NAMES = ("word", "words", "token", "tokens", "term", "key", "vocab", "phrase")
ID_NAMES = ("item id", "product id", "sku", "item")
VAGUE_NAMES = ("name", "id", "label")
WORD = Column([*WORD_NAMES, *ID_NAMES, *VAGUE_NAMES])
COUNT = Column(["count", "counts"], required=False)
COUNTED = re.compile(r"(.*?\S)(?:[ \t]+|(?<![0-9])[,;] *)([0-9]{1,18})")
SETTLE = 'For a table, name the file .csv or .tsv, with the heading "word" above the column that you mean.'


class WordList(NamedTuple):
    words: list[str]  # as written, with any padding
    counts: list[int] | None = None


def read_words(path: Path) -> list[str]:
    return [word for cell in read_word_list(path).words if (word := cell.strip(PADDING))]


def read_word_list(
    path: Path, are_counts: Callable[[list[str], list[int]], bool] | None = None, projector: bool = False
) -> WordList:
    """Where every line ends in a number, `are_counts` says from the words and numbers if those are counts.

    With `projector`, a `.tsv` is TensorBoard's metadata, which has a heading only if it has several columns.
    """
    with open_table(path) as table:
        is_table = table.suffix == ".csv" or (table.suffix == ".tsv" and not projector)
        heading = table.heading(WORD, optional=True)
        if table.has_records or (heading and (is_table or heading.line == 1 < len(heading.names))):
            return _named(table, counted=bool(are_counts))
        lines = _unnamed(table, is_table, projector)
    found = [COUNTED.fullmatch(text) for cells in lines if are_counts and (text := "\t".join(tidy(cells)))]
    counted = WordList([match[1] for match in found if match], [int(match[2]) for match in found if match])
    is_counted = are_counts and all(found) and are_counts(counted.words, counted.counts or [])
    return counted if is_counted else WordList([cells[0] for cells in lines])


def _named(table: Table, counted: bool) -> WordList:
    (word, count), rows = table.select(WORD, COUNT, padding="")
    line, names, separator = table.heading(WORD) or (0, [], "")
    if table.suffix == ".txt" and separator in MARKS[1:] and not count:
        raise at(table.path, line, f"this may be an entry or a heading. {SETTLE}")
    if plain_name(str(word)) in VAGUE_NAMES and len({*map(plain_name, names)} & {*VAGUE_NAMES}) > 1:
        raise at(table.path, line, f"several columns may hold the words. {SETTLE}")
    found = WordList([], [] if counted and count else None)
    for line, (entry, cell) in whole_ids((row for row in rows if row[1][0]), 0, table.label):
        found.words.append(entry)
        if found.counts is not None:
            if (value := whole_number(cell)) is None:
                raise at(table.path, line, f"the count of {quoted(entry)} is not a whole number. Fix it.")
            found.counts.append(value)
    return found


def _unnamed(table: Table, is_table: bool, projector: bool) -> list[list[str]]:
    """Each line's entry, and the numbers that follow it. Any other column might hold the words as well."""

    def fits(cells: list[str]) -> bool:
        return all(number(cell) is not None for cell in tidy(cells[1:]) if cell)

    if not (is_table or any("\t" in line.strip(PADDING) for line in table.sample)):
        return [[line.rstrip("\r\n")] for line in table.lines()]
    # The separator is chosen by all rows, since under a wrong one each row is one cell, and so fits.
    separator = choose_separator(table.sample, bool, MARKS) if is_table else "\t"
    titled = _titles(sample_rows(table.sample, separator))
    titles, written = table.rows(lambda cells: fits(cells) and cells not in titled, separator)
    rows = list(whole_ids(written, 0, table.label))
    if projector and rows and not (titles or fits(rows[0][1])):
        return [cells[:1] for _, cells in rows[1:]]
    table.warn_of(titles)
    for line, cells in rows:
        if not fits(cells):
            raise at(table.path, line, f"{quoted(' '.join(cells))} has several columns of text. {SETTLE}")
    return [cells for _, cells in rows]


def _titles(top: list[Row]) -> list[list[str]]:
    """Comments; and phrases that lack the numbers of the other rows, or stand apart above them."""
    is_apart = len(top) > 2 and top[1][0] - top[0][0] > top[2][0] - top[1][0]
    phrases = top if 2 * sum(len(cells) > 1 for _, cells in top) > len(top) else top[:is_apart]
    titles = [cells for _, cells in phrases if len(cells) == 1 and " " in cells[0]]
    return titles + [cells for _, cells in top if len(cells) == 1 and cells[0].startswith("# ")]
