"""Finds the corpus's files. Spark's own listing hides names that begin with `_`, and fails on a colon."""

import glob
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

from pyspark.sql import SparkSession

from firth.errors import InputError, printable
from firth_trainer.corpus import sources

LOCAL = "file:"
ALTERNATIVES = re.compile(r"\{([^{}]*)\}")


class CorpusFile(NamedTuple):
    address: str  # as in file:/data/a.txt, with nothing escaped
    name: str  # as in a document's key
    size: int
    found: bool  # Whether it was found in a folder, and not named itself.

    @property
    def path(self) -> Path | None:
        """Its path, if it is on a disk that every machine has."""
        return Path(self.address.removeprefix(LOCAL)) if self.address.startswith(LOCAL) else None

    @property
    def suits_spark(self) -> bool:
        name = PurePosixPath(self.address).name
        path = re.sub(r"^[^:]*:(//[^/]*)?", "", self.address)
        return not (name.startswith(("_", ".")) or name.endswith("._COPYING_") or ":" in path)


class Storage:
    """Hadoop's file systems, as the session has them configured."""

    def __init__(self, spark: SparkSession) -> None:
        session: Any = spark
        self._hadoop = session._jvm.org.apache.hadoop.fs
        self._config = session._jsparkSession.sessionState().newHadoopConf()

    def find(self, paths: Sequence[str]) -> list[CorpusFile]:
        """The files that local training would read, in the same order and under the same names."""
        files = [
            file
            for path in paths
            for file in (self._local(path) if self._is_local(path) else self._remote(path))
        ]
        if not files:
            raise InputError(f"Spark finds no text in {printable(', '.join(paths))}. Name files with text.")
        address, count = Counter(file.address for file in files).most_common(1)[0]
        if count > 1:
            raise InputError(f"{printable(address)} is named twice. Name each file once.")
        if len({file.name for file in files}) < len(files):
            return [file._replace(name=file.address) for file in files]
        return files

    def first_bytes(self, file: CorpusFile, count: int) -> bytes:
        place = self._hadoop.Path(file.address)
        with closing(place.getFileSystem(self._config).open(place)) as stream:
            return bytes(stream.readNBytes(count))

    def _is_local(self, path: str) -> bool:
        default = self._hadoop.FileSystem.getDefaultUri(self._config).getScheme()
        return path.startswith(LOCAL) or (default == "file" and not re.match(r"[a-z][a-z0-9+.-]*:/", path))

    def _local(self, given: str) -> Iterator[CorpusFile]:
        path = re.sub("^file:/+", "/", given)
        patterns = (sorted(glob.glob(pattern)) for pattern in _without_braces(path))  # noqa: PTH207
        if not (found := [path] if Path(path).exists() else [match for some in patterns for match in some]):
            raise _missing(given)
        for file, name, inside in sources.find_files(found):
            yield CorpusFile(f"{LOCAL}{file.parent.resolve() / file.name}", name, file.stat().st_size, inside)

    def _remote(self, given: str) -> Iterator[CorpusFile]:
        place = self._hadoop.Path(given)
        system = place.getFileSystem(self._config)
        if not (matches := system.globStatus(place)):
            raise _missing(given)
        for match in matches:
            root, files, listing = match.getPath().toString(), {}, system.listFiles(match.getPath(), True)
            while listing.hasNext():
                status = listing.next()
                address, size = status.getPath().toString(), status.getLen()
                name = Path(address.removeprefix(root).lstrip("/") or Path(root).name)
                if size and (address == root or not any(map(sources.is_hidden, name.parts))):
                    files[name] = CorpusFile(address, str(name), size, address != root)
            for file in map(files.__getitem__, sources.texts_among(files) if match.isDirectory() else files):
                if not file.suits_spark:
                    raise InputError(
                        f"Spark cannot read {printable(file.address)}, because its name begins with _, "
                        "or its path holds a colon. Rename it, or name the other files with a glob."
                    )
                yield file


def _without_braces(pattern: str) -> list[str]:
    """Hadoop's globs have alternatives, as in {a,b}.txt, which Python's lack."""
    if not (match := ALTERNATIVES.search(pattern)):
        return [pattern]
    before, after = pattern[: match.start()], pattern[match.end() :]
    return [found for choice in match[1].split(",") for found in _without_braces(before + choice + after)]


def _missing(path: str) -> InputError:
    return InputError(f"Spark finds no file or folder {printable(path)}. Check the path.")
