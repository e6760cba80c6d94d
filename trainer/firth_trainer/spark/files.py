"""Spark fetches the bytes of the corpus, and the local reader reads them on the executors."""

import functools
import itertools
import logging
import mimetypes
import re
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

from pyspark import RDD
from pyspark.errors import AnalysisException
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.functions import col, lit

from firth.errors import InputError, printable
from firth.io.streams import bare_name, label_of, suffix_of
from firth_trainer.corpus.settings import SourceSettings
from firth_trainer.corpus.sources import NOT_TEXT, OWN_SUFFIXES, File, SourceReader, one_line

log = logging.getLogger(__name__)
SPARK_UNPACKS = ("", ".gz", ".bz2")
NOT_BY_LINE = (".csv", ".tsv", ".json")  # a header, or a record of several lines


def find_files(spark: SparkSession, paths: Sequence[str]) -> dict[str, str]:
    """Each file's address, and its name as in a document's key."""
    files: dict[str, str] = {}
    for path in paths:
        try:
            found = (
                spark.read.format("binaryFile").option("recursiveFileLookup", True).load(path).inputFiles()
            )
        except AnalysisException:
            raise InputError(f"Spark finds no file or folder {printable(path)}. Check the path.") from None
        given = PurePosixPath(path).name
        for address in sorted(map(_plain, found)):
            name = PurePosixPath(address).name
            other = name.endswith(OWN_SUFFIXES) or NOT_TEXT.match(mimetypes.guess_type(name)[0] or "")
            if other and name != given:
                log.warning("%s is left out as not text.", printable(address))
            else:
                if address in files:
                    raise InputError(f"{printable(address)} is named twice. Name each file once.")
                _, folder, within = address.rpartition(f"/{given}/")
                files[address] = within if folder and name != given else name
    if not files:
        raise InputError(f"Spark finds no text in {printable(', '.join(paths))}. Name files with text.")
    return files if len(set(files.values())) == len(files) else {address: address for address in files}


def fetch(spark: SparkSession, files: Iterable[str], settings: SourceSettings, whole: bool) -> "RDD[Any]":
    """Rows. Files are split at line ends where that changes nothing, unless they must stay `whole`."""

    def by_line(address: str) -> bool:
        path = Path(address)
        packing = "" if bare_name(path) == path else path.suffix
        table = suffix_of(path) in NOT_BY_LINE or (
            settings.field and suffix_of(path) not in (".jsonl", ".ndjson")
        )
        return not whole and not table and packing in SPARK_UNPACKS

    frames = []
    for kind, column, split in (("text", "value", True), ("binaryFile", "content", False)):
        if chosen := [re.sub(r"[][{}*?\\]", r"\\\g<0>", file) for file in files if by_line(file) == split]:
            place = col("_metadata.file_path"), col("_metadata.file_block_start")
            frames.append(
                spark.read.format(kind).load(chosen).select(*place, col(column).cast("binary"), lit(split))
            )
    return functools.reduce(DataFrame.union, frames).rdd


def fragments(
    rows: Iterable[Any],
    files: Mapping[str, str],
    settings: SourceSettings,
    dropped: Counter[str],
    keys: list[str] | None,
) -> Iterator[str]:
    """On an executor: the text of `fetch`'s rows. With `keys`, each document's is added to it."""
    with tempfile.TemporaryDirectory() as folder:
        for (address, start, split), group in itertools.groupby(rows, lambda row: (row[0], row[1], row[3])):
            name = files[_plain(address)]
            copy = Path(folder, Path(name).name)  # the reader goes by the extension
            with copy.open("wb") as file:
                file.writelines(row[2] + b"\n" if split else row[2] for row in group)
            reader = SourceReader([File(copy, name)], settings, dropped, several=len(files) > 1)
            try:
                if keys is None:
                    yield from reader.fragments()
                else:
                    for key, text in reader.documents():
                        keys.append(key)
                        yield one_line(text)
            except InputError as error:
                where = printable(_plain(address)) + (f" from byte {start:,}" if start else "")
                raise InputError(str(error).replace(label_of(copy), where)) from None
            copy.unlink()


def _plain(address: str) -> str:
    """Spark writes a local file's address with one slash or three."""
    return re.sub("^file:/+", "file:/", unquote(address))
