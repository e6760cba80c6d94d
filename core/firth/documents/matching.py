"""Scores every document by BM25 over a query's words, its character n-grams and its pairs of words.

This imports numba, so import it only when a collection is searched.
"""

from collections import Counter

import numpy as np

from firth.documents.analysis import END, FIRST_NGRAM, ngrams, pair_key
from firth.documents.postings import LEVELS, Postings, idf
from firth.documents.reading import Word
from firth.numerics.arrays import Array, Ints
from firth.runtime import budget
from firth.runtime.compiling import kernel

ABSENT = FIRST_NGRAM - 1  # No stem has this key.
STOP_WEIGHT = 0.03  # A word with less than this share of the greatest weight makes no match on its own.
# The share of a chunk's n-grams that makes a match: "washer" is in "dishwasher", "fridge" not in "bridge".
OVERLAP = 0.65
# To bound the time, n-grams and pairs are skipped if they are very common, or come after so many others.
MOST_TERMS = 2000
LEAST_K1 = (0.25, 0.5, 0.5)  # One for each signal, chosen on the queries that the weights are fitted on.
_STRENGTHS = np.linspace(0, 1, LEVELS + 1, dtype=np.float32)


class Matches:
    """`signals` has the three scores of each document, as shares of the most that one could score.

    `found` is 1 for a document that holds an alternative of a word, or most of the n-grams of a chunk.
    `weights` has the IDF of each distinct word, times its importance and its count.
    """

    def __init__(
        self, postings: Postings, size: int, length: float, chunks: list[list[Word]], spelled: list[str]
    ) -> None:
        """There are `size` documents of a mean `length`. `spelled` has the letters of each chunk."""
        budget.spend(budget.ELEMENT * size)
        self._postings, self._size, self._tally = postings, size, np.zeros((5, size), np.float32)
        # BM25's k1, as a factor. In a title it matters to have every word, and in an article to repeat it.
        self._k1 = min(2.5, (length / 800) ** 0.5)
        self.signals, self.found, self.weights = self._tally[:3], self._tally[3], dict[Word, float]()
        if not (words := [word for chunk in chunks for word in chunk]):
            return
        best, least = self._add_words(Counter(words))

        factors = [max((word.importance for word in chunk), default=0) for chunk in chunks]
        telling = [any(self.weights[word] >= least for word in chunk) for chunk in chunks]
        # An alternative that is more than a form of the typed word brings its own n-grams.
        read = (word.alternatives for word in self.weights)
        others = (other for typed, *rest in read for other in rest[:2] if other.keys != typed.keys)
        added = {part: other.weight for other in others for part in other.term.split()}
        spelled, factors = [*spelled, *added], [*factors, *added.values()]
        shares = np.where(telling + [False] * len(added), OVERLAP, np.inf)
        keys, owners = (values[:MOST_TERMS] for values in ngrams(END.join([*spelled, ""])))
        self._add_terms(1, keys, np.array(factors)[owners], owners, shares)

        stems = np.array([best[word] for word in words[:MOST_TERMS]], np.uint32)
        importance = np.array([word.importance for word in words[:MOST_TERMS]])
        keys, factors = pair_key(stems[:-1], stems[1:]), np.minimum(importance[:-1], importance[1:])
        self._add_terms(2, keys, factors, np.zeros(len(keys), int), np.array([np.inf]))

    def _add_words(self, counts: Counter[Word]) -> tuple[dict[Word, int], float]:
        """A word counts by its best alternative in each document, and has the IDF of its first one."""
        terms, firsts = list[tuple[int, float, int]](), []
        for group, word in enumerate(counts):
            firsts.append(len(terms))
            keyed: dict[int, float] = {}
            for other in word.alternatives:
                keyed.update((key, other.weight) for key in other.keys if key not in keyed)
            terms += [(key, weight, group) for key, weight in keyed.items()] or [(ABSENT, 0, group)]
        keys, factors, groups = map(np.array, zip(*terms, strict=True))
        spans = self._postings.spans(keys.astype(np.uint32))
        rarity = idf(spans[:, 1] - spans[:, 0], self._size)
        weights = rarity[firsts] * [word.importance * count for word, count in counts.items()]
        self.weights, least = dict(zip(counts, weights.tolist(), strict=True)), STOP_WEIGHT * weights.max()
        factors = factors * np.minimum(1, rarity / rarity[firsts][groups]) * weights[groups] / weights.sum()
        self._add(0, spans, factors, groups, np.where(weights < least, np.inf, 0))
        return dict(zip(counts, keys[firsts].tolist(), strict=True)), least

    def _add_terms(self, signal: int, keys: Array, factors: Array, groups: Ints, share: Array) -> None:
        spans = self._postings.spans(keys)
        frequencies = spans[:, 1] - spans[:, 0]
        rare = frequencies <= max(MOST_TERMS, self._size // 10)
        weights, groups = (idf(frequencies, self._size) * factors)[rare], groups[rare]
        needed = share * np.bincount(groups, minlength=len(share)).clip(1)
        self._add(signal, spans[rare], weights / (weights.sum() or 1), groups, needed)

    def _add(self, signal: int, spans: Ints, weights: Array, groups: Ints, needed: Array) -> None:
        budget.spend(budget.ELEMENT * int((spans[:, 1] - spans[:, 0]).sum()))
        values = _STRENGTHS / (_STRENGTHS + max(self._k1, LEAST_K1[signal]) * (1 - _STRENGTHS))
        add_groups(self._postings.entries, values, spans, weights, groups, needed, signal, self._tally)


@kernel
def add_groups(
    entries: Array,
    values: Array,
    spans: Ints,
    weights: Array,
    groups: Ints,
    needed: Array,
    signal: int,
    tally: Array,
) -> None:
    """Add each term's weight × `values[strength]` to `tally[signal]`, or for signal 0 each group's highest.

    A group's terms are adjacent. `tally[-2]` becomes 1 for a document whose best value in a group (signal 0)
    or whose number of its terms (the others) is over `needed[group]`. `tally[-1]` is zeros, and is left so.
    """
    scores, matched, held, first = tally[signal], tally[-2], tally[-1], 0
    for term in range(len(spans)):
        weight, least = np.float32(weights[term]), np.float32(needed[groups[term]])
        for entry in entries[spans[term, 0] : spans[term, 1]]:
            row, value = entry >> 8, weight * values[entry & LEVELS]
            before = held[row]
            held[row] = after = before + np.float32(1) if signal else max(before, value)
            scores[row] += value if signal else after - before
            matched[row] = max(matched[row], after > least)
        if term + 1 == len(spans) or groups[term + 1] != groups[term]:
            for done in range(first, term + 1):
                for entry in entries[spans[done, 0] : spans[done, 1]]:
                    held[entry >> 8] = 0
            first = term + 1
