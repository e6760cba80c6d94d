"""fastText's .bin, with or without the magic number of 2017. The n-gram vectors are mapped, not loaded."""

import logging
import mmap
import re
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from firth.errors import InputError, quoted
from firth.formats.ingest import LONGEST_WORD, MOST_DIMENSIONS, RowBatch, RowBatches, Source, encoding_advice
from firth.numerics.arrays import Array, Floats, blocks
from firth.oov.subwords import SUBWORDS, subwords_section
from firth.tokenization.ngrams import ngram_buckets

log = logging.getLogger(__name__)
MAGIC = struct.pack("<i", 793712314)
# floret keeps the magic number. Where fastText has an update rate, it has its mode and its number of hashes.
FLORET = re.compile(re.escape(MAGIC) + rb".{48}[\x01\x02]\0{3}[\x01-\x04]\0{3}", re.DOTALL)
NEWEST_VERSION = 12
ARGUMENTS = "<12id"
SUPERVISED = 3
LONGEST_NGRAM = 100  # The default is 6, so a header that claims more than this is damaged.
END_OF_LINE = b"</s>"  # This is the one word that has no n-grams.


def recognises(head: bytes) -> bool:
    if head.startswith(MAGIC) or len(head) < struct.calcsize(ARGUMENTS):
        return head.startswith(MAGIC)
    dim, *_, loss, model, _, _, _, _, _ = struct.unpack_from(ARGUMENTS, head)
    return bool(0 < dim <= MOST_DIMENSIONS and 0 < loss <= 4 and 0 < model <= SUPERVISED)


class _Cursor:
    def __init__(self, source: Source) -> None:
        with source.on_disk() as path, path.open("rb") as file:
            self.data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        self.at, self._source = 0, source

    def skip(self, size: int, what: str) -> int:
        if not 0 <= size <= len(self.data) - self.at:
            raise self.damaged(f"it claims {size} bytes for {what}, more than the file holds")
        self.at += size
        return self.at - size

    def take(self, layout: str, what: str) -> tuple[Any, ...]:
        return struct.unpack_from(layout, self.data, self.skip(struct.calcsize(layout), what))

    def damaged(self, why: str) -> InputError:
        return self._source.error(f"this fastText model is cut short or damaged: {why}. Download it again.")


def read(source: Source) -> RowBatches:
    if FLORET.match(source.stream.peek()):
        raise source.error("this is a floret model, not fastText's. Convert the .vec file written beside it.")
    cursor = _Cursor(source)
    version = cursor.take("<2i", "the header")[1] if cursor.data[:4] == MAGIC else None
    if version is not None and version > NEWEST_VERSION:
        raise source.error(
            f"firth cannot read version {version} of fastText's format. Convert the .vec file."
        )
    dim, *_, model, buckets, shortest, longest, _, _ = cursor.take(ARGUMENTS, "the header")
    if not (0 < dim <= MOST_DIMENSIONS and buckets >= 0 and shortest >= 0 and 0 <= longest <= LONGEST_NGRAM):
        raise cursor.damaged(
            f"it claims {dim} dimensions, {buckets} buckets and n-grams up to {longest} long"
        )
    words, counts = _dictionary(cursor, version is not None)
    if version is not None and cursor.take("<?", "the header")[0]:
        raise source.error("this fastText model is quantized (.ftz). Convert the .bin that it was made from.")
    rows = _matrix(cursor, dim, "the vectors")
    if len(rows) != len(words) + buckets:
        raise cursor.damaged(f"it has {len(rows)} vectors for {len(words)} words and {buckets} buckets")
    cursor.skip(version is not None, "the output layer")
    _matrix(cursor, dim, "the output layer")  # It is unused, but a file that lacks it is cut short.
    hashing = None
    if buckets and longest >= max(1, shortest) and (version, model) != (11, SUPERVISED):  # as fastText loads
        hashing = max(1, shortest), longest, buckets
        source.sections[SUBWORDS] = subwords_section(rows[len(words) :].view("<f4"), *hashing)
    names = _decoded(source, words)
    source.promised = len(words) - words.count(b"")  # fastText may add an empty word of its own.
    for block in blocks(len(words), dim, 1 << 21):
        vectors = rows[block].copy().view("<f4")
        if hashing:
            _average_in_ngrams(vectors, words[block], rows[len(words) :], *hashing)
        real = np.flatnonzero([bool(word) for word in words[block]])
        yield RowBatch(list(filter(None, names[block])), vectors[real], counts=counts[block][real])


def _decoded(source: Source, words: list[bytes]) -> list[str]:
    """To fastText a word is any bytes. Those that are not text become escapes, as they do in gensim."""
    encoding = source.settings.encoding or "UTF-8"
    names = [word.decode(encoding, "backslashreplace") for word in words]
    if odd := [name for name, word in zip(names, words, strict=True) if name.count("\\") > word.count(b"\\")]:
        message = "%s: words that are not valid %s: %d, such as %s. %s"
        log.warning(message, source.stream.label, encoding, len(odd), quoted(odd[0]), encoding_advice())
    return names


def _dictionary(cursor: _Cursor, may_be_pruned: bool) -> tuple[list[bytes], Array]:
    size, word_count, labels, _ = cursor.take("<3iq", "the header")
    pruned = cursor.take("<q", "the header")[0] if may_be_pruned else -1
    if min(word_count, labels) < 0 or size != word_count + labels or 10 * size > len(cursor.data):
        raise cursor.damaged(f"it claims {word_count} words and {labels} labels, more than the file holds")
    words, counts = [], []
    for entry in range(size):
        if (end := cursor.data.find(b"\0", cursor.at, cursor.at + LONGEST_WORD)) < 0:
            raise cursor.damaged(f"word {entry + 1} has no end")
        word, cursor.at = cursor.data[cursor.at : end], end + 1
        count, is_label = cursor.take("<qb", "the words")
        if count < 0 or is_label != (entry >= word_count):
            raise cursor.damaged(f"word {entry + 1} is malformed")
        words.append(word)
        counts.append(count)
    cursor.skip(8 * max(0, pruned), "the pruned n-grams")
    return words[:word_count], np.array(counts[:word_count], np.int64)


def _matrix(cursor: _Cursor, dim: int, what: str) -> Array:
    """As rows of bytes, since the values are not aligned, and numpy gathers unaligned numbers slowly."""
    rows, columns = cursor.take("<2q", what)
    if rows and columns != dim:
        raise cursor.damaged(f"it has {columns} dimensions in {what}, but {dim} in the header")
    return np.ndarray((rows, 4 * dim), np.uint8, cursor.data, cursor.skip(rows * 4 * dim, what))


def _average_in_ngrams(vectors: Floats, words: Sequence[bytes], table: Array, *hashing: int) -> None:
    """A word's vector is the mean of its own row and those of its n-grams."""
    ids, offsets = ngram_buckets(words, *hashing)
    lengths = np.diff(offsets) * [word != END_OF_LINE for word in words]
    with np.errstate(all="ignore"):
        for length in np.unique(lengths[lengths > 0]).tolist():
            alike = np.flatnonzero(lengths == length)
            for some in blocks(len(alike), length * vectors.shape[1]):
                chosen = ids[offsets[alike[some], None] + np.arange(length)]
                vectors[alike[some]] += table[chosen].view("<f4").sum(axis=1)
        vectors /= (lengths + 1)[:, None]
