"""Finds the documents that nearly repeat an earlier one, without comparing every pair.

MinHash in bands (Broder 1997) proposes the pairs, by their words with the typos corrected. Boilerplate, such
as a signature, seldom wins a hash, and is left out when a pair is scored.
"""

import functools
from dataclasses import dataclass

import numpy as np

from firth.documents.postings import Inverter
from firth.numerics.arrays import Array, Ints, blocks
from firth.runtime.progress import track
from firth.spelling.speller import model_speller
from firth.text.encoder import TextEncoder
from firth.text.similarity import Comparable

DUPLICATE_SCORE = 0.85
BANDS, HASHES_A_BAND = 32, 3  # A pair with half its weight in common meets in some band 98.6% of the time.
LEAST_AGREEMENT = 0.5  # Two passages on one subject can score high as texts, but share less than this.
SHINGLE, MANY = 8, 4  # A run of so many words is boilerplate if it occurs so many times.
_MIXER = 0x1E3779B97F4A7C15


@dataclass
class Duplicate:
    id: str
    duplicate_of: str  # An earlier document.
    score: float


def find_duplicates(
    ids: list[str], texts: list[str], inverter: Inverter, encoder: TextEncoder, least: float
) -> list[Duplicate]:
    """Of the pairs that MinHash proposes, those whose text similarity is at least `least`."""
    words, typed = inverter.words, inverter.word_lists.joined(inverter.documents.values.astype(int))
    starts = np.append(0, inverter.documents.sums(np.diff(inverter.word_lists.starts)).cumsum())
    meant = encoder.space.part(model_speller).correct(words)[0]
    terms = np.unique(np.where(meant < 0, -1 - np.arange(len(words)), meant), return_inverse=True)[1][typed]
    shingles, repeats = _shingles(terms, starts)

    def own_words(row: int, other: int) -> list[str]:
        """A document's words, less the boilerplate that the other has too."""
        ours, theirs = slice(*starts[row : row + 2]), slice(*starts[other : other + 2])
        own = _spread(repeats[ours] * np.isin(shingles[ours], shingles[theirs])) == 0
        return [] if own.all() else [words[number] for number in typed[ours][own].tolist()]

    duplicates, pairs = [], _likely_originals(_min_hashes(terms, starts, _spread(repeats)))
    for later, earlier in track("Scoring duplicates", pairs):
        own = own_words(later, earlier), own_words(earlier, later)
        # Copies of a text that was sent many times have nothing of their own, or one edited word.
        whole = not all(own) or max(map(len, own)) == 1
        compared = (texts[later], texts[earlier]) if whole else map(" ".join, own)
        one, two = (Comparable(encoder.read(text, "estimate")) for text in compared)
        if (score := one.score(two)) >= least:
            duplicates.append(Duplicate(ids[later], ids[earlier], score))
    return duplicates


def _shingles(terms: Ints, starts: Ints) -> tuple[Array, Ints]:
    """For each place, the hash of the run that starts there, and its count if it is boilerplate or else 0."""
    hashes = np.zeros(len(terms), np.int64)
    for step in range(SHINGLE):
        hashes = hashes * _MIXER + np.roll(terms, -step)
    _, places, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    left = starts[1:].repeat(np.diff(starts)) - np.arange(len(terms))
    return hashes, counts[places] * ((counts[places] >= MANY) & (left >= SHINGLE))


def _spread(counts: Ints) -> Ints:
    """For each place, the highest count among the runs that cover it."""
    return functools.reduce(np.maximum, (np.roll(counts, step) for step in range(SHINGLE)))


def _min_hashes(terms: Ints, starts: Ints, repeats: Ints) -> Array:
    """Documents × hashes. Each term draws a waiting time at the rate of its weight, and the first wins."""
    random, size = np.random.default_rng(0), max(len(terms) // 10, 100)
    # All rare terms weigh the same, so that the few in which two copies differ do not outweigh the rest.
    weights = np.log(size / np.bincount(terms).clip(size // 100 + 1, size // 2), dtype=np.float32)
    delays = repeats.clip(1).astype(np.float32) ** 2
    hashes = np.empty((len(starts) - 1, BANDS * HASHES_A_BAND), np.float32)
    for column in track("Looking for duplicates", hashes.T):
        waits = random.standard_exponential(len(weights), np.float32) / weights
        column[:] = np.minimum.reduceat(waits.take(terms) * delays, starts[:-1])
    return hashes.view(np.uint32)


def _likely_originals(hashes: Array) -> list[tuple[int, int]]:
    """Each document that has much in common with an earlier one, and the one that is most like it."""
    rows = np.arange(len(hashes))
    originals, agreements = rows.copy(), np.full(len(rows), LEAST_AGREEMENT)
    for band in np.split(hashes, BANDS, axis=1):
        keys = functools.reduce(lambda mixed, column: mixed * _MIXER + column, band.T.astype(np.int64))
        # Meeting only the first of a bucket keeps a million copies linear.
        _, firsts, buckets = np.unique(keys, return_index=True, return_inverse=True)
        met = np.flatnonzero(firsts[buckets] != rows)
        for later in (met[block] for block in blocks(len(met), hashes.shape[1])):
            earlier, best = firsts[buckets[later]], agreements[later]
            shared = (hashes[later] == hashes[earlier]).mean(axis=1)
            better = (shared > best) | ((shared == best) & (earlier < originals[later]))
            originals[later[better]], agreements[later[better]] = earlier[better], shared[better]
    return [(row, original) for row, original in enumerate(originals.tolist()) if original != row]
