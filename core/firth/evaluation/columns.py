"""Which rows of a test set are headings, and which of its columns hold the words and the ratings."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from firth.errors import InputError
from firth.io.streams import label_of
from firth.io.tables import MOST_TITLE_ROWS, Row, are_numbers, is_numbering, number, warn_of_headings

# No column has such a name, so a first row that holds one is faulty data, and not a heading.
NO_RATING = re.compile(r"nan|[-+]?inf(inity)?|n/?a|null|none|#[a-z/0]+[!?]?|[-+]?\d+[.,]\d+", re.I)
COLUMN_NAME = re.compile(
    r"(word|w|term|text|sentence)[ _]?[1-4a-d]|[a-d]\W?|target|answer|missp.*|typo|correct(ion)?|wrong|right"
)
TAG = re.compile(r"(.*[ _])?id|index|category|section|relation|type|pos ?\d?|source\d?|genre")
NOTE = re.compile(rf"{TAG.pattern}|notes?|comments?")  # Above numbers, "note" is French or German for rating.
SPREAD = re.compile(r"(.*[^a-z])?(sd|std|st\.? ?dev|deviation|var|variance|se|error|count)([^a-z].*)?")
RATING = re.compile(r"(.*[^a-z])?(score|rating|sim|similarity|relatedness|mean|average|gold)([^a-z].*)?")
FEW = 10  # distinct values, as in a column of parts of speech or of categories


class Table:
    def __init__(self, path: Path, rows: list[Row], spaced: bool) -> None:
        """`spaced` says that only spaces divide the cells, so that a heading's names may be split."""
        if not rows:
            raise InputError(f"{label_of(path)} holds only headings.")
        self.path, self.rows, self.spaced = path, rows, spaced
        self.width = Counter(len(row.cells) for row in reversed(rows)).most_common(1)[0][0]
        columns = enumerate(map(self._column, range(self.width)))
        # In a short file, headings can outnumber the data, so its second half is also judged alone.
        self._numeric = [
            c for c, cells in columns if are_numbers(cells) or are_numbers(cells[len(rows) // 2 :])
        ]
        start = self._heading_rows()
        self.rows, self.names = rows[start:], []
        if start:
            warn_of_headings(path, (" ".join(row.cells) for row in rows[:start]))
            names = [cell.casefold() for cell in rows[start - 1].cells]
            self.names = names if len(names) == self.width or (len(names) > 1 and not spaced) else []

    def named(self, pattern: re.Pattern[str], columns: Iterable[int]) -> list[int]:
        return [c for c in columns if c < len(self.names) and pattern.fullmatch(self.names[c])]

    def word_columns(self, wanted: int) -> list[int]:
        """The columns of text. If there are more than `wanted`, those that look like notes are left out."""
        columns = [c for c in range(self.width) if c not in self._numeric and any(self._column(c))]
        if len(named := self.named(COLUMN_NAME, columns)) in (2, wanted):
            return named
        distinct = {c: len(set(self._column(c))) for c in columns}
        typical = sorted(distinct.values())[-wanted:][0] if columns else 0
        notes = self.named(NOTE, columns)
        ids = [c for c in columns if all(re.search(r"\d", cell) for cell in self._column(c))]
        categories = sorted((c for c in columns if 2 * distinct[c] <= typical), key=distinct.__getitem__)
        remarks = [
            c for c in columns if wanted == 4 and any(" " in cell or not cell for cell in self._column(c))
        ]
        for column in [*notes, *categories, *ids, *remarks[::-1]]:
            if column in columns and (len(columns) > wanted or column in notes):
                columns.remove(column)
        return columns

    def rating(self, words: list[int]) -> int | None:
        """The column that is named so, or the first of numbers after the words, or the last before them."""
        columns = [
            c for c in self._numeric if c not in words + self.named(TAG, [c]) + self.named(SPREAD, [c])
        ]
        after = [c for c in columns if c > max(words, default=0)]
        before = [c for c in columns if c not in after and not is_numbering(self._column(c))]
        return next(iter([*self.named(RATING, columns), *after, *before[::-1]]), None)

    def is_varied(self, column: int) -> bool:
        """Whether it holds many different single words."""
        cells = self._column(column)
        return len(set(cells)) > min(FEW, max(2, len(cells) / 2)) and not any(" " in cell for cell in cells)

    def _column(self, column: int) -> list[str]:
        return [row.cells[column] if column < len(row.cells) else "" for row in self.rows]

    def _heading_rows(self) -> int:
        head = [row.cells for row in self.rows[: min(MOST_TITLE_ROWS, len(self.rows) - 1)]]
        start = 0
        while start < len(head) and self._is_heading(head[start], start):
            start += 1
        return start

    def _is_heading(self, cells: list[str], place: int) -> bool:
        if len(cells) < min(self.width, 3) or (self.spaced and len(cells) != self.width):
            return not (cells[2:] and NO_RATING.fullmatch(cells[-1]))
        above = {c: cells[c] for c in self._numeric if c < len(cells) and cells[c]}
        if any(number(cell) is None and not NO_RATING.fullmatch(cell) for cell in above.values()):
            return True
        texts = [cell.casefold() for c, cell in enumerate(cells) if c not in above and cell]
        if not above:
            return len(texts) > 1 and all(COLUMN_NAME.fullmatch(t) or NOTE.fullmatch(t) for t in texts)
        # A title may end in a number, as "Similarity ratings 2024" does. That is far beyond any rating.
        later = [abs(number(cell) or 0) for cell in self._column(self.width - 1)[place + 1 :]]
        return self.spaced and cells[-1].isdecimal() and int(cells[-1][:9]) > 20 * max(*later, 5)
