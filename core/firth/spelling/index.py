"""A vocabulary, indexed in memory for the kernels. This is the one module that calls them."""

import itertools
from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Array
from firth.spelling import kernels
from firth.spelling.dictionary import are_listed
from firth.spelling.kernels import CHECK_BITS, ORDER, ROOM, ROW_BITS, ErrorModel, Index, Work
from firth.spelling.letters import SOUNDS, pack
from firth.spelling.weights import Features, edit_costs, fitted, score

MOST_ALIKE = 24  # Of the words that share a hash, only so many of the most frequent are kept.
SKETCH_FEATURES = "letters apart", "pairs apart", "sounds apart", "same sounds"


class SpellingIndex:
    """`keys` are distinct, with the most frequent first."""

    def __init__(self, keys: Sequence[str], log_shares: Array) -> None:
        features = word_features(keys, log_shares)
        letters, starts = pack(keys)
        sketches, found = np.empty((len(keys), 3), np.int64), np.empty(2 * len(letters) + len(keys), np.int64)
        found = found[: kernels.describe_all(letters, starts, SOUNDS, sketches, _scratch(), found)]
        buckets = 1 << max(1, len(found) // 6).bit_length()
        found &= (buckets << 32) - 1
        found.sort()
        kept = np.ones(len(found), bool)
        kept[MOST_ALIKE:] = found[MOST_ALIKE:] ^ found[:-MOST_ALIKE] >= 1 << ROW_BITS
        found = found[kept]
        bounds = found.searchsorted(np.arange(buckets + 1) << CHECK_BITS + ROW_BITS).astype(np.int32)
        # One more value lets the row -1, which is no word, be looked up in an empty vocabulary too.
        self.listed = np.append(features["in the dictionary"], False)
        log_shares, priors = (
            np.append(a, 0).astype(np.float32) for a in (log_shares, score("word", features))
        )
        self.arrays = Index(letters, starts, sketches, log_shares, priors, bounds, found.astype(np.uint32))
        weights = ([fitted()[model][name] for name in SKETCH_FEATURES] for model in ("rough", "exact"))
        self._errors = ErrorModel(SOUNDS, edit_costs(), *map(np.array, weights))
        self._ngrams = np.zeros((2, 2 << 5 * ORDER), np.uint32)
        names = pack(list(itertools.compress(keys, ~self.listed)))[0]
        for some, counts in zip((letters, names), self._ngrams, strict=True):
            kernels.letter_model(some, counts, True, np.empty(len(keys)))

    def rank(self, letters: Array, starts: Array, width: int, margin: float) -> tuple[Array, Array, Array]:
        """For each term, its own row, up to `width` candidates, and their scores. Gaps are -1 and -inf."""
        shape, table = (len(starts) - 1, width), np.empty((ROOM, ROOM), np.int32)
        results = np.empty(shape[0], np.int64), np.full(shape, -1), np.full(shape, -np.inf)
        work = Work(*results, _scratch(), np.empty(3, np.int64), table)
        kernels.rank(self.arrays, self._errors, letters, starts, margin, work)
        return results

    def log_probabilities(self, letters: Array, starts: Array) -> Array:
        """Of each term's letters, as all the words are spelled, and as those outside the dictionary are."""
        found = np.empty((2, len(starts) - 1))
        for counts, out in zip(self._ngrams, found, strict=True):
            kernels.letter_model(letters, counts, False, out)
        return found

    def segment(self, letters: Array, starts: Array) -> Array:
        found = np.full((len(starts) - 1, 3), -1)
        kernels.segment(self.arrays, letters, starts, found)
        return found


def word_features(keys: Sequence[str], log_shares: Array) -> Features:
    """What a word's prior follows from. People type common words more often, but misspell them less."""
    return {
        "frequency": log_shares,
        "commonness": (log_shares - np.log(3e-5)).clip(0),
        "length": np.log(np.fromiter(map(len, keys), int, len(keys))),
        "in the dictionary": are_listed(keys),
    }


def _scratch() -> Array:
    return np.empty(3 * ROOM, np.int64)
