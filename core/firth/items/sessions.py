"""Sessions of item ids: from lines, from JSON Lines, or from a table of session and item."""

import itertools
import re
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from firth.errors import InputError, option, quoted
from firth.io.streams import STDIN, read_lines, suffix_of
from firth.io.tables import PADDING, SAMPLE_LINES, at, decode_as_written, has_header, read_columns

SESSION_COLUMNS, ITEM_COLUMNS = ["session", "session_id"], ["item", "item_id"]
# A first line with one of each is a table's heading, whatever the file is called.
LIKE_COLUMNS = [
    [name + ending for name in names.split() for ending in ("", "_id", "id")]
    for names in ("session user customer visitor order basket cart invoice transaction", "item product sku")
]
JSON_ARRAY = re.compile(r'\s*\[\s*("|[-0-9]+\s*[,\]]|\])')
SPACES_PER_MARK = 10  # Where commas are rarer than one to so many spaces, they are parts of ids.


def read_sessions(paths: Sequence[Path], session: str | None, field: str | None) -> Iterator[list[str]]:
    tables: list[tuple[Path, Iterator[str] | None]] = []
    for path in paths:
        suffix = suffix_of(path)
        if session or suffix in (".csv", ".tsv"):
            tables.append((path, None))
            continue
        lines = read_lines(path)
        sample = list(itertools.islice(lines, SAMPLE_LINES))
        start, lines = "".join(sample), itertools.chain(sample, lines)
        is_json = suffix in (".json", ".jsonl", ".ndjson") or JSON_ARRAY.match(start) or start[:2] == '{"'
        columns = SESSION_COLUMNS, [field] if field else ITEM_COLUMNS
        if not is_json and (has_header(sample, *columns) or has_header(sample[:1], *LIKE_COLUMNS)):
            tables.append((path, None if path != STDIN and path.is_file() else lines))
        elif is_json or field:
            yield from _json_sessions(path, lines, field)
        else:
            separator = _separator(sample)
            for line in lines:
                yield [item for cell in line.split(separator) if (item := cell.strip(PADDING))]
    yield from _grouped(event for path, lines in tables for event in _events(path, session, field, lines))


def is_table_of_sessions(path: Path) -> bool:
    """Whether the file has the usual columns of session and item."""
    return has_header(list(itertools.islice(read_lines(path), SAMPLE_LINES)), SESSION_COLUMNS, ITEM_COLUMNS)


def _separator(sample: list[str]) -> str:
    """Tabs; or commas or semicolons where most lines have them, as "whole milk,eggs" does; or spaces."""
    text = "".join(sample)
    if "\t" in text:
        return "\t"
    spaced = [line for line in sample if " " in line.strip()]
    for mark in ",;":
        marked = sum(mark in line for line in sample)
        # A line such as "whole milk" is one id if another line has it between marks.
        cells = {cell.strip() for line in sample if mark in line for cell in line.split(mark)}
        usual = marked > sum(mark not in line and line.strip() not in cells for line in spaced)
        # Ids of one pattern, as in "4,2 7,1", each hold the same number of marks.
        inside = {cell.strip(mark).count(mark) for cell in text.split()}
        in_ids = bool(spaced) and len(inside) == 1 and inside != {0}
        if usual and not in_ids and SPACES_PER_MARK * text.count(mark) >= text.count(" "):
            return mark
    return " "


def _json_sessions(path: Path, lines: Iterable[str], field: str | None) -> Iterator[list[str]]:
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            record = decode_as_written(line)
        except (ValueError, RecursionError):
            raise at(path, number, 'this is not JSON. Write one session a line: ["a", "b"].') from None
        items = record.get(field) if isinstance(record, dict) else None if field else record
        if not isinstance(items, list):
            raise at(
                path,
                number,
                f"there is no list of ids{f' in the field {quoted(field)}' if field else ''}. Name the field "
                f"that holds one with {option('field')}. "
                f"For one event a line, name its session too, with {option('session')}.",
            )
        if not all(item and isinstance(item, str) for item in items):
            raise at(path, number, "an id is empty, or is neither text nor a number. Fix or remove it.")
        yield items


def _events(
    path: Path, session: str | None, field: str | None, lines: Iterator[str] | None = None
) -> Iterator[tuple[str, str]]:
    sessions = [session] if session else SESSION_COLUMNS
    items, named = [field] if field else ITEM_COLUMNS, list(filter(None, (session, field)))
    advice = f"Name the two columns with {option('session')} and {option('field')}."
    try:
        for line, cells in read_columns(path, named, sessions + items, lines):
            del cells[: len(named)]
            key, item = cells[0] or cells[len(sessions) - 1], cells[len(sessions)] or cells[-1]
            if not (key and item):
                missing = quoted(items[0] if key else sessions[0])
                raise at(path, line, f"the row has no {missing}. Fill it in, or remove the row. {advice}")
            yield key, item
    except InputError as error:
        if "there is no column" not in str(error):
            raise
        problem = str(error).removesuffix(" Name one of those.")
        by_line = "" if named else " If each line is a session, give the file a name that ends in .txt."
        raise InputError(f"{problem} {advice}{by_line}") from None


def _grouped(events: Iterable[tuple[str, str]]) -> Iterator[list[str]]:
    """A log interleaves its sessions. Each one's items keep the order of their rows."""
    sessions: dict[str, int] = defaultdict(itertools.count().__next__)
    items: dict[str, int] = defaultdict(itertools.count().__next__)
    pairs = array("i")
    for session, item in events:
        pairs.extend((sessions[session], items[item]))
    owners, numbers = np.array(pairs, np.int32).reshape(-1, 2).T
    names, numbers = list(items), numbers[np.argsort(owners, kind="stable")]
    for start, stop in itertools.pairwise([0, *np.bincount(owners).cumsum().tolist()]):
        yield [names[number] for number in numbers[start:stop].tolist()]
