"""An inverted index: for each term's key, the documents that hold it and how strongly."""

import itertools
import math
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from firth.documents import analysis
from firth.documents.vocabulary import vocabulary_sections
from firth.numerics.arrays import Array, Ints, blocks
from firth.runtime.progress import track
from firth.storage.layout import Section

TERMS = "term_index"
LEVELS = 255  # An entry is `document << 8 | strength`, where a strength of LEVELS stands for 1.
MOST_DOCUMENTS = 1 << 24
K1, B = 1.2, 0.75  # BM25's usual constants (Robertson and Zaragoza 2009)
BLOCK_TERMS = 1 << 18


def pack_postings(parts: Iterable[Array]) -> dict[str, Array]:
    """The arrays `keys`, `starts` and `entries`, from uint64 arrays of `key << 32 | entry`.

    The parts are sorted one at a time, so each must have higher keys than the one before.
    """
    keys, starts, entries = [], [], bytearray()
    for part in parts:
        part.sort()
        low, high = part.view(np.uint32).reshape(-1, 2).T
        firsts = np.flatnonzero(np.append(len(part) > 0, high[1:] != high[:-1]))
        keys.append(high[firsts])
        starts.append(firsts + len(entries) // 4)
        for block in blocks(len(part), 1):
            entries += low[block].tobytes()
    bounds = np.concatenate([*starts, [len(entries) // 4]])
    bounds = bounds.astype(np.uint32 if bounds[-1] < 1 << 32 else np.int64)
    return {"keys": np.concatenate(keys), "starts": bounds, "entries": np.frombuffer(entries, np.uint32)}


class Postings:
    def __init__(self, arrays: Mapping[str, Array], documents: int) -> None:
        self.arrays, self.documents = (arrays["keys"], arrays["starts"], arrays["entries"]), documents

    def entries(self, key: int) -> Array:
        keys, starts, entries = self.arrays
        place = bisect_left(keys.data, key, hi=len(keys) - 1)
        return entries[starts[place] : starts[place + 1 if keys[place] == key else place]]

    def __contains__(self, key: Any) -> bool:
        return len(self.entries(key)) > 0

    def idf(self, key: int) -> float:
        return math.log((self.documents + 1) / (len(self.entries(key)) + 0.5))


class Lists(NamedTuple):
    """List i is `values[starts[i] : starts[i + 1]]`."""

    values: Array
    starts: Ints

    def joined(self, which: Ints) -> Array:
        """The lists at these places, end to end."""
        firsts = self.starts[which]
        sizes = self.starts[which + 1] - firsts
        places = (firsts - sizes.cumsum() + sizes).repeat(sizes)
        places += np.arange(len(places))
        return np.asarray(self.values.take(places))

    def sums(self, weights: Ints) -> Ints:
        """For each list, the sum of the weights of its values. No list may be empty."""
        return np.add.reduceat(weights.astype(np.uint32)[self.values], self.starts[:-1], dtype=np.int64)


class Inverter:
    """Keeps each document as the numbers of its chunks, and analyses each distinct chunk once."""

    def __init__(self, texts: Iterable[str]) -> None:
        """Each text must hold a word."""
        chunks, words = (defaultdict[str, int](itertools.count(first).__next__) for first in (0, 1))
        numbers, starts, found, keys, sizes = array("I"), array("q", [0]), array("I"), [], [[0]]
        for text in texts:
            numbers.extend(map(chunks.__getitem__, text.split()))
            starts.append(len(numbers))
        words[analysis.END], distinct = 0, list(chunks)
        for block in (distinct[part] for part in track("Finding words", [*blocks(len(chunks), 1, 10_000)])):
            found.extend(map(words.__getitem__, analysis.words(text := analysis.END.join([*block, ""]))))
            block_keys, owners = analysis.ngrams(analysis.loosened(analysis.fold(text)))
            keys.append(block_keys)
            sizes.append(np.bincount(owners, minlength=len(block)).tolist())
        stream, self.words = np.asarray(found), list(words)[1:]
        ends = np.flatnonzero(stream == 0) - np.arange(len(chunks))
        # A document is a list of chunks, and a chunk is a list of words and a list of n-grams.
        self.documents = Lists(np.asarray(numbers), np.asarray(starts))
        self.word_lists = Lists(stream[stream > 0] - 1, np.append(0, ends))
        self._ngrams = Lists(np.concatenate(keys), np.concatenate(sizes).cumsum())

    def sections(self) -> dict[str, Section]:
        documents, (numbers, starts) = self.documents, self.word_lists
        counts = np.bincount(numbers, np.bincount(documents.values).repeat(np.diff(starts))).astype(int)
        sections, stem_numbers = vocabulary_sections(self.words, counts)
        stems = Lists(stem_numbers[numbers], starts)
        kinds = {"words": stems, "n-grams": self._ngrams, "pairs": stems}
        return sections | {
            TERMS: Section(pack_postings(_entries(documents, *kind) for kind in kinds.items()))
        }


def _entries(documents: Lists, kind: str, by_chunk: Lists) -> Array:
    """`key << 32 | entry` for each distinct term in each document."""
    lengths, entries = documents.sums(np.diff(by_chunk.starts)), bytearray()
    # For each document, the count at which a term has half its full strength in BM25.
    halfway = K1 * (1 - B + B * lengths / max(lengths.mean(), 1e-9))
    cuts = np.flatnonzero(np.diff(lengths.cumsum() // BLOCK_TERMS)) + 1
    for first, last in track(f"Indexing {kind}", [*itertools.pairwise([0, *cuts, len(lengths)])]):
        keys = by_chunk.joined(documents.values[documents.starts[first] : documents.starts[last]].astype(int))
        owners = np.arange(first, last, dtype=np.uint32).repeat(lengths[first:last])
        if kind == "pairs":
            together = owners[1:] == owners[:-1]
            keys, owners = analysis.pair_key(keys[:-1], keys[1:])[together], owners[1:][together]
        packed, counts = np.unique(keys.astype(np.uint64) << 24 | owners, return_counts=True)
        strengths = LEVELS * counts / (counts + halfway[packed.view(np.int64) & (MOST_DOCUMENTS - 1)])
        entries += (packed << 8 | np.maximum(strengths + 0.5, 1).astype(np.uint8)).data
    return np.frombuffer(entries, np.uint64)
