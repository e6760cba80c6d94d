"""Finds the documents that share most of their terms, without comparing every pair.

This is MinHash in bands (Broder 1997). Rare terms win more often, so that two documents agree in a hash
as often as their IDF-weighted Jaccard similarity says.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from firth.documents import analysis
from firth.documents.inverting import numbering
from firth.documents.postings import idf
from firth.numerics.arrays import Array, Ints, blocks
from firth.runtime.progress import Progress
from firth.text.encoder import TextEncoder
from firth.text.similarity import Comparable

DUPLICATE_SCORE = 0.85
BANDS, HASHES_A_BAND = 32, 3  # a pair with half its weight in common meets in some band 98.6% of the time
LEAST_AGREEMENT = 0.5  # two passages on one subject can score high as texts, but share less than this


@dataclass
class Duplicate:
    id: str
    duplicate_of: str  # an earlier document
    score: float


def find_duplicates(
    ids: Sequence[str], texts: Sequence[str], encoder: TextEncoder, least: float
) -> list[Duplicate]:
    """Of the pairs that MinHash proposes, those whose text similarity is at least `least`."""
    numbers, terms, starts = numbering(), array("I"), array("q", [0])
    with Progress("Listing terms", len(texts)) as progress:
        for text in texts:
            words = dict.fromkeys(analysis.words(analysis.fold(text.replace("\n", " "))) or [""])
            terms.extend(map(numbers.__getitem__, words))
            starts.append(len(terms))
            progress.advance()
    duplicates, pairs = [], _likely_originals(np.asarray(terms), np.asarray(starts))
    with Progress("Scoring duplicates", len(pairs)) as progress:
        for pair in pairs:
            later, earlier = (
                Comparable(encoder.read(texts[i], "estimate"), encoder.vocabulary) for i in pair
            )
            if (score := later.score(earlier)) >= least:
                duplicates.append(Duplicate(ids[pair[0]], ids[pair[1]], score))
            progress.advance()
    return duplicates


def _likely_originals(terms: Ints, starts: Ints) -> list[tuple[int, int]]:
    """(document, the earlier one that is most like it), for those that have much in common with one."""
    hashes = _min_hashes(terms, starts)
    count = len(hashes)
    originals, agreements = np.full(count, count), np.full(count, LEAST_AGREEMENT)
    for band in np.split(hashes, BANDS, axis=1):
        keys = np.zeros(count, np.uint64)
        for column in band.T:
            keys = keys * np.uint64(0x9E3779B97F4A7C15) + column
        order = np.argsort(keys, kind="stable")
        opens = np.append(True, np.diff(keys[order]) != 0)
        places = np.flatnonzero(~opens)
        # Meeting only the first of a bucket and the one before keeps a million copies linear.
        firsts = np.flatnonzero(opens)[opens.cumsum() - 1][places]
        for partners in (firsts, places - 1):
            for block in blocks(len(places), hashes.shape[1]):
                later, earlier = order[places[block]], order[partners[block]]
                shared = (hashes[later] == hashes[earlier]).mean(axis=1)
                best = agreements[later]
                better = (shared > best) | ((shared == best) & (earlier < originals[later]))
                originals[later[better]], agreements[later[better]] = earlier[better], shared[better]
    found = np.flatnonzero(originals < count)
    return list(zip(found.tolist(), originals[found].tolist(), strict=True))


def _min_hashes(terms: Ints, starts: Ints) -> Array:
    """Documents × hashes. Each term draws a waiting time at the rate of its weight, and the first wins."""
    count, random = len(starts) - 1, np.random.default_rng(0)
    # All rare terms weigh the same, so that the few in which two copies differ do not outweigh the rest.
    weights = idf(np.maximum(np.bincount(terms), count // 100 + 1), max(count, 100)).astype(np.float32)
    hashes, terms = np.empty((count, BANDS * HASHES_A_BAND), np.float32), terms.astype(np.intp)
    with Progress("Looking for duplicates", hashes.shape[1]) as progress:
        for column in hashes.T:
            waits = random.standard_exponential(len(weights), np.float32) / weights
            column[:] = np.minimum.reduceat(waits.take(terms), starts[:-1])
            progress.advance()
    return hashes.view(np.uint32)
