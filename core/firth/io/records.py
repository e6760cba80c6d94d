"""JSON Lines and Parquet, whose records name their own fields. A dotted name is a field inside another."""

import json
import shutil
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from itertools import chain, count, islice
from typing import IO, Any

import orjson

from firth.errors import InputError
from firth.io.streams import BUFFER, Stream, lines_of, unpacking

BARE_LIST = "[]"  # the field of a line that is only a list of values
SAMPLE_LINES = 200
ROWS_AT_ONCE = 4096
Record = tuple[int, list[Any]]  # The line, and for each field asked its text or a list of texts.
# orjson is quicker, but would turn the id 1.10 into 1.1, and round a long one.
_as_written = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


class NotJsonLinesError(InputError):
    """A line is not one JSON record."""


class JsonLines:
    def __init__(self, stream: Stream) -> None:
        self._label = stream.label
        lines = ((line, text) for line, text in enumerate(lines_of(stream), 1) if not text.isspace())
        head = list(islice(lines, SAMPLE_LINES))
        self._lines = chain(head, lines)
        self.names = list(dict.fromkeys(name for line in head for name in _flat(self._record(*line))))

    def rows(self, names: Sequence[str]) -> Iterator[Record]:
        """A field that a record lacks is empty."""
        for line, text in self._lines:
            record = self._record(line, text)
            values = [str(value) if type(value := record.get(name)) is int else value for name in names]
            if any(type(value) is not str for value in values):
                flat = _flat(_as_written(text))
                folded = {name.casefold(): value for name, value in flat.items()}
                values = [_text(flat.get(name, folded.get(name.casefold()))) for name in names]
            yield line, values

    def _record(self, line: int, text: str) -> dict[str, Any]:
        try:
            record = orjson.loads(text)
        except orjson.JSONDecodeError as error:
            record, problem = None, f"not JSON ({error.msg})"
        else:
            problem = "not a JSON object"
        if isinstance(record, dict):
            return record
        if isinstance(record, list) and not any(isinstance(value, dict) for value in record):
            return {BARE_LIST: record}
        advice = "Write one record a line, as jq -c does; for an array of records, jq -c '.[]'."
        raise NotJsonLinesError(f"{self._label}, line {line}: this is {problem}. {advice}")


def _flat(record: Any, prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in (record if isinstance(record, dict) else {BARE_LIST: record}).items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _text(value: object) -> object:
    if isinstance(value, list):
        return [_text(inner) for inner in value]
    return "" if value is None else str(value).lower() if isinstance(value, bool) else value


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

    def rows(self, names: Sequence[str]) -> Iterator[Record]:
        """Rows are numbered from 1."""
        import pyarrow as pa

        def texts(column: pa.ChunkedArray) -> Any:
            if hasattr(column.type, "value_field"):
                return map(_text, column.cast(pa.large_list(pa.large_string())).to_pylist())
            return column.cast(pa.large_string()).fill_null("").to_pylist()

        lines, wanted = count(1), list(dict.fromkeys(names))
        with unpacking(self._label):
            for batch in self._file.iter_batches(ROWS_AT_ONCE, columns=wanted, use_threads=False):
                table = _unnested(pa.table(batch))
                try:
                    columns = [texts(table[name]) for name in names]
                except pa.ArrowException as error:
                    raise InputError(
                        f"{self._label}: a column is not text ({error}). Name another."
                    ) from None
                yield from zip(islice(lines, len(table)), map(list, zip(*columns, strict=True)), strict=True)


def _unnested(table: Any) -> Any:
    flat = table.flatten()
    return table if flat.schema == table.schema else _unnested(flat)
