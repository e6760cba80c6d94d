"""Parquet: a column of words, and one of lists or a column for each dimension. pyarrow is an extra."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from firth.build.contents import Contents
from firth.formats.columns import Kind, choose_columns
from firth.formats.ingest import RowBatch, RowBatches, Source
from firth.formats.numbers import wrong_width
from firth.io.atomic import OutputKind
from firth.io.records import ROWS_AT_ONCE
from firth.io.streams import BUFFER, unpacking
from firth.numerics.arrays import Array, blocks

WIDEST_VALUE = 16  # No decoded value has more bytes.


def read(source: Source) -> RowBatches:
    import pyarrow.parquet as pq

    with (
        source.on_disk() as path,
        unpacking(source.stream.label),
        pq.ParquetFile(path, buffer_size=BUFFER, pre_buffer=False, page_checksum_verification=True) as file,
    ):
        schema, dim = file.schema_arrow, 0
        kinds = [_kind(column.type) for column in schema]
        columns, source.promised = choose_columns(source, schema.names, kinds), file.metadata.num_rows
        for rows in _batches(file):
            problems, counts = {}, None
            if kinds[columns.values[0]] == "list":
                lists = rows.column(columns.values[0])
                lengths = _array(lists.value_lengths().fill_null(0))
                dim = dim or int(np.bincount(lengths)[1:].argmax()) + 1
                sound, values = lengths == dim, np.zeros((len(lists), dim))
                values[sound] = _array(lists.filter(sound).flatten()).reshape(-1, dim)
                problems = {int(row): wrong_width(lengths[row], dim) for row in np.flatnonzero(~sound)}
            else:
                values = np.column_stack([_array(rows.column(column)) for column in columns.values])
            if columns.counts is not None:
                counts = _array(rows.column(columns.counts).fill_null(0))
            words = rows.column(columns.word).cast("string").fill_null("").to_pylist()
            yield RowBatch(words, values, None, problems, counts)


def _batches(file: Any) -> Iterator[Any]:
    """Arrow allocates whatever a page's header claims, under no checksum. The footer bounds the truth."""
    try:
        yield from file.iter_batches(ROWS_AT_ONCE)
    except MemoryError as error:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        chunks = (group.column(column) for group in groups for column in range(group.num_columns))
        whole = sum(chunk.total_uncompressed_size + WIDEST_VALUE * chunk.num_values for chunk in chunks)
        asked = re.search(r"alloc of size ([0-9]+)", str(error))
        if asked and int(asked[1]) > 2 * whole + 4 * BUFFER:  # Buffers grow by doubling.
            raise ValueError(f"a page claims {int(asked[1]):,} bytes, more than the whole table") from None
        raise


def _array(column: Any) -> Array:
    """A null becomes NaN."""
    return np.asarray(column.to_numpy(zero_copy_only=False))


def _kind(kind: Any) -> Kind:
    import pyarrow as pa

    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return "number"
    if pa.types.is_dictionary(kind):
        return _kind(kind.value_type)
    if hasattr(kind, "value_type"):
        return "list" if _kind(kind.value_type) == "number" else "other"
    return "text" if str(kind).removeprefix("large_").startswith(("string", "binary")) else "other"


def _is_export(path: Path) -> bool:
    import pyarrow.parquet as pq

    with unpacking(str(path)), path.open("rb") as file:
        return {*pq.read_schema(file).names} - {"count"} == {"word", "vector"}


KIND = OutputKind("a Parquet table of only words, vectors and counts", _is_export)


def write(file: IO[bytes], contents: Contents) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    count, dim = contents.vectors.shape
    fields = [("word", pa.string()), ("vector", pa.list_(pa.float32(), dim))]
    schema = pa.schema(fields if contents.counts is None else [*fields, ("count", pa.int64())])
    with pq.ParquetWriter(file, schema, use_dictionary=False, write_page_checksum=True) as writer:
        for block in blocks(count, dim, 1 << 22):
            values = np.asarray(contents.vectors[block], np.float32).reshape(-1)
            columns = [contents.words[block], pa.FixedSizeListArray.from_arrays(values, dim)]
            counts = [] if contents.counts is None else [contents.counts[block]]
            writer.write_table(pa.table(columns + counts, schema=schema))
