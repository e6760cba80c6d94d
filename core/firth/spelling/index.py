"""A vocabulary, indexed in memory for the kernels. This is the one module that calls them."""

import itertools
from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Array, Ints
from firth.spelling import kernels
from firth.spelling.dictionary import are_listed
from firth.spelling.kernels import CHECK_BITS, ROOM, ROW_BITS, ErrorModel, Index, Ranking
from firth.spelling.letters import RANDOM_LETTER, SOUNDS, Packed
from firth.spelling.weights import Features, edit_costs, score, weights_of

MOST_ALIKE = 24  # Of the words that share a hash, only so many of the most frequent are kept.
SCRATCH = 3 * ROOM + 3  # Room for the hashes of one word, its letters and its sketch.
SKETCH_FEATURES = "letters apart", "pairs apart", "sounds apart", "same sounds"


class SpellingIndex:
    """`keys` are distinct, with the most frequent first. A row is a place among them."""

    def __init__(self, keys: Sequence[str], log_shares: Array) -> None:
        words, self.listed = Packed(keys), (listed := are_listed(keys))
        priors = score("word", word_features(log_shares, words.lengths, listed))
        scores = log_shares.astype(np.float32), priors.astype(np.float32)
        self.arrays = Index(words.letters, words.starts, *scores, *_hash_table(words))
        sketch_weights = (weights_of(model, SKETCH_FEATURES) for model in ("rough", "exact"))
        self._errors = ErrorModel(SOUNDS, edit_costs(), *sketch_weights)
        # One model of letters learns from all the words, and one from those outside the dictionary.
        self._words, self._names = np.zeros((2, kernels.LETTER_COUNTS), np.uint32)
        _letter_model(words, self._words, True)
        _letter_model(Packed(list(itertools.compress(keys, ~listed))), self._names, True)
        # One more column stands for the row -1, which is no word.
        self._of_word = np.pad([log_shares, listed, self.log_probabilities(words)], ((0, 0), (0, 1)))

    def rank(self, terms: Packed, width: int, limits: tuple[float, float] = (np.inf, -np.inf)) -> Ranking:
        """For each term, its own row, and up to `width` candidates in no order. Gaps are -1 and -inf."""
        shape, table, hashes = (
            (len(terms.keys), width),
            np.empty((ROOM, ROOM), np.int32),
            np.empty(SCRATCH, int),
        )
        found = Ranking(np.empty(shape[0], int), np.full(shape, -1), np.full(shape, -np.inf), np.zeros(shape))
        kernels.rank(self.arrays, self._errors, terms.letters, terms.starts, limits, hashes, table, found)
        return found

    def evidence(self, terms: Packed, ranking: Ranking) -> tuple[Ints, Features]:
        """Each term's best candidate, and what says that it was meant and the term is no word of its own."""
        _, rows, scores, endings = ranking
        at = np.arange(len(rows)), scores.argmax(axis=1)
        best, top, ending = rows[at], np.maximum(scores[at], -99), endings[at]
        letters, (log_share, listed, own_letters) = self.log_probabilities(terms), self._of_word[:, best]
        return best, {
            "score": top,
            "rivals": np.log(np.maximum(np.exp(scores.T - top).sum(axis=0), 1)),
            "frequency": log_share,
            "in the dictionary": listed,
            "letters of the word": own_letters,
            "another ending": ending <= 2,  # An inflection differs from its relatives only there.
            "another long ending": ending <= 4,
            "letters of the ending": (letters - own_letters) * (ending <= 3),
            "letters": letters,
            "letters as a name": _letter_model(terms, self._names, False) - letters,
            "random letters": np.minimum(letters + RANDOM_LETTER * (terms.lengths + 1), 0),
            "length": terms.lengths,
            "log length": np.log1p(terms.lengths),
        }

    def log_probabilities(self, terms: Packed) -> Array:
        """Of each term's letters, given how the vocabulary's words are spelled."""
        return _letter_model(terms, self._words, False)

    def segment(self, terms: Packed) -> Array:
        found = np.full((len(terms.keys), 3), -1)
        kernels.segment(self.arrays, terms.letters, terms.starts, found)
        return found


def word_features(log_shares: Array, lengths: Ints, listed: Array) -> Features:
    """What a word's prior follows from. People type common words more often, but misspell them less."""
    return {
        "frequency": log_shares,
        "commonness": (log_shares - np.log(3e-5)).clip(0),
        "length": np.log(lengths),
        "in the dictionary": listed,
    }


def _hash_table(words: Packed) -> tuple[Array, Array, Array]:
    """The words' sketches, and the buckets and entries of their hashes."""
    sketches, hashes = np.empty((len(words.keys), 3), int), np.empty(SCRATCH, int)
    found = np.empty(2 * len(words.letters) + len(words.keys), int)
    found = found[: kernels.describe_all(words.letters, words.starts, SOUNDS, sketches, hashes, found)]
    buckets = 1 << max(1, len(found) // 6).bit_length()
    found &= (buckets << 32) - 1
    found.sort()
    kept = np.ones(len(found), bool)
    kept[MOST_ALIKE:] = found[MOST_ALIKE:] ^ found[:-MOST_ALIKE] >= 1 << ROW_BITS
    found = found[kept]
    bounds = found.searchsorted(np.arange(buckets + 1) << CHECK_BITS + ROW_BITS)
    return sketches, bounds.astype(np.int32), found.astype(np.uint32)


def _letter_model(terms: Packed, counts: Array, learning: bool) -> Array:
    found = np.empty(len(terms.keys))
    kernels.letter_model(terms.letters, counts, learning, found)
    return found
