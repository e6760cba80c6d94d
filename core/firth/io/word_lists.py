"""Users' word lists: an entry on each line, or a column of a table."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from firth.errors import quoted
from firth.io.delimited import MARKS, PADDING, tidy
from firth.io.tables import Column, Table, at, number, open_table, plain_name, warn_of_titles

# The headings of a column of words. The likelier one is to hold them, the earlier it stands.
WORD_NAMES = ("word", "words", "token", "tokens", "term", "key", "vocab", "phrase")
ID_NAMES = ("item id", "product id", "sku", "item")
VAGUE_NAMES = ("name", "id", "label")
WORD = Column([*WORD_NAMES, *ID_NAMES, *VAGUE_NAMES])
COUNT = Column(["count", "counts"], required=False)
COUNTED = re.compile(r"(.*?\S)(?:[ \t]+|(?<![0-9])[,;] *)([0-9]{1,18})")
WHOLE = re.compile(r" *[0-9]{1,18} *")
SETTLE = 'For a table, name the file .csv or .tsv, with the heading "word" above the column that you mean.'


class WordList(NamedTuple):
    words: list[str]  # as written, with any padding
    counts: list[int] | None


def read_words(path: Path) -> list[str]:
    return [word for cell in read_word_list(path).words if (word := cell.strip(PADDING))]


def read_word_list(
    path: Path, are_counts: Callable[[list[str], list[int]], bool] | None = None, projector: bool = False
) -> WordList:
    """Where every line ends in a number, `are_counts` says from the words and numbers if those are counts.

    With `projector`, a `.tsv` is TensorBoard's metadata, which has a heading only if it has several columns.
    """
    with open_table(path) as table:
        is_table = table.has_records or table.suffix == ".csv" or (table.suffix == ".tsv" and not projector)
        heading = table.sure_heading(WORD)
        if table.has_records or (heading and (is_table or (heading.line == 1 and len(heading.names) > 1))):
            names = list(map(plain_name, heading.names)) if heading else []
            if heading and table.suffix == ".txt" and heading.separator in MARKS[1:]:
                raise at(path, 1, f"this may be an entry or a heading. {SETTLE}")
            (word, count), rows = table.select(WORD, COUNT, heading=heading, padding="")
            if plain_name(word or "") in VAGUE_NAMES and len({*names} & {*VAGUE_NAMES}) > 1:
                raise at(
                    path, heading.line if heading else 1, f"several columns may hold the words. {SETTLE}"
                )
            filled = [(line, cells) for line, cells in rows if cells[0]]
            for line, (word, value) in filled if count and are_counts else ():
                if not WHOLE.fullmatch(value):
                    raise at(path, line, f"the count of {quoted(word)} is not a whole number. Give it one.")
            counts = [int(cells[1]) for _, cells in filled] if count and are_counts else None
            return WordList([cells[0] for _, cells in filled], counts)
        lines = _without_heading(table, is_table, projector)
    counted = [COUNTED.fullmatch(text) for line in lines if (text := "\t".join(tidy(line)))]
    if are_counts and all(counted):
        words, counts = (
            [match[1] for match in counted if match],
            [int(match[2]) for match in counted if match],
        )
        if are_counts(words, counts):
            return WordList(words, counts)
    return WordList([line[0] for line in lines], None)


def _without_heading(table: Table, is_table: bool, projector: bool) -> list[list[str]]:
    """Each line's entry, and the numbers that follow it. Any other column might hold the words as well."""

    def fits(cells: list[str]) -> bool:
        return all(number(cell) is not None for cell in cells[1:] if cell)

    if not (is_table or any("\t" in line.strip(PADDING) for line in table.sample)):
        return [[line.rstrip("\r\n")] for line in table.lines()]
    # The separator is chosen by all rows, since under a wrong one each row is one cell, and so fits.
    titles, written = table.rows(fits, [table.separator(MARKS if is_table else "\t")])
    rows = list(written)
    if projector and not titles and not fits(tidy(rows[0][1])):
        return [cells[:1] for _, cells in rows[1:]]
    warn_of_titles(table.path, titles)
    for line, cells in rows:
        if not fits(tidy(cells)):
            raise at(table.path, line, f"{quoted(' '.join(cells))} has several columns of text. {SETTLE}")
    return [cells for _, cells in rows]
