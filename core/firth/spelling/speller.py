"""The one speller. It ranks a string's corrections, decides whether to make one, and splits compounds.

It is a noisy channel model: a word's score is its prior less the cost of the edits that turn it into the
string. A logistic model then weighs the best word against the string being a word of its own, such as a name.
"""

import math
from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Array, Ints
from firth.runtime import budget
from firth.space import Space
from firth.spelling.dictionary import are_listed, is_listed
from firth.spelling.letters import pack, spelled_keys
from firth.spelling.weights import Features, score
from firth.storage.words import Words
from firth.tokenization.normal_forms import is_ideographic, key_of, plain

MOST_WORDS = 300_000  # A string that is near a rarer word is more likely a word itself.
# So many candidates have their edits worked out, if their rough score is within so many nats of the best.
# Twice as many gain 0.2 points on learners' errors, and take twice as long.
CANDIDATES, MARGIN = 4, 4.0
# A correction is made if it has these odds against the string being a word of its own. At this value, about
# one name in seven from Wikipedia is taken for a misspelling.
LEAST_ODDS = 0.35
FARTHEST_VARIANT = -20.0  # With a lower score, a pair is in the dictionary only by a collision of hashes.
SURE = 0.9  # The confidence where there is no error to weigh: another spelling of a word, or other accents.
ENGLISH = 0.005  # A vocabulary is English where "the" is this share of its text, a tenth of the usual.
ZIPF_WORDS, PUBLISHED_PRIOR = 5000, 0.2  # The second was chosen on the words that a cut of spaCy's lacks.
RANDOM_LETTER = math.log(32)  # The nats of one letter of which nothing is known.


