"""A text as an array of token numbers, in which the uses of words and terms can be found and described."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from scipy import sparse

from firth.numerics.arrays import Array, Ints
from firth.tokenization.tokenizer import IMPORTED, TOKENIZERS

LONGEST_TERM = 4  # words
WINDOW = 8  # tokens on either side of a use
MOST_USES = 150  # An entry is described by at most this many uses, spread evenly over the text.
PUNCTUATION = re.compile(r"[,;:()\"“”—–]|\. ")  # No term reaches across these.
MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
tokenize = TOKENIZERS[IMPORTED]


class Corpus:
    """An entry is a word, or a term whose words are joined by underscores."""

    def __init__(self, paragraphs: Iterable[str]) -> None:
        numbers = defaultdict(itertools.count().__next__)
        parts, paragraphs = [np.array([numbers["\n"]], np.int32)], iter(paragraphs)
        while some := list(itertools.islice(paragraphs, 5000)):
            # The windows of two paragraphs do not meet.
            text = PUNCTUATION.sub("\n", "".join(paragraph + "\n" * WINDOW for paragraph in some))
            parts.append(np.fromiter(map(numbers.__getitem__, tokenize.by_line(text)), np.int32))
        self._tokens, self._numbers = np.concatenate(parts), dict(numbers)
        self.counts = dict(zip(numbers, np.bincount(self._tokens).tolist(), strict=True))
        del self.counts["\n"]

    def pairs(self, least: int) -> dict[tuple[str, str], int]:
        """The pairs of adjacent words that occur at least this often, with their counts."""
        keys, counts = np.unique(
            self._tokens[:-1].astype(np.int64) << 32 | self._tokens[1:], return_counts=True
        )
        words, often = list(self._numbers), counts >= least
        pairs = zip(
            (keys[often] >> 32).tolist(), (keys[often] % 2**32).tolist(), counts[often].tolist(), strict=True
        )
        return {(words[first], words[second]): count for first, second, count in pairs if first and second}

    def count(self, entries: Sequence[str]) -> Ints:
        return np.bincount(self._uses(entries)[0], minlength=len(entries))

    def contexts(self, entries: Sequence[str]) -> tuple[sparse.csr_array, Ints]:
        """How often each of the `entries` is in the window of each, and how many uses that was seen in."""
        owners, starts = self._uses(entries)
        counts, order = np.bincount(owners, minlength=len(entries)), np.argsort(owners, kind="stable")
        owners, starts = owners[order], starts[order]
        sampled = (np.arange(len(owners)) - (counts.cumsum() - counts)[owners]) * MOST_USES % counts[owners]
        owners, starts = owners[sampled < MOST_USES], starts[sampled < MOST_USES]
        ends = starts + np.array([entry.count("_") for entry in entries])[owners]
        places = {entry: place for place, entry in enumerate(entries)}
        columns = np.array([places.get(word, -1) for word in self._numbers], np.int32)
        found = sparse.csr_array((len(entries), len(entries)), dtype=np.float32)
        for distance in range(1, WINDOW + 1):
            near = columns[self._tokens.take(np.r_[starts - distance, ends + distance], mode="clip")]
            rows, weight = np.tile(owners, 2)[near >= 0], np.float32(distance**-0.5)
            found += sparse.csr_array((np.full(len(rows), weight), (rows, near[near >= 0])), found.shape)
        return found, np.minimum(counts, MOST_USES)

    def _uses(self, entries: Sequence[str]) -> tuple[Ints, Ints]:
        """For each use of any entry, which entry it is and where it starts."""
        split = [[self._numbers.get(word, -1) for word in entry.split("_")] for entry in entries]
        owners, starts = [], []
        for length in range(1, LONGEST_TERM + 1):
            wanted = np.array([n for n, words in enumerate(split) if len(words) == length and min(words) > 0])
            if not len(wanted):
                continue
            words = np.array([split[n] for n in wanted]).T
            # Most places are ruled out by one of their words, which is quicker to test than the whole.
            places = np.arange(len(self._tokens) - length, dtype=np.int32)
            for offset, column in enumerate(words):
                places = places[np.isin(self._tokens[offset:][places], column, kind="table")]
            keys, seen = _hashed(words), _hashed(self._tokens[offset:][places] for offset in range(length))
            order = np.argsort(keys)
            nearest = order.take(np.searchsorted(keys[order], seen), mode="clip")
            owners.append(wanted[nearest[keys[nearest] == seen]].astype(np.int32))
            starts.append(places[keys[nearest] == seen])
        return np.concatenate(owners), np.concatenate(starts)


def read_descriptions(path: Path) -> list[str]:
    """The distinct paragraphs of Debian's `Translation-en`. Packages of one source repeat each other's."""
    paragraphs = {}
    for entry in path.read_text("utf-8").split("\n\n"):
        summary, _, details = entry.partition("Description-en: ")[2].partition("\n")
        paragraphs.update(
            dict.fromkeys(" ".join(text.split()) for text in [summary, *details.split("\n .\n")])
        )
    return list(filter(None, paragraphs))


def _hashed(columns: Iterable[Array]) -> Array:
    keys = np.uint64(0)
    for column in columns:
        keys = keys * MULTIPLIER + column.astype(np.uint64)
    return keys
