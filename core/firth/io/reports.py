"""The tables that firth writes for people to open in a spreadsheet."""

import csv
import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from firth.io.atomic import OutputKind, replacing

NEGATIVE_NUMBER = re.compile(r"-[0-9]+(\.[0-9]+)?")


def report_kind(*header: object) -> OutputKind:
    """The reports whose first three columns have these names, also after a spreadsheet has saved them."""
    cells = [b'"?%b"?' % re.escape(str(name).encode()) for name in header[:3]]
    return OutputKind.starting_with("such a report", rb"(\xef\xbb\xbf)?" + rb"[,;\t]".join(cells))


def write_csv(path: Path, rows: Iterable[Sequence[str | float | None]]) -> None:
    """A header and rows, for a spreadsheet. Text that would run as a formula gets a leading apostrophe."""
    rows = iter(rows)
    header = next(rows)
    with (
        replacing(path, report_kind(*header)) as draft,
        draft.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        writer = csv.writer(file, "excel-tab" if path.suffix.lower() == ".tsv" else "excel")
        for row in itertools.chain([header], rows):
            writer.writerow(
                f"'{cell}" if isinstance(cell, str) and _is_formula(cell) else cell for cell in row
            )


def _is_formula(cell: str) -> bool:
    return cell.lstrip().startswith(tuple("=+-@")) and not NEGATIVE_NUMBER.fullmatch(cell)
