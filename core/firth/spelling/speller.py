"""The one speller. It ranks a string's corrections, decides whether to make one, and splits compounds.

It is a noisy channel model. A word's score is its prior less the cost of the edits that turn it into the
string. The string also has a score as a word of its own, such as a name. One softmax over all of these gives
their probabilities.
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
# How many candidates have their edits worked out, and by how many nats their rough score may trail the best.
CANDIDATES, MARGIN = 4, 4.0
BIAS = 0.0
LEAST_CONFIDENCE = 0.25
SURE = 0.9  # The confidence in a word's other spelling, where there is no error to weigh.
ENGLISH = 0.005  # A vocabulary is English where "the" is this share of its text, a tenth of the usual.


class Speller:
    """Corrects against `words`, which occur `counts` times. A row is a place in `words`."""

    def __init__(self, words: Sequence[str] | Words, counts: Array) -> None:
        budget.block()
        from firth.spelling.index import SpellingIndex

        counts = np.asarray(counts, np.float64)
        frequent = np.argsort(-counts, kind="stable")[: min(MOST_WORDS, np.count_nonzero(counts))].tolist()
        # Of the words that share a key, the most frequent stands for all.
        rows: dict[str, int] = {}
        for key, row in zip(spelled_keys([words[row] for row in frequent]), frequent, strict=True):
            rows.setdefault(key, row)
        rows.pop("", None)
        keys, self._words, self.rows = list(rows), words, np.array([*rows.values(), -1])
        shares = counts / (counts.sum() or 1)
        self.is_english = "the" in rows and bool(shares[rows["the"]] >= ENGLISH)
        log_shares = np.log(shares[self.rows[:-1]])
        self.index = SpellingIndex(keys, log_shares, score("word", word_features(keys, log_shares)))

    def correct(self, terms: Sequence[str]) -> tuple[Ints, Array]:
        """The row of the word that each term is a misspelling of, or -1, and the probability of that."""
        budget.spend(budget.OBJECT * len(terms))
        keys = spelled_keys(terms)
        letters, starts = pack(keys)
        same, places, scores = self.index.rank(letters, starts, CANDIDATES, MARGIN)
        own = score("own word", self.own_features(letters, starts))
        best = np.arange(len(keys)), scores.argmax(axis=1)
        top = np.maximum(scores[best], own)
        confidences = np.exp(scores[best] - top) / (np.exp(scores.T - top).sum(axis=0) + np.exp(own - top))
        rows = np.where(
            (scores[best] > own + BIAS) & (confidences >= LEAST_CONFIDENCE), self.rows[places[best]], -1
        )
        near = np.flatnonzero(places[best] >= 0)
        listed = np.zeros(len(keys), bool)
        listed[near] = are_listed([keys[at] for at in near.tolist()])
        for at in np.flatnonzero(rows >= 0).tolist():
            if self._is_another_word(terms[at], keys[at], self._words[rows[at]], listed[at]):
                rows[at] = -1
        # A dictionary word may have another spelling, as "economise" has "economize".
        owners, columns = np.nonzero(listed[:, None] & (places >= 0))
        others = self.rows[places[owners, columns]]
        pairs = zip(owners.tolist(), others.tolist(), strict=True)
        variant = are_listed([f"{keys[at]} {key_of(self._words[row])}" for at, row in pairs])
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

    def stems(self, terms: Sequence[str]) -> tuple[Ints, Ints]:
        """For each term, the rows of the words that begin and end it, or -1, and the letters left over."""
        budget.spend(budget.OBJECT * len(terms))
        found = self.index.segment(*pack(spelled_keys(terms)))
        return self.rows[found[:, :2]], found[:, 2]

    def split(self, terms: Sequence[str]) -> Ints:
        """For each term, the rows of the two words that it is made of, or -1 and -1."""
        rows, left = self.stems(terms)
        return np.where((left == 0)[:, None], rows, -1)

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

    def own_features(self, letters: Array, starts: Array) -> Features:
        """What says that each string is a word of its own."""
        size, length = math.log(len(self.rows) / 50_000) / 5, np.diff(starts) - 1
        spelling = self.index.log_probabilities(letters, starts) / 10
        head, tail, between = self.index.segment(letters, starts).T
        shares = np.append(self.index.arrays.log_shares, -20) + 20
        return {
            "bias": 1,
            "no dictionary": not self.is_english,
            "size": size,
            "size2": size * size,
            "letters": spelling,
            "letters by size": spelling * size,
            "length": length / 10,
            "length by size": length * size / 10,
            "log length": np.log(length.clip(1)),
            "random letters": (-spelling - (length + 1) * 0.33).clip(0),
            "X compound": (between == 0),
            "X compound share": (between == 0) * np.minimum(shares[head], shares[tail]) / 10,
            "X head": (head >= 0) & (tail < 0) & (between == 1),
            "X head2": (head >= 0) & (tail < 0) & (between == 2),
            "X head3": (head >= 0) & (tail < 0) & (between == 3),
        }


def word_features(keys: Sequence[str], log_shares: Array) -> Features:
    return {
        "frequency": log_shares,
        "commonness": (log_shares - math.log(1e-5)).clip(0),
        "very common": (log_shares - math.log(3e-4)).clip(0),
        "length": np.log(np.fromiter(map(len, keys), int, len(keys))),
        "in the dictionary": are_listed(keys),
    }


def model_speller(space: Space) -> Speller:
    """Get it with `space.part(model_speller)`. A word whose vector is zero is never the answer."""
    shares = space.frequency.shares(np.arange(len(space.words)))
    return Speller(space.words, shares * (space.vectors.scales != 0))
