"""Turns documents into the sections that search them by their terms."""

import itertools
from array import array
from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from firth.documents import analysis
from firth.documents.postings import LEVELS, MOST_DOCUMENTS, TERMS, pack_postings
from firth.documents.vocabulary import vocabulary_sections
from firth.numerics.arrays import Array, Ints
from firth.runtime.progress import Progress
from firth.storage.layout import Section

K1, B = 1.2, 0.75  # BM25's usual constants (Robertson and Zaragoza 2009)
BLOCK_TERMS = 1 << 18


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
        words[analysis.END], remaining = 0, iter(chunks)
        with Progress("Finding words", len(chunks)) as progress:
            while block := list(itertools.islice(remaining, 10_000)):
                found.extend(map(words.__getitem__, analysis.words(text := analysis.END.join([*block, ""]))))
                block_keys, owners = analysis.ngrams(analysis.loosened(analysis.fold(text)))
                keys.append(block_keys)
                sizes.append(np.bincount(owners, minlength=len(block)).tolist())
                progress.advance(len(block))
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
        kinds = (stems, False), (self._ngrams, False), (stems, True)
        with Progress("Indexing terms", len(kinds) * (len(documents.starts) - 1)) as progress:
            arrays = pack_postings(_entries(documents, *kind, progress) for kind in kinds)
        return sections | {TERMS: Section(arrays)}


def _entries(documents: Lists, by_chunk: Lists, paired: bool, progress: Progress) -> Array:
    """`key << 32 | entry` for each distinct term in each document."""
    lengths, entries = documents.sums(np.diff(by_chunk.starts)), bytearray()
    # For each document, the count at which a term has half its full strength in BM25.
    halfway = K1 * (1 - B + B * lengths / max(lengths.mean(), 1e-9))
    cuts = np.flatnonzero(np.diff(lengths.cumsum() // BLOCK_TERMS)) + 1
    for first, last in itertools.pairwise([0, *cuts.tolist(), len(lengths)]):
        keys = by_chunk.joined(documents.values[documents.starts[first] : documents.starts[last]].astype(int))
        owners = np.arange(first, last, dtype=np.uint32).repeat(lengths[first:last])
        if paired:
            together = owners[1:] == owners[:-1]
            keys, owners = analysis.pair_key(keys[:-1], keys[1:])[together], owners[1:][together]
        packed, counts = np.unique(keys.astype(np.uint64) << 24 | owners, return_counts=True)
        strengths = LEVELS * counts / (counts + halfway[packed.view(np.int64) & (MOST_DOCUMENTS - 1)])
        entries += (packed << 8 | np.maximum(strengths + 0.5, 1).astype(np.uint8)).data
        progress.advance(last - first)
    return np.frombuffer(entries, np.uint64)
