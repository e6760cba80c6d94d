"""Prints results on standard output, as JSON or as tables."""

import logging
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import orjson
from rich.cells import cell_len

from firth.errors import printable, quoted
from firth.queries.answers import Input, to_json

log = logging.getLogger(__name__)
WIDEST_TABLE = 8  # columns; a lone row with more is shown downward
MOST_DRAWN_ROWS = 2000  # rich lays out a few thousand rows a second


def show(result: object, as_json: bool = False) -> None:
    """Print a dataclass or a dict: as JSON, or as lines and tables."""
    if as_json:
        sys.stdout.buffer.write(to_json(result, indent=True) + b"\n")
        return
    fields = {
        key: value for key, value in orjson.loads(to_json(result)).items() if value not in (None, [], {})
    }
    tables = {k: v for k, v in fields.items() if isinstance(v, list) and isinstance(v[0], dict | list)}
    show_table(line for key, value in fields.items() if key not in tables for line in _lines(key, value))
    for key, rows in tables.items():
        if len(fields) > 1:
            print(f"\n{key}:")
        if isinstance(rows[0], list):
            show_table(rows)
        elif len(rows) == 1 and len(rows[0]) > WIDEST_TABLE:
            show_table(line for name, value in rows[0].items() for line in _lines(name, value))
        else:
            columns = list(dict.fromkeys(column for row in rows for column in row))
            show_table([columns, *([row.get(column) for column in columns] for row in rows)])


def _lines(key: str, value: Any) -> list[tuple[str, Any]]:
    """A dict of dicts takes a line for each inner one."""
    if isinstance(value, dict) and any(isinstance(inner, dict) for inner in value.values()):
        return [line for name, inner in value.items() for line in _lines(f"{key} {name}", inner)]
    return [(key, value)]


def show_inputs(inputs: Iterable[Input]) -> None:
    """Say which words were not found as typed."""
    for asked in inputs:
        if asked.source == "normalized":
            log.info("%s is read as %s", quoted(asked.word), quoted(asked.based_on[0]))
        elif asked.source != "exact":
            evidence = f": {printable(', '.join(asked.based_on))}" if asked.based_on else ""
            sure = f", confidence {asked.confidence:.0%}" if asked.confidence else ""
            log.info("%s is not in the model (%s%s%s)", quoted(asked.word), asked.source, evidence, sure)


def show_table(rows: Iterable[Sequence[Any]]) -> None:
    cells = [[_cell(value) for value in row] for row in rows]
    if 0 < len(cells) <= MOST_DRAWN_ROWS and sys.stdout.isatty():
        _draw(cells)
        return
    # Other programs get exactly one line for each row.
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=False)]
    for row in cells:
        padded = (cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=False))
        print("  ".join(padded).rstrip())


def _draw(cells: list[list[str]]) -> None:
    """Fit the table to the terminal, by wrapping its widest cells."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=None, show_header=False, pad_edge=False)
    for _ in cells[0]:
        table.add_column(overflow="fold")
    for row in cells:
        table.add_row(*map(Text, row))
    Console().print(table)


def _cell(value: Any) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case int():
            return f"{value:,}"
        case float():
            return f"{value:.4f}" if value == 0 or 1e-3 <= abs(value) < 1e6 else f"{value:.3g}"
        case list():
            return (" " if value and isinstance(value[0], float) else ", ").join(map(_cell, value))
        case {"term": term, "weight": weight}:
            return f"{printable(term)} ({weight:g})"
        case dict():
            inner = ((key, f"({_cell(v)})" if isinstance(v, dict) else _cell(v)) for key, v in value.items())
            return ", ".join(f"{printable(key)} {text}" for key, text in inner)
    return printable(str(value))
