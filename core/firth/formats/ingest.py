"""Takes rows from any reader: checks them, and keeps their vectors on disk instead of in memory."""

import logging
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Annotated

import numpy as np
from pydantic import Field, field_validator

from firth.build.contents import Contents
from firth.errors import InputError, option, quoted
from firth.io.atomic import drafting
from firth.io.streams import BUFFER, Stream
from firth.numerics.arrays import Array
from firth.runtime.progress import Progress
from firth.runtime.settings import Settings
from firth.storage.layout import Section

log = logging.getLogger(__name__)
MOST_DIMENSIONS = 1 << 20
LONGEST_WORD = 1 << 16  # In a binary file, a word of more bytes means that the reader is out of step.
SHOWN = 10  # So many of the rows that are left out get a warning each.
STRAY_SHARE = 0.01  # Web text leaves a few words that are not UTF-8. More mean another encoding.


def encoding_advice() -> str:
    return f"If the file has another encoding, name it, as in {option('encoding', 'latin-1')}."


class ReadSettings(Settings):
    limit: Annotated[int | None, Field(ge=1, description="Keep the first LIMIT words.")] = None
    member: Annotated[str | None, Field(description="Which file of a zip archive to read.")] = None
    field: Annotated[str | None, Field(description="The column of a table that holds the words.")] = None
    words: Annotated[Path | None, Field(description="The word list for vectors that have none.")] = None
    encoding: Annotated[
        str | None, Field(description="Of the words in a word2vec, GloVe or fastText file, if not UTF-8.")
    ] = None
    skip_bad_rows: Annotated[
        bool, Field(description="Leave out rows that cannot be read or written, and report them.")
    ] = False

    @field_validator("encoding")
    @classmethod
    def _extends_ascii(cls, name: str | None) -> str | None:
        try:
            if name is None or b"a 0.\xff".decode(name, "replace").startswith("a 0."):
                return name
        except LookupError:
            pass
        raise ValueError("Name an encoding that extends ASCII, such as latin-1 or cp1251")


@dataclass
class RowBatch:
    """Consecutive rows of a file. A row with a problem still has its word and its row of values."""

    words: Sequence[str | bytes]
    values: Array
    places: Sequence[int] | None = None  # line numbers; without them, rows are counted
    problems: Mapping[int, str] = field(default_factory=dict)  # by position: what follows the word
    counts: Array | None = None


RowBatches = Generator[RowBatch, None, None]


@dataclass
class Source:
    """What a reader is given, and what it may say of the file besides its batches."""

    path: Path
    stream: Stream
    settings: ReadSettings
    scratch: Path  # a folder with room: the output's
    items: bool = False  # whether the words are ids
    promised: int | None = None  # rows, by the file's own header
    header_line: int | None = None
    sections: dict[str, Section] = field(default_factory=dict)

    def error(self, problem: str, place: str = "") -> InputError:
        return InputError(f"{self.stream.label}{place and ', '}{place}: {problem}")

    def too_few(self, detail: str) -> InputError:
        return self.error(
            f"the header claims {self.promised} rows, more than the file holds: {detail}. "
            f"Download the file again, or pass {option('skip_bad_rows', True)} to keep the rows that are "
            "there.",
            f"line {self.header_line}" if self.header_line else "",
        )

    @contextmanager
    def on_disk(self, stream: Stream | None = None) -> Iterator[Path]:
        """The unpacked file, for a library that maps it or seeks in it. A mapping outlives the copy."""
        stream = stream or self.stream
        if stream.plain:
            yield self.path
            return
        with drafting(self.scratch) as path:
            with path.open("wb") as copy, Progress("Unpacking", stream.size) as progress:
                while data := stream.read(4 * BUFFER):
                    copy.write(data)
                    progress.advance(stream.position() - progress.done)
            yield path


