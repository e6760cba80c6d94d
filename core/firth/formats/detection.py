"""Tells a file's format by its content, since names mislead: .bin and .txt each stand for several."""

import codecs
import re
from collections.abc import Callable
from typing import NamedTuple

from firth.errors import InputError
from firth.formats import fasttext, magnitude, numpy_files, parquet, table, text, word2vec_binary
from firth.formats.ingest import RowBatches, Source
from firth.io.delimited import IN_QUOTES
from firth.io.records import PARQUET_SIGNATURE
from firth.io.streams import not_utf8, suffix_of


class FormatReader(NamedTuple):
    name: str
    read: Callable[[Source], RowBatches]
    options: tuple[str, ...] = ("encoding",)  # Of `FORMAT_OPTIONS`, those that it takes.


FORMAT_OPTIONS = {"encoding", "field", "words"}
NPZ = FormatReader("npz", numpy_files.read_npz, ("words",))
TABLE = FormatReader("table", table.read, ("field", "words"))
SIGNED = {
    magnitude.SIGNATURE: FormatReader("Magnitude", magnitude.read, ()),
    numpy_files.SIGNATURE: FormatReader("npy", numpy_files.read_npy, ("words",)),
    PARQUET_SIGNATURE: FormatReader("Parquet", parquet.read, ("field",)),
}
JSON_RECORDS = re.compile(rb'(\xef\xbb\xbf)?\s*\{\s*"[^\n]*\}\s*\n\s*\{')
# What people have in place of vectors.
MISTAKES = {
    rb"\x80[\x02-\x05]": "is a Python pickle, which could run code when loaded, so firth never opens one. "
    "If it is gensim's, export it there with save_word2vec_format (or save_facebook_model for FastText).",
    rb"version https://git-lfs": "is a Git LFS pointer, not the model itself. Run git lfs pull.",
    rb"(?i)\s*(<!doctype html|<\?xml|<(html|head)[^\n]*[<>]\s*<)": "is an HTML page, not vectors. "
    "The download probably failed: open it in a browser to see why.",
    rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:': "is JSON, which firth converts only with one word a line. "
    "Load it in Python, and call firth.write(path, words, vectors).",
    rb'(?s).{4}\0{4}\{"': "is a safetensors file that firth did not write. "
    "Load it in Python, and call firth.write(path, words, vectors).",
    # Rows, dimensions, shortest and longest n-gram, hashes, seed, and the marks around a word.
    rb"(\d+ ){6}[^\w\s]+ [^\w\s]+ ?\r?\n0 ": "is floret's table of hash buckets, which has no words. "
    "Convert the .vec file that floret wrote beside it.",
    rb"(?s).{257}ustar": "is a tar archive. Unpack it, and convert the file inside.",
    rb"PK\x03\x04|7z\xbc\xaf|Rar!\x1a": "is an archive that firth cannot open as it is. Unpack it first.",
}


def reader_for(source: Source) -> FormatReader:
    stream = source.stream
    head = stream.peek()
    for signature, reader in SIGNED.items():
        if head.startswith(signature):
            return reader
    if fasttext.recognises(head):
        return FormatReader("fastText", fasttext.read)
    if JSON_RECORDS.match(head):
        return TABLE
    for pattern, message in MISTAKES.items():
        if re.match(pattern, head.removeprefix(codecs.BOM_UTF8)[:1000]):
            raise InputError(f"{stream.label} {message}")
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise not_utf8(stream.label, 1)
    if not (lines := text.head_lines(stream)):
        raise InputError(f"{stream.label} is empty. Download or write it again.")
    binary = re.search(rb"[\x00-\x08]", head[:4096]) is not None
    if text.HEADER.fullmatch(lines[0]):
        binary = (
            binary or suffix_of(source.path) == ".bin" or "\ufffd" in head[:4096].decode(errors="replace")
        )
        if binary and not _mostly_spaced(lines[1:]):
            return FormatReader("word2vec binary", word2vec_binary.read)
        return FormatReader("word2vec text", text.read)
    if _mostly_spaced(lines) and not source.settings.words and not _is_table(lines):
        return FormatReader("GloVe text", text.read)
    if binary:
        raise InputError(f"{stream.label} is in no format that firth knows. firth convert --help lists them.")
    return TABLE


def _mostly_spaced(lines: list[bytes]) -> bool:
    """Do the lines end in numbers that only white space sets apart?"""
    ends = [line.rsplit(None, 2) for line in lines]
    numbers = sum(
        len(end) > 1 and bool(text.NUMBER.fullmatch(end[-1])) and not re.search(rb'[\w"][,;|]$', end[-2][-2:])
        for end in ends
    )
    return 2 * numbers >= len(lines) > 0 and numbers > 0


def _is_table(lines: list[bytes]) -> bool:
    """Does a file of spaced numbers have a heading, words in quotes, or no words?"""
    rows = [re.split("\t" if b"\t" in line else " +", line.decode(errors="replace")) for line in lines]
    firsts = [cells[0] for cells in rows]
    return (
        (b"\t" in lines[-1] and table.is_heading(rows[0], b"." in lines[-1]))
        or all(map(IN_QUOTES.match, firsts))
        or table.are_values(firsts)
    )
