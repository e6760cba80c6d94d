"""A corpus as word ids in a temporary file, so that memory follows the vocabulary alone."""

import os
import tempfile
import weakref
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from firth.build.contents import Contents
from firth.numerics.arrays import Array, Matrix, top_k
from firth.storage.layout import Section
from firth.tokenization.tokenizer import DEFAULT

# These markers stand among the ids, and no window reaches across one.
END = -1  # This follows each text.
GAP = -2  # On request, this stands where a rare word was dropped.
STOP = -3  # On request, this follows each sentence.
DROP = -4  # In a renumbering, this leaves the id out.
MARKERS = (STOP, GAP, END)  # In a table that ends with these, table[marker] is the marker.


class Piece(NamedTuple):
    start: int
    stop: int
    text: int  # the number of the text in which it starts


class IdFile:
    """int32 ids. The file has no name, so it goes with the process however that ends."""

    def __init__(self, folder: Path | None = None) -> None:
        self.folder, self._size, self.texts = folder, 0, 0
        self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def __len__(self) -> int:
        return self._size

    def append(self, ids: Array) -> None:
        self._file.write(np.ascontiguousarray(ids, np.int32).data)
        self._file.flush()
        self._size += ids.size
        self.texts += int(np.count_nonzero(ids == END))

    def read(self, start: int, stop: int) -> Array:
        """A writable copy. Any thread may call this."""
        ids = np.empty(min(stop, self._size) - start, np.int32)
        view, done = ids.data.cast("B"), 0
        while done < len(view):  # One call reads 2 GB at most.
            done += os.preadv(self._file.fileno(), [view[done:]], 4 * start + done)
        return ids

    def blocks(self, size: int = 1 << 20, whole_texts: bool = False) -> Iterator[Array]:
        """All the ids, up to `size` at a time, cut at a text's end.

        A text that is longer is cut anywhere or, with `whole_texts`, makes a longer block.
        """
        start, length = 0, size
        while start < self._size:
            ids = self.read(start, start + length)
            if start + length < self._size:
                ends = ids == END
                if (last := ends.tobytes().rfind(1)) >= 0:
                    ids = ids[: last + 1]
                elif whole_texts:
                    length *= 2
                    continue
            start, length = start + len(ids), size
            yield ids

    def pieces(self, size: int, whole_texts: bool = False) -> list[Piece]:
        """The places of `blocks`, to `read` in any order."""
        pieces, start, text = [], 0, 0
        for ids in self.blocks(size, whole_texts):
            pieces.append(Piece(start, start + len(ids), text))
            start, text = start + len(ids), text + int(np.count_nonzero(ids == END))
        return pieces


@dataclass(frozen=True)
class Vocabulary:
    """Words by falling count, and then in the order of their text. A word's id is its place."""

    words: list[str]
    counts: Array

    def __len__(self) -> int:
        return len(self.words)


def rank(tokens: Sequence[str], counts: Array, kept: Array, most: int | None = None) -> Array:
    """The places of the `kept` tokens (a mask), in a vocabulary's order."""
    by_text = np.array(sorted(np.flatnonzero(kept).tolist(), key=tokens.__getitem__), np.int64)
    return by_text[top_k(counts[by_text], most or len(by_text))]


@dataclass(frozen=True)
class Corpus:
    vocabulary: Vocabulary
    ids: IdFile  # On Spark this is empty, and only has the number of texts.
    tokenizer: str = DEFAULT
    items: bool = False
    keys: list[str] | None = None  # of each text, on request
    texts: list[str] | None = None  # on request
    contexts: Vocabulary | None = None  # With dependency arcs, the ids are pairs of a word and a context.
    sections: dict[str, Section] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)  # what was read, and what was dropped

    def without(self, isolated: Array) -> tuple[Self, Array]:
        """The corpus whose vocabulary lacks these words, which had no context, and the ids that are left."""
        kept = np.delete(np.arange(len(self.vocabulary)), isolated)
        words = [self.vocabulary.words[word] for word in kept.tolist()]
        vocabulary = Vocabulary(words, self.vocabulary.counts[kept])
        dropped = self.summary["dropped"] | {"words_without_context": len(isolated)}
        summary = self.summary | {"words": len(kept), "dropped": dropped}
        return replace(self, vocabulary=vocabulary, summary=summary), kept

    def contents(self, vectors: Matrix, made: dict[str, Any], **sections: Section) -> Contents:
        """A model of this corpus's words."""
        return Contents(
            self.vocabulary.words,
            vectors,
            self.vocabulary.counts,
            items=self.items,
            tokenizer=self.tokenizer,
            sections=self.sections | sections,
            made=[made | self.summary],
        )