class Ingest:
    def __init__(self, source: Source, spool: IO[bytes]) -> None:
        self._source, self._spool, self._settings = source, spool, source.settings
        self._words: dict[str, None] = {}
        self._counts: list[Array] = []
        self._dim = 0
        self.rows = self.skipped = self.repeated = 0
        self._first_repeat = ""
        self._undecodable: list[tuple[str, bytes]] = []

    @property
    def full(self) -> bool:
        return len(self._words) == self._settings.limit

    def add(self, batch: RowBatch) -> None:
        with np.errstate(all="ignore"):
            values = np.ascontiguousarray(batch.values, np.float32)
            doubtful = np.flatnonzero(~np.isfinite(np.vecdot(values, values))).tolist()
        nan = "has a value that is NaN, infinite or too large for float32"
        problems = {row: nan for row in doubtful if not np.isfinite(values[row]).all()} | {**batch.problems}
        unit = "line" if batch.places else "row"
        places = batch.places or range(self.rows + 1, self.rows + 1 + len(values))
        words, kept, limit = self._words, [], self._settings.limit
        encoding = self._settings.encoding or "utf-8"
        promised = None if self._settings.skip_bad_rows else self._source.promised
        for row, key in enumerate(batch.words):
            if len(words) == limit:
                break
            if self.rows == promised:
                raise self._source.error(
                    f"there are more rows than the {promised} that the header promises. "
                    f"Fix the header, or pass {option('skip_bad_rows', True)} to keep them all.",
                    f"{unit} {places[row]}",
                )
            self.rows += 1
            try:
                word = key if isinstance(key, str) else key.decode(encoding)
            except UnicodeDecodeError as error:
                word = error.object.decode(encoding, "replace")
                self._undecodable.append((f"{unit} {places[row]}", error.object))
            if row in problems or not word:
                self._reject(f"{unit} {places[row]}", word, problems.get(row, "has no word"))
            elif word in words:
                self.repeated += 1
                self._first_repeat = self._first_repeat or f"{quoted(word)}, {unit} {places[row]}"
            else:
                words[word] = None
                kept.append(row)
        self._dim = values.shape[1]
        self._spool.write((values if len(kept) == len(values) else values[kept]).reshape(-1).data)
        if batch.counts is not None:
            self._counts.append(batch.counts[kept])

    def finish(self) -> Contents:
        source, label = self._source, self._source.stream.label
        if source.promised not in (None, self.rows) and not self.full:
            if not self._settings.skip_bad_rows:
                raise source.too_few(f"it ends after {self.rows} rows")
            log.warning("%s has %d rows, though its header promises %d.", label, self.rows, source.promised)
        self._check_encoding()
        if self.skipped:
            log.warning("%s: left out %d of %d rows.", label, self.skipped, self.rows)
        if self.repeated:
            message = "%s: duplicate words: %d, such as %s. The first vector of each is kept."
            log.warning(message, label, self.repeated, self._first_repeat)
        if not self._words:
            raise InputError(f"{label} holds no vectors that can be read.")
        self._spool.flush()
        vectors = np.asarray(np.memmap(self._spool, np.float32, "r")).reshape(-1, self._dim)
        counts = np.concatenate(self._counts) if self._counts else None
        return Contents(list(self._words), vectors, counts, sections=source.sections)

    def _reject(self, place: str, word: str, problem: str) -> None:
        sentence = f"{quoted(word) if word else 'the row'} {problem}."
        if not self._settings.skip_bad_rows:
            raise self._source.error(
                f"{sentence}\nFix the row, or pass {option('skip_bad_rows', True)} to leave it out.", place
            )
        self.skipped += 1
        if self.skipped <= SHOWN:
            log.warning("Left out %s", self._source.error(sentence, place))

    def _check_encoding(self) -> None:
        if not self._undecodable:
            return
        name, advice = self._settings.encoding or "UTF-8", encoding_advice()
        foreign = [entry for entry in self._undecodable if not is_cut(entry[1])]
        sound = sum(not word.isascii() and "\ufffd" not in word for word in self._words)
        place, key = (foreign or self._undecodable)[0]
        shown = quoted(key.decode(name, "replace"))
        if len(foreign) > max(sound, STRAY_SHARE * self.rows):
            raise self._source.error(
                f"{shown} is not {name}, like {len(foreign)} words in all. {advice}", place
            )
        message = "%s: words that are not valid %s: %d, such as %s, %s. Bad bytes are read as U+FFFD. %s"
        log.warning(message, self._source.stream.label, name, len(self._undecodable), shown, place, advice)


def is_cut(key: bytes) -> bool:
    """word2vec cuts long words, even inside a character. One high byte after ASCII is rather Latin-1."""
    try:
        key.decode()
    except UnicodeDecodeError as error:
        return error.reason == "unexpected end of data" and not (key[:-1].isascii() and key[-1] >= 0xE0)
    return False
