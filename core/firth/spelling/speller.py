"""The one speller. It ranks a string's corrections, decides whether to make one, and splits compounds.

It is a noisy channel model: a word's score is its prior less the cost of the edits that turn it into the
string. A logistic model then weighs the best word against the string being a word of its own, such as a name.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Array, Ints, top_k
from firth.runtime import budget
from firth.space import Space
from firth.spelling.dictionary import are_listed, is_listed
from firth.spelling.letters import RANDOM_LETTER, Packed, spelled_keys
from firth.spelling.weights import score
from firth.storage.mapping import release_freed_memory
from firth.storage.words import Words
from firth.tokenization.normal_forms import LONGEST_WORD, is_ideographic, key_of, plain

MOST_WORDS = 300_000  # A string that is near a rarer word is more likely a word itself.
# So many candidates have their edits worked out. Twice as many gain 0.2 points on learners' errors.
CANDIDATES = 4
# Their rough score must be within so many nats of the best, and above this. Neither loses 0.1 points there.
LIMITS = 4.0, -14.0
# A correction is made if it has these odds against the string being a word of its own. At this value, about
# one name in eight from Wikipedia is taken for a misspelling.
LEAST_ODDS = 0.35
SURE = 0.9  # The confidence where there is no error to weigh: another spelling of a word, or other accents.
# In a cut of spaCy's vectors, a prior of 0.2 corrects 3 more misspellings in 100, and miscorrects more names.
ZIPF_WORDS, PUBLISHED_PRIOR = 5000, 0.15


class Speller:
    """Corrects against `words`, which occur `counts` times. A row is a place in `words`.

    `prior` multiplies the odds that a string is a misspelling.
    """

    def __init__(self, words: Sequence[str] | Words, counts: Array, prior: float = 1) -> None:
        budget.block()
        from firth.spelling.index import SpellingIndex

        shares = np.asarray(counts, np.float64) / (np.sum(counts, dtype=np.float64) or 1)
        frequent = top_k(shares, min(MOST_WORDS, int(np.count_nonzero(shares)))).tolist()
        rows: dict[str, int] = {}  # Of the words that share a key, the most frequent stands for all.
        for key, row in zip(spelled_keys([words[row] for row in frequent]), frequent, strict=True):
            rows.setdefault(key, row)
        rows.pop("", None)
        self._words, self._prior, self.rows = words, prior, np.array([*rows.values(), -1])
        # No word counts as far rarer than the last one of a natural vocabulary of this size.
        log_shares = np.log(shares[self.rows[:-1]].clip(0.1 * len(self.rows) ** -1.6))
        self.index, self.size = SpellingIndex(list(rows), log_shares), math.log(len(self.rows) / 50_000) / 5
        listed = self.index.listed[:1000]
        self.is_english = "the" in itertools.islice(rows, 3) or bool(listed.sum() > 0.6 * len(listed))
        del frequent, rows
        release_freed_memory()

    def correct(self, terms: Sequence[str]) -> tuple[Ints, Array]:
        """The row of the word that each term is a misspelling of, or -1, and the probability of that."""
        same, places, *_ = ranking = self.index.rank(packed := _packed(terms), CANDIDATES, LIMITS)
        if not len(near := (places.max(axis=1) >= 0).nonzero()[0]):
            return self.rows[same], SURE * (same >= 0)
        best, features = self.index.evidence(packed, ranking)
        # What each piece of evidence is worth depends on the vocabulary's language and size.
        features, model = features | {"bias": 1, "size": self.size}, "English" if self.is_english else "other"
        log_odds = score(model, features) + self.size * score(f"{model} by size", features)
        odds = self._prior * np.exp(np.minimum(log_odds, 30))
        rows = self.rows[np.where(odds >= LEAST_ODDS, best, -1)]
        confidences = odds / (1 + odds * np.exp(features["rivals"]))
        listed = set(near[are_listed([packed.keys[at] for at in near.tolist()])].tolist())
        for at in (rows >= 0).nonzero()[0].tolist():
            if self._is_another_word(terms[at], packed.keys[at], self._words[rows[at]], at in listed):
                rows[at] = -1
        if listed:  # A dictionary word may have another spelling, as "economise" has "economize".
            owners, columns = (places[(some := np.array(list(listed)))] >= 0).nonzero()
            owners, others = some[owners], self.rows[places[some[owners], columns]]
            pairs = zip(owners.tolist(), others.tolist(), strict=True)
            variant = are_listed([f"{packed.keys[at]} {self._words[row].lower()}" for at, row in pairs])
            rows[owners[variant]], confidences[owners[variant]] = others[variant], SURE
        stored = same >= 0
        return np.where(stored, self.rows[same], rows), np.where(stored, SURE, confidences * (rows >= 0))

    def candidates(self, term: str, count: int = 16) -> list[tuple[int, float]]:
        """Rows that may have been meant, the likeliest first, with probabilities that add up to 1."""
        budget.spend(budget.OBJECT * count)
        packed = _packed(["" if is_ideographic(term[:LONGEST_WORD]) else term])
        _, (places,), (scores,), _ = self.index.rank(packed, count)
        order = top_k(scores, int(np.count_nonzero(places >= 0)), places)
        probabilities = np.exp(scores[order] - np.logaddexp.reduce(scores))
        return list(zip(self.rows[places[order]].tolist(), probabilities.tolist(), strict=True))

    def split(self, terms: Sequence[str], covered: float = 1) -> Ints:
        """For each term, the rows of the words that begin and end it, if they cover this share of it.

        A part that is missing is -1. By default both are, unless the term is a compound of two words.
        """
        found = self.index.segment(packed := _packed(terms))
        return np.where(found[:, 2:] <= (1 - covered) * packed.lengths[:, None], self.rows[found[:, :2]], -1)

    def word_log_odds(self, key: str) -> float:
        """The log odds that its letters follow each other as in the vocabulary, and not at random."""
        return float(self.index.log_probabilities(_packed([key]))[0]) + RANDOM_LETTER * (len(key) + 1)

    def _is_another_word(self, term: str, key: str, word: str, listed: bool) -> bool:
        """Whether `term` is no misspelling of `word`, however alike they are."""
        other = key_of(word)
        # Someone who takes the trouble to type a dot, as in "node.js", or an accent seldom errs as well.
        if "." in key and "." not in other and key.replace(".", "") != other:
            return True
        if not term.isascii() and (is_ideographic(key) or (key != plain(term).casefold() and word.isascii())):
            return True
        # A prefix is seldom added or dropped by accident, and it often negates. "ththe" has none.
        shorter, longer = (key, other) if len(key) < len(other) else (other, key)
        prefix = longer.removesuffix(shorter)
        if prefix != longer and len(set(prefix)) > 1 and not shorter.startswith(prefix):
            return True
        # In a French vocabulary, "dance" may well be a misspelling of "danse".
        return listed and key != other.replace("'", "") and (self.is_english or is_listed(other))


def _packed(terms: Sequence[str]) -> Packed:
    budget.spend(budget.OBJECT * len(terms))
    return Packed(spelled_keys(terms))


def model_speller(space: Space) -> Speller:
    """Get it with `space.part(model_speller)`. A word whose vector is zero is never the answer."""
    budget.block()
    rows = np.arange(len(space.words))
    shares = space.frequency.shares(rows) * (space.vectors.scales != 0)
    if space.frequency.counts is not None or not space.frequency.by_frequency or len(rows) < ZIPF_WORDS:
        return Speller(space.words, shares)
    # Published vectors have an order but no counts. Past the first words, real counts fall faster than Zipf's
    # law says. Such models also hold the usual misspellings, so fewer of their unknown strings are one.
    return Speller(space.words, shares * (ZIPF_WORDS / rows.clip(ZIPF_WORDS)) ** 0.7, PUBLISHED_PRIOR)
