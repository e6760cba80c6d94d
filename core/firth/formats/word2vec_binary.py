"""word2vec's binary format: a header line, then each word, a space and its float32 values."""

import re
from typing import IO

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from firth.build.contents import Contents
from firth.formats.ingest import LONGEST_WORD, RowBatch, RowBatches, Source, is_cut
from firth.formats.text import HEADER, ROW, take_header
from firth.io.atomic import OutputKind
from firth.io.streams import BUFFER
from firth.numerics.arrays import Array, blocks

# Nothing marks a row's end, so a space inside a word, or a wrong header, puts the reader out of step.
# What it then takes for values is absurdly large, and what it takes for a word holds bytes of values.
ABSURD = 1e18
IN_STEP = (
    "the rows are out of step here: a word holds a space, the header's dimensions are wrong, or the "
    "values are not float32. Export the vectors again, as text."
)
REST_OF_WORD = re.compile(rb"[\w.'&@\x80-\xff-]{1,40} ")
CONTROL = re.compile(rb"[\x00-\x08\n]")
KIND = OutputKind.starting_with(
    "a word2vec binary file", rb"[0-9]+ [0-9]+\n(?!%b)[^ ]+ .{0,400}?[\x00-\x08\x80-\xff]" % ROW
)


def read(source: Source) -> RowBatches:
    if not (header := HEADER.fullmatch(source.stream.readline(100))):
        raise source.error("this is not word2vec's header of rows and dimensions.", "line 1")
    width = 4 * take_header(source, header, 1)
    data, done, previous = b"", 0, b""
    while more := source.stream.read(max(BUFFER, width)):
        data, at, words, starts = data + more, 0, [], []
        last = max(0, len(data) - width)
        while (space := data.find(b" ", at, last)) >= 0:
            words.append(data[at:space].lstrip(b"\r\n"))
            starts.append(space + 1)
            at = space + 1 + width
        if words:
            rows = sliding_window_view(np.frombuffer(data, np.uint8), width)[starts]
            values = rows.view("<f4")
            sound = min(_sound_words(words, rows, previous), _sound_values(values))
            yield RowBatch(words[:sound], values[:sound])
            if sound < len(words):
                raise source.error(IN_STEP, f"row {done + sound + 1}")
            data, done, previous = data[at:], done + len(words), rows[-1].tobytes()
        if len(data) > width + LONGEST_WORD:
            raise source.error(IN_STEP, f"row {done + 1}")
    if data.strip():
        if done == source.promised:
            raise source.error(f"{len(data)} bytes follow the last row, so {IN_STEP}", f"row {done}")
        if not source.settings.skip_bad_rows:
            raise source.too_few(f"it ends after {done} rows, cut short inside the next")
        yield RowBatch([data.split(b" ")[0].strip()], np.zeros((1, width // 4)), problems={0: "is cut short"})


def _sound_values(values: Array) -> int:
    """The number of rows before the first absurd one. NaN and infinity are left to the common check."""
    with np.errstate(all="ignore"):
        doubtful = np.flatnonzero(~(np.vecdot(values, values) < ABSURD**2))
        absurd = (np.isfinite(values[doubtful]) & (np.abs(values[doubtful]) > ABSURD)).any(axis=1)
    return int(doubtful[absurd][0]) if absurd.any() else len(values)


def _sound_words(words: list[bytes], rows: Array, previous: bytes) -> int:
    if _is_text(b" ".join(words)):
        return len(words)
    for row, word in enumerate(words):
        if not _is_text(word) and not is_cut(word):
            rest = REST_OF_WORD.match(rows[row - 1, :41].tobytes() if row else previous)
            if b"\0" in word or b"\n" in word or (rest and _is_text(rest[0])):
                return row
    return len(words)


def _is_text(data: bytes) -> bool:
    return not CONTROL.search(data) and "\ufffd" not in data.decode(errors="replace")


def write(file: IO[bytes], contents: Contents) -> None:
    file.write(b"%d %d\n" % contents.vectors.shape)
    for block in blocks(*contents.vectors.shape):
        rows = zip(contents.words[block], np.asarray(contents.vectors[block], "<f4"), strict=True)
        file.write(b"".join(b"%b %b\n" % (word.encode(), row.tobytes()) for word, row in rows))