class Speller:
    """Corrects against `words`, which occur `counts` times. A row is a place in `words`.

    `prior` multiplies the odds that a string is a misspelling.
    """

    def __init__(self, words: Sequence[str] | Words, counts: Array, prior: float = 1) -> None:
        budget.block()
        from firth.spelling.index import SpellingIndex

        shares = np.asarray(counts, np.float64) / (np.sum(counts, dtype=np.float64) or 1)
        frequent = np.argsort(-shares, kind="stable")[: min(MOST_WORDS, np.count_nonzero(shares))].tolist()
        rows: dict[str, int] = {}  # Of the words that share a key, the most frequent stands for all.
        for key, row in zip(spelled_keys([words[row] for row in frequent]), frequent, strict=True):
            rows.setdefault(key, row)
        rows.pop("", None)
        self._words, self._prior, self.rows = words, prior, np.array([*rows.values(), -1])
        self.is_english = "the" in rows and bool(shares[rows["the"]] >= ENGLISH)
        # No word counts as far rarer than the last one of a natural vocabulary of this size.
        self.index = SpellingIndex(
            list(rows), np.log(shares[self.rows[:-1]].clip(0.1 * len(self.rows) ** -1.6))
        )

    def correct(self, terms: Sequence[str]) -> tuple[Ints, Array]:
        """The row of the word that each term is a misspelling of, or -1, and the probability of that."""
        budget.spend(budget.OBJECT * len(terms))
        keys = spelled_keys(terms)
        letters, starts = pack(keys)
        same, places, scores = self.index.rank(letters, starts, CANDIDATES, MARGIN)
        best, features = self.evidence(letters, starts, places, scores)
        odds = self._prior * np.exp(score("misspelled", features).clip(-30, 30))
        rows = np.where(odds >= LEAST_ODDS, self.rows[best], -1)
        confidences = (odds / (1 + odds * np.exp(features["rivals"]))).round(3)
        listed = np.zeros(len(keys), bool)
        listed[best >= 0] = are_listed([keys[at] for at in np.flatnonzero(best >= 0).tolist()])
        for at in np.flatnonzero(rows >= 0).tolist():
            if self._is_another_word(terms[at], keys[at], self._words[rows[at]], listed[at]):
                rows[at] = -1
        # A dictionary word may have another spelling, as "economise" has "economize".
        owners, columns = np.nonzero(listed[:, None] & (scores > FARTHEST_VARIANT))
        others = self.rows[places[owners, columns]]
        pairs = zip(owners.tolist(), others.tolist(), strict=True)
        variant = are_listed([f"{keys[at]} {self._words[row].lower()}" for at, row in pairs])
        rows[owners[variant]], confidences[owners[variant]] = others[variant], SURE
        rows[same >= 0], confidences[same >= 0] = self.rows[same[same >= 0]], SURE
        return rows, np.where(rows >= 0, confidences, 0)

    def candidates(self, term: str, count: int = 16) -> list[tuple[int, float]]:
        """Rows that may have been meant, the likeliest first, with probabilities that add up to 1."""
        budget.spend(budget.OBJECT * count)
        (key,) = spelled_keys([term])
        _, (places,), (scores,) = self.index.rank(*pack(["" if is_ideographic(key) else key]), count, np.inf)
        order = np.lexsort((places, -scores))[: np.count_nonzero(places >= 0)]
        probabilities = np.exp(scores[order] - np.logaddexp.reduce(scores))
        return list(zip(self.rows[places[order]].tolist(), probabilities.tolist(), strict=True))

    def split(self, terms: Sequence[str], covered: float = 1) -> Ints:
        """For each term, the rows of the words that begin and end it, if they cover this share of it.

        A part that is missing is -1. By default both are, unless the term is a compound of two words.
        """
        budget.spend(budget.OBJECT * len(terms))
        letters, starts = pack(spelled_keys(terms))
        found = self.index.segment(letters, starts)
        return np.where(
            found[:, 2:] <= (1 - covered) * (np.diff(starts)[:, None] - 1), self.rows[found[:, :2]], -1
        )

    def word_log_odds(self, key: str) -> float:
        """The log odds that its letters follow each other as in the vocabulary, and not at random."""
        return float(self.index.log_probabilities(*pack([key]))[0, 0]) + RANDOM_LETTER * (len(key) + 1)

    def evidence(self, letters: Array, starts: Array, places: Ints, scores: Array) -> tuple[Ints, Features]:
        """Each term's best candidate, and what says that it was meant."""
        at = np.arange(len(places)), scores.argmax(axis=1)
        best, top, length = places[at], scores[at].clip(-99), np.diff(starts) - 1
        size = math.log(len(self.rows) / 50_000) / 5
        as_word, as_name = self.index.log_probabilities(letters, starts) / 10
        log_share, listed = self.index.arrays.log_shares[best], self.index.listed[best]
        return best, {
            "bias": 1,
            "English": self.is_english,
            "size": size,
            "size squared": size * size,
            "score": top,
            "score by size": top * size / 10,
            "rivals": np.log(np.exp(scores.T - top).sum(axis=0).clip(1)),
            "frequency": log_share,
            "frequency by size": log_share * size / 10,
            "in the dictionary": listed,
            "letters": as_word,
            "letters by size": as_word * size,
            "like a name": (as_name - as_word) * self.is_english,
            "random letters": (-as_word - (length + 1) * RANDOM_LETTER / 10).clip(0),
            "length": length / 10,
            "length by size": length * size / 10,
            "log length": np.log(length.clip(1)),
        }

    def _is_another_word(self, term: str, key: str, word: str, listed: bool) -> bool:
        """Whether `term` is no misspelling of `word`, however alike they are."""
        other = key_of(word)
        # Someone who takes the trouble to type an accent seldom errs as well.
        if not term.isascii() and (is_ideographic(key) or (key != plain(term).casefold() and word.isascii())):
            return True
        # A prefix is seldom added or dropped by accident, and it often negates. "ththe" has none.
        shorter, longer = (key, other) if len(key) < len(other) else (other, key)
        prefix = longer.removesuffix(shorter)
        if prefix != longer and len(set(prefix)) > 1 and not shorter.startswith(prefix):
            return True
        # In a French vocabulary, "dance" may well be a misspelling of "danse".
        return listed and key != other.replace("'", "") and (self.is_english or is_listed(other))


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
