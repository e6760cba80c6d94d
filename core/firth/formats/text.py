"""A word and its numbers on each line: word2vec text and .vec, with a header, and GloVe, without."""

import codecs
import itertools
import re
from collections.abc import Iterator
from statistics import mode
from typing import IO

from firth.build.contents import Contents
from firth.errors import LimitError
from firth.formats.ingest import MOST_DIMENSIONS, RowBatch, RowBatches, Source
from firth.formats.numbers import format_rows, parse_rows
from firth.io.atomic import OutputKind
from firth.io.streams import BUFFER, LONGEST_LINE, Stream, too_long
from firth.numerics.arrays import blocks
from firth.runtime.threads import allowed_threads, in_parallel

HEADER = re.compile(rb"[ \t]*([0-9]{1,30})[ \t]+([0-9]{1,30})\s*")
NUMBER = re.compile(rb"[-+]?(?:(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:e[-+]?[0-9]++)?|nan|inf|infinity)", re.I)
QUOTED = re.compile(rb'"(?:[^"]*+"")+[^"]*+"')  # as pandas writes a word that holds a quote
MOST_THREADS = 4  # Each holds two blocks of lines in memory.
SAMPLE_ROWS = 50
DECIMAL = rb"-?[0-9]++(?:\.[0-9]++(?:e[-+]?[0-9]++)?|e[-+]?[0-9]++)"  # A whole number may be an id.
# A word and its values, or the first hundred of them.
ROW = rb"[^ \n]++(?:(?: %b){100}|(?: %b)+ ?\r?(?:\n|\Z))" % (DECIMAL, DECIMAL)
WORD2VEC = OutputKind.starting_with("a word2vec text file", rb"[0-9]+ [0-9]+ ?\r?\n" + ROW)
GLOVE = OutputKind.starting_with("a GloVe text file", ROW)


def head_lines(stream: Stream) -> list[bytes]:
    """The first lines that are not blank, without consuming them."""
    head = stream.peek()
    lines = head.removeprefix(codecs.BOM_UTF8).splitlines()
    whole = lines[:-1] if len(head) == BUFFER and len(lines) > 1 else lines
    return list(itertools.islice(filter(bytes.strip, whole), SAMPLE_ROWS))


def trailing_numbers(line: bytes) -> int:
    """How many fields at the line's end, its first aside, are numbers."""
    return sum(1 for _ in itertools.takewhile(NUMBER.fullmatch, line.split()[:0:-1]))


def take_header(source: Source, header: re.Match[bytes], line: int) -> int:
    """Notes the promised rows, and gives the dimensions. Nothing is ever allocated on their word."""
    source.promised, source.header_line, dim = int(header[1]), line, int(header[2])
    if not 0 < dim <= MOST_DIMENSIONS:
        problem = f"the header claims {dim} dimensions. firth reads 1 to {MOST_DIMENSIONS}. Fix the header."
        raise LimitError(str(source.error(problem, f"line {line}")))
    size, settings = source.stream.size, source.settings
    if source.stream.plain and size and source.promised > size and not settings.skip_bad_rows:
        raise source.too_few(f"it has only {size} bytes")
    return dim


def read(source: Source) -> RowBatches:
    stream, head = source.stream, source.stream.peek()
    sample, ending = head_lines(stream), b"\r" if b"\r" in head and b"\n" not in head else b"\n"
    if header := HEADER.fullmatch(sample[0]):
        first = 1 + stream.read(head.index(sample[0]) + len(sample[0])).count(ending)
        dim = take_header(source, header, first)
    else:
        stream.read(len(codecs.BOM_UTF8) if head.startswith(codecs.BOM_UTF8) else 0)
        first, dim = 1, max(1, mode(map(trailing_numbers, sample)))
    parts, threads = _blocks_of_lines(stream, first, ending), min(MOST_THREADS, allowed_threads())
    # Parsing releases the GIL. Reading stays on this thread, a few blocks ahead.
    yield from in_parallel(lambda part: _parse(*part, dim), parts, threads)


def _blocks_of_lines(stream: Stream, first: int, ending: bytes) -> Iterator[tuple[int, list[bytes]]]:
    """Each block of lines, with the number of its first."""
    rest = b""
    while data := stream.read(2 * BUFFER):
        lines = data.split(ending)
        lines[0] = rest + lines[0]
        if len(rest := lines.pop()) > LONGEST_LINE:
            raise too_long(stream.label, first)
        yield first, lines
        first += len(lines)
    yield first, [rest]


def _parse(first: int, lines: list[bytes], dim: int) -> RowBatch:
    places = [place for place, line in enumerate(lines, first) if line and not line.isspace()]
    lines = [lines[place - first].rstrip() for place in places]
    cuts = list(map(_cut_at_first_gap, lines))
    words = [word for word, _ in cuts]
    values, problems = parse_rows([row for _, row in cuts], b" ", dim)
    if odd := [at for at, word in enumerate(words) if at in problems or not word]:
        cuts = [_cut_from_the_end(lines[at], dim) for at in odd]
        values[odd], left = parse_rows([row for _, row in cuts], b" ", dim)
        problems = {odd[at]: problem for at, problem in left.items()}
        for at, (word, _) in zip(odd, cuts, strict=True):
            words[at] = word
    return RowBatch(words, values, places, problems)


def _cut_at_first_gap(line: bytes) -> tuple[bytes, bytes]:
    """The word, and its values between spaces."""
    word, tab, row = line.partition(b"\t")
    if not tab:
        return line.partition(b" ")[::2]
    return word[1:-1].replace(b'""', b'"') if QUOTED.fullmatch(word) else word, row.replace(b"\t", b" ")


def _cut_from_the_end(line: bytes, dim: int) -> tuple[bytes, bytes]:
    """For a line with padding, or with spaces in its word."""
    fields = line.split()
    if len(fields) == dim and line[:1].isspace() and NUMBER.fullmatch(fields[0]):  # a space, or no word
        return line[: line.index(fields[0]) - 1], b" ".join(fields)
    if len(fields) <= dim or any(_is_value(extra, fields[-dim:]) for extra in fields[1:-dim]):
        return fields[0], b" ".join(fields[1:])
    return line.rsplit(None, dim)[0].lstrip(), b" ".join(fields[-dim:])


def _is_value(field: bytes, values: list[bytes]) -> bool:
    """Is it one number too many, or part of a word with spaces, as in "route 66"?"""
    whole = field.isdigit() and field != b"0" and all(b"." in value for value in values[:100])
    return NUMBER.fullmatch(field) is not None and not whole


def write_word2vec(file: IO[bytes], contents: Contents) -> None:
    file.write(b"%d %d\n" % contents.vectors.shape)
    write_glove(file, contents)


def write_glove(file: IO[bytes], contents: Contents) -> None:
    for block in blocks(*contents.vectors.shape):
        rows = zip(contents.words[block], format_rows(contents.vectors[block], b" "), strict=True)
        file.write(b"".join(b"%b %b\n" % (word.encode(), row) for word, row in rows))
