"""Writes batches of answers, column by column, as Parquet, CSV, JSON Lines or a NumPy array."""

import itertools
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np
import orjson

from firth.errors import InputError, option
from firth.io.atomic import OutputKind, check_output, replacing
from firth.io.reports import report_kind, write_csv
from firth.io.streams import unpacking
from firth.queries.answers import to_json
from firth.runtime.threads import in_parallel

# A column's type is str, int, float, bool, np.ndarray for vectors, or object for nested values.
Schema = Mapping[str, type]
# A column of vectors is a matrix, with zeros where a row failed. Any other is a list, with None there.
Batch = dict[str, Any]
CSV, JSON_LINES = (".csv", ".tsv", ".txt"), (".jsonl", ".ndjson")
NPY = OutputKind.starting_with("a NumPy array", rb"\x93NUMPY")


def is_nested(path: Path | None) -> bool:
    """Whether the output is JSON Lines, as standard output is."""
    return path is None or path.suffix.lower() in JSON_LINES


def check_answer_file(path: Path | None, schema: Schema, *others: Path | None) -> None:
    if path:
        check_output(path, _kind(path, schema), *others)


def write_answers(path: Path | None, schema: Schema, batches: Iterable[Batch]) -> None:
    """Only a few batches are in memory at once, and a file appears whole or not at all."""
    if path is None:
        sys.stdout.buffer.writelines(map(_json_lines, batches))
    elif path.suffix.lower() in CSV:
        rows = (
            zip(*(_as_text(batch, *column) for column in schema.items()), strict=True) for batch in batches
        )
        write_csv(path, itertools.chain([list(schema)], itertools.chain.from_iterable(rows)))
    else:
        with replacing(path, _kind(path, schema)) as draft, draft.open("wb") as file:
            if is_nested(path):
                file.writelines(map(_json_lines, batches))
            else:
                (_write_npy if path.suffix.lower() == ".npy" else _write_parquet)(file, schema, batches)


def _kind(path: Path, schema: Schema) -> OutputKind:
    """An earlier output of the same query may be replaced. A user's own table may not."""
    suffix, names = path.suffix.lower(), list(schema)
    if suffix in CSV:
        return report_kind(*names)
    if suffix in JSON_LINES:
        keys = b".*".join(re.escape(orjson.dumps(name) + b":") for name in names[:3])
        return OutputKind.starting_with("such answers", rb"\{" + keys)
    if suffix == ".parquet":
        import pyarrow.parquet as pq

        def recognises(path: Path) -> bool:
            with unpacking(str(path)):
                return bool(pq.read_schema(path).names == names)

        return OutputKind("such answers", recognises)
    if suffix == ".npy" and np.ndarray in schema.values():
        return NPY
    formats = ".parquet, .csv, .tsv or .jsonl" + ", or .npy" * (np.ndarray in schema.values())
    raise InputError(f"These answers cannot be written as {path.name}. End {option('output')} in {formats}.")


def _values(batch: Batch, name: str) -> Iterable[Any]:
    if isinstance(column := batch[name], np.ndarray) and any(errors := batch["error"]):
        return [None if error else vector for vector, error in zip(column, errors, strict=True)]
    return column  # type: ignore[no-any-return]


def _json_lines(batch: Batch) -> bytes:
    rows = zip(*(_values(batch, name) for name in batch), strict=True)
    return b"".join(to_json(dict(zip(batch, row, strict=True))) + b"\n" for row in rows)


def _as_text(batch: Batch, name: str, kind: type) -> Iterable[Any]:
    """Nested values become JSON. For a vector, `[1,2,3]` is also how pgvector reads one."""
    if kind not in (object, np.ndarray):
        return batch[name]  # type: ignore[no-any-return]
    return [None if value is None else to_json(value).decode() for value in _values(batch, name)]


def _write_npy(file: IO[bytes], schema: Schema, batches: Iterable[Batch]) -> None:
    name, rows, dim = next(name for name, kind in schema.items() if kind is np.ndarray), 0, 0

    def write_header() -> None:
        """numpy pads a header, so that the number of rows can grow in place."""
        file.seek(0)
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": (rows, dim)}
        )

    write_header()
    for count, width in in_parallel(
        lambda matrix: (file.write(matrix), matrix.shape)[1], (b[name] for b in batches), 1
    ):
        rows, dim = rows + count, width
    write_header()


def _write_parquet(file: IO[bytes], schema: Schema, batches: Iterable[Batch]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {int: pa.int64(), float: pa.float64(), bool: pa.bool_(), np.ndarray: pa.list_(pa.float32())}
    fields = pa.schema([(name, types.get(kind, pa.string())) for name, kind in schema.items()])

    def columns(batch: Batch) -> Iterator[Any]:
        for (name, kind), field in zip(schema.items(), fields, strict=True):
            if kind is np.ndarray:
                failed = np.array(list(map(bool, batch["error"])))
                kept = batch[name][~failed] if failed.any() else batch[name]
                offsets = np.append(0, (~failed).cumsum() * kept.shape[1]).astype(np.int32)
                yield pa.ListArray.from_arrays(offsets, kept.reshape(-1), mask=pa.array(failed))
            else:
                yield pa.array(_as_text(batch, name, kind), field.type)

    # Vectors do not compress, and trying is slow. Arrow writes on a thread, without the GIL.
    small = [name for name, kind in schema.items() if kind is not np.ndarray]
    options = {
        "compression": dict.fromkeys(small, "snappy"),
        "use_dictionary": small,
        "write_statistics": small,
    }
    with pq.ParquetWriter(file, fields, **options) as writer:
        tables = (pa.record_batch(list(columns(batch)), fields) for batch in batches)
        for _ in in_parallel(writer.write_batch, tables, 1):
            pass
