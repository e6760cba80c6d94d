"""Turns documents into the sections that search them by their terms."""

import itertools
from array import array
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from firth.documents import analysis
from firth.documents.postings import LEVELS, MOST_DOCUMENTS, TERMS, pack_postings, run_starts
from firth.documents.vocabulary import vocabulary_sections
from firth.numerics.arrays import Array, Ints, blocks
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


def numbering() -> defaultdict[str, int]:
    """Gives each new string the next number."""
    return defaultdict(itertools.count().__next__)


class Inverter:
    """Keeps each document as the numbers of its chunks, which are the runs between white space."""

    def __init__(self) -> None:
        self._numbers, self._chunks, self._starts = numbering(), array("I"), array("q", [0])

    def add(self, text: str) -> None:
        """The text must hold a word."""
        self._chunks.extend(map(self._numbers.__getitem__, text.split()))
        self._starts.append(len(self._chunks))

    def sections(self) -> dict[str, Section]:
        documents = Lists(np.asarray(self._chunks), np.asarray(self._starts))
        words, word_lists, ngrams = _analyse(list(self._numbers))
        uses = np.bincount(documents.values).repeat(np.diff(word_lists.starts))
        sections, stem_numbers = vocabulary_sections(words, np.bincount(word_lists.values, uses).astype(int))
        stems = Lists(stem_numbers[word_lists.values], word_lists.starts)
        # A long document holds many n-grams by chance, so there one occurrence should count for less.
        ngram_k1 = float(np.clip(0.12 * np.sqrt(documents.sums(np.diff(stems.starts)).mean()), 0.6, 2.5))
        kinds = (stems, K1, False), (ngrams, ngram_k1, False), (stems, K1, True)
        with Progress("Indexing terms", len(kinds) * (len(documents.starts) - 1)) as progress:
            arrays = pack_postings(_entries(documents, *kind, progress) for kind in kinds)
        return sections | {TERMS: Section(arrays)}


def _analyse(chunks: list[str]) -> tuple[list[str], Lists, Lists]:
    """The distinct words, and for each chunk the numbers of its words and the keys of its n-grams."""
    numbers, found = numbering(), array("I")
    numbers[analysis.END]  # It takes the number 0.
    keys, sizes = [], [np.zeros(1, np.int64)]
    with Progress("Finding words", len(chunks)) as progress:
        for block in blocks(len(chunks), 1, 10_000):
            text = analysis.END.join([*chunks[block], ""])
            found.extend(map(numbers.__getitem__, analysis.words(text)))
            block_keys, owners = analysis.ngrams(analysis.loosened(analysis.fold(text)))
            keys.append(block_keys)
            sizes.append(np.bincount(owners, minlength=block.stop - block.start))
            progress.advance(block.stop - block.start)
    stream = np.asarray(found)
    starts = np.append(0, np.flatnonzero(stream == 0) - np.arange(len(chunks)))
    ngrams = Lists(np.concatenate(keys), np.concatenate(sizes).cumsum())
    return list(numbers)[1:], Lists(stream[stream > 0] - 1, starts), ngrams


def _entries(documents: Lists, by_chunk: Lists, k1: float, paired: bool, progress: Progress) -> Array:
    """`key << 32 | entry` for each distinct term in each document."""
    lengths, entries = documents.sums(np.diff(by_chunk.starts)), bytearray()
    # For each document, the count at which a term has half its full strength in BM25.
    halfway = (k1 * (1 - B + B * lengths / max(lengths.mean(), 1e-9))).astype(np.float32)
    cuts = np.flatnonzero(np.diff(lengths.cumsum() // BLOCK_TERMS)) + 1
    for first, last in itertools.pairwise([0, *cuts.tolist(), len(lengths)]):
        keys = by_chunk.joined(documents.values[documents.starts[first] : documents.starts[last]].astype(int))
        owners = np.arange(first, last, dtype=np.uint32).repeat(lengths[first:last])
        if paired:
            together = owners[1:] == owners[:-1]
            keys, owners = analysis.pair_key(keys[:-1], keys[1:])[together], owners[1:][together]
        packed = np.sort(keys.astype(np.uint64) << 24 | owners)
        firsts = run_starts(packed)
        counts, packed = np.diff(firsts, append=len(packed)).astype(np.float32), packed[firsts]
        strengths = LEVELS * counts / (counts + halfway[packed.view(np.int64) & (MOST_DOCUMENTS - 1)])
        entries += (packed << 8 | np.maximum(strengths + 0.5, 1).astype(np.uint8)).data
        progress.advance(last - first)
    return np.frombuffer(entries, np.uint64)
