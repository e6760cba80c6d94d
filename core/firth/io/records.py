"""JSON Lines and Parquet, whose records name their own fields. A dotted name is a field inside another."""

import json
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, count, islice
from typing import IO, Any

import orjson

from firth.errors import InputError, quoted
from firth.io.delimited import Row
from firth.io.streams import BUFFER, Stream, lines_of, unpacking

PARQUET_SIGNATURE = b"PAR1\x15"
JSON_START = re.compile(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:')
_HIGH, _LOW = r"\\u[dD][89abAB]\w\w", r"\\u[dD][c-fC-F]\w\w"
HALF_PAIR = re.compile(rf"(?=\\)(?<!\\)((?:\\\\)*)(?:{_HIGH}(?!{_LOW})|(?<!{_HIGH}){_LOW})")
BARE_LIST = "[]"  # the field of a line that is only a list of values
SAMPLE_LINES = 200
ROWS_AT_ONCE = 4096
# orjson is quicker, but would turn the id 1.10 into 1.1, and round a long one.
_as_written = json.JSONDecoder(parse_int=str, parse_float=str).decode


def without_half_pairs(text: str) -> str:
    """JSON with U+FFFD for half of a surrogate pair, which a string has if it was cut within an emoji."""
    return HALF_PAIR.sub(r"\1\\ufffd", text) if "\\ud" in text or "\\uD" in text else text


class NotJsonLinesError(InputError):
    """A line is not one JSON record."""


class ListCell(str):
    """A list, as JSON text in which numbers are strings."""


class JsonLines:
    def __init__(self, stream: Stream) -> None:
        lines = (
            (line, without_half_pairs(text))
            for line, text in enumerate(lines_of(stream), 1)
            if not text.isspace()
        )
        head = list(islice(lines, SAMPLE_LINES))
        self._label, self._lines = stream.label, chain(head, lines)
        self.names = list(dict.fromkeys(name for line in head for name in self._fields(*line)))

    def rows(self, names: Sequence[str | None], lists: Sequence[bool]) -> Iterator[Row]:
        """A field that a record lacks is empty."""
        cells: list[Any]
        for line, text in self._lines:
            record = self._record(line, text)
            cells = [str(v) if type(v := record.get(name) if name else "") is int else v for name in names]
            if {*map(type, cells)} != {str}:
                flat = self._fields(line, text)
                flat = {name.casefold(): value for name, value in flat.items()} | flat
                values = [flat.get(name, flat.get(name.casefold())) if name else "" for name in names]
                cells = [_cell(*field, self._label) for field in zip(values, names, lists, strict=True)]
            yield line, cells

    def _fields(self, line: int, text: str) -> dict[str, Any]:
        self._record(line, text)
        try:
            return _flat(_as_written(text))
        except RecursionError:
            raise NotJsonLinesError(f"{self._label}, line {line}: this is nested too deeply.") from None

    def _record(self, line: int, text: str) -> dict[str, Any]:
        try:
            record, problem = orjson.loads(text), "not a JSON object"
        except orjson.JSONDecodeError as error:
            record, problem = None, f"not JSON ({error.msg})"
        if isinstance(record, list) and not any(isinstance(value, dict) for value in record):
            return {BARE_LIST: record}
        if not isinstance(record, dict):
            advice = "Write one record a line, as jq -c does; for an array of records, jq -c '.[]'."
            raise NotJsonLinesError(f"{self._label}, line {line}: this is {problem}. {advice}")
        return record


def _flat(record: Any, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in (record if isinstance(record, dict) else {BARE_LIST: record}).items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _cell(value: object, name: str | None, may_be_list: bool, label: str) -> str:
    if not isinstance(value, list):
        return "" if value is None else str(value).lower() if isinstance(value, bool) else str(value)
    if not may_be_list:
        raise InputError(f"{label}: {quoted(str(name))} holds a list. Name a field of text.")
    return ListCell(json.dumps(value))


class Parquet:
    def __init__(self, stream: Stream) -> None:
        import pyarrow.parquet as pq  # It is an extra.

        source: IO[bytes] = stream.file
        if not stream.plain:  # The reader must seek, since the schema is at the end.
            shutil.copyfileobj(stream, source := tempfile.TemporaryFile())  # noqa: SIM115
            weakref.finalize(self, source.close)
        self._label = stream.label
        with unpacking(self._label):
            self._file = pq.ParquetFile(source, buffer_size=BUFFER, pre_buffer=False)
            self.names: list[str] = _unnested(self._file.schema_arrow.empty_table()).column_names

    def rows(self, names: Sequence[str | None], lists: Sequence[bool]) -> Iterator[Row]:
        """Rows are numbered from 1."""
        import pyarrow as pa

        def cells(table: pa.Table, name: str, may_be_list: bool) -> list[str]:
            try:
                if hasattr(table[name].type, "value_field"):
                    values = table[name].cast(pa.large_list(pa.large_string())).to_pylist()
                    return [_cell(value, name, may_be_list, self._label) for value in values]
                if pa.types.is_floating((column := table[name]).type):
                    with suppress(pa.ArrowInvalid):  # pandas makes floats of ids, which would get exponents.
                        column = column.cast(pa.int64())
                return list(column.cast(pa.large_string()).fill_null("").to_pylist())
            except pa.ArrowException:
                raise InputError(f"{self._label}: {quoted(name)} is not text. Name another column.") from None

        lines, wanted = count(1), list(filter(None, dict.fromkeys(names)))
        with unpacking(self._label):
            for batch in self._file.iter_batches(ROWS_AT_ONCE, columns=wanted, use_threads=False):
                table = _unnested(pa.table(batch))
                asked = zip(names, lists, strict=True)
                columns = [cells(table, name, kind) if name else [""] * len(table) for name, kind in asked]
                yield from zip(islice(lines, len(table)), map(list, zip(*columns, strict=True)), strict=True)


def _unnested(table: Any) -> Any:
    flat = table.flatten()
    return table if flat.schema == table.schema else _unnested(flat)
