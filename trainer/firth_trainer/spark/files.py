"""Spark fetches the bytes of the corpus, and the local reader reads them on the executors."""

import functools
import itertools
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pyspark import RDD
from pyspark.sql import SparkSession
from pyspark.sql.functions import col, lit

from firth.errors import FirthError, InputError, printable
from firth.io.records import PARQUET_SIGNATURE
from firth.io.streams import label_of, suffix_of
from firth.io.texts import has_heading
from firth.tokenization.letter_case import SAMPLE
from firth_trainer.corpus.settings import SourceSettings
from firth_trainer.corpus.sources import Document, File, SourceReader, one_line
from firth_trainer.spark.listing import CorpusFile, Storage
from firth_trainer.spark.session import size_setting

# Spark tells compression by the extension, and the local reader by the first bytes. Spark splits a file into
# lines only where the two agree.
SIGNATURES = {b"\x1f\x8b": ".gz", b"BZh": ".bz2", b"\xfd7zX": None, b"\x28\xb5\x2f\xfd": None, b"PK": None}
CODECS = (".gz", ".gzip", ".bz2", ".deflate", ".lz4", ".lzo", ".snappy", ".zst", ".zstd")
NOT_BY_LINE = (".csv", ".tsv", ".json", ".parquet")  # These have a header, or records of several lines.
LEADING_FILES = 1000  # At most so many give the sample of text that chooses the tokeniser.


def fetch(
    spark: SparkSession, files: Sequence[CorpusFile], settings: SourceSettings, whole: bool
) -> "RDD[Any]":
    """Rows of an address, an offset, bytes, and whether they are one line.

    Files are split at line ends where that changes nothing, unless they must stay `whole`. The row of a whole
    file on a shared disk has no bytes, since the executor reads it in place.
    """
    storage, context = Storage(spark), spark.sparkContext
    smallest_split = size_setting(spark, "spark.sql.files.openCostInBytes", "4m")

    def way_of(file: CorpusFile) -> str:
        path, suffix = Path(file.address), suffix_of(Path(file.address))
        table = suffix in NOT_BY_LINE or (settings.field and suffix not in (".jsonl", ".ndjson"))
        if not whole and not table and file.size > smallest_split and file.suits_spark:
            head = storage.first_bytes(file, 512)
            packing = next((codec for start, codec in SIGNATURES.items() if head.startswith(start)), "")
            is_table = head.startswith(PARQUET_SIGNATURE) or has_heading(head, suffix)
            if packing == (path.suffix if path.suffix.lower() in CODECS else "") and not is_table:
                return "text"
        return "in place" if file.path else "binaryFile"

    addresses: dict[str, list[str]] = {}
    for file in files:
        addresses.setdefault(way_of(file), []).append(file.address)
    parts = []
    for way, chosen in addresses.items():
        if way == "in place":
            tasks = min(len(chosen), 4 * context.defaultParallelism)
            parts.append(context.parallelize([(address, 0, None, False) for address in chosen], tasks))
        else:
            frame = spark.read.format(way).load([re.sub(r"[][{}*?\\]", r"\\\g<0>", file) for file in chosen])
            place = col("_metadata.file_path"), col("_metadata.file_block_start")
            data = col("value" if way == "text" else "content").cast("binary")
            parts.append(frame.select(*place, data, lit(way == "text")).rdd)
    return functools.reduce(RDD.union, parts)


@dataclass
class Shard:
    """What one partition has read. It is the partition's first element, and blocks of its own ids follow."""

    tokens: list[str] = field(default_factory=list)
    counts: list[int] = field(default_factory=list)
    texts: int = 0
    keys: list[str] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    samples: dict[int, str] = field(default_factory=dict)  # The first files' first text, by their number.
    error: FirthError | None = None  # If it were raised on an executor, Spark would retry and then bury it.

    def read(
        self, rows: Iterable[Any], files: Sequence[CorpusFile], settings: SourceSettings, keyed: bool
    ) -> Iterator[bytes]:
        """The text of `fetch`'s rows, on an executor."""
        numbers = {_plain(file.address): number for number, file in enumerate(files)}
        for (address, start, split), group in itertools.groupby(rows, lambda row: (row[0], row[1], row[3])):
            first = next(group)
            file = files[number := numbers[_plain(address if first[2] is None else unquote(address))]]
            with tempfile.TemporaryDirectory() as folder:
                if (path := file.path if first[2] is None else None) is None:
                    path = Path(folder, Path(file.name).name)  # The reader knows tables by their extension.
                    with path.open("wb") as copy:
                        copy.writelines(row[2] + b"\n" * split for row in itertools.chain([first], group))
                local = File(path, file.name, file.found)
                reader = SourceReader([local], settings, self.dropped, several=len(files) > 1)
                try:
                    for text in map(self._keep, reader.documents()) if keyed else reader.fragments():
                        if not start and number < LEADING_FILES:
                            sample = self.samples.get(number, "")
                            self.samples[number] = sample + text[: SAMPLE - len(sample)]
                        yield text.encode(errors="replace")
                except InputError as error:
                    where = printable(file.address) + (f" from byte {start:,}" if start else "")
                    raise InputError(str(error).replace(label_of(path), where)) from None

    def _keep(self, document: Document) -> str:
        self.keys.append(document.key)
        return one_line(document.text)


def _plain(address: str) -> str:
    """Spark writes an address that has no host with one slash or three."""
    return address.replace(":///", ":/", 1)
