"""Scores every document by BM25 over a query's words, its character n-grams and its pairs of words.

This imports numba, so import it only when a collection is searched.
"""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from firth.documents.analysis import END, FIRST_NGRAM, ngrams, pair_key
from firth.documents.postings import LEVELS, Postings
from firth.documents.reading import Word
from firth.numerics.arrays import Array, Floats
from firth.runtime.compiling import kernel

WORDS, NGRAMS, PAIRS, HELD, GROUP = range(5)  # These are the columns of a tally.
ABSENT = FIRST_NGRAM - 1  # No stem has this key.
# A word makes no match on its own with this share of the greatest weight, or half the greatest importance.
STOP_WEIGHT = 0.03
# The share of a chunk's n-grams that makes a match: "washer" is in "dishwasher", "fridge" not in "bridge".
OVERLAP = 0.65
# To bound the time, n-grams and pairs are skipped if they are very common, or come after so many others.
MOST_TERMS = 2000
LEAST_K1 = (0.25, 0.5, 0.5)  # One for each signal, chosen on the queries that the weights are fitted on.
# A term is its signal, key and factor, the number of its group, and the share of that which makes a match.
Term = tuple[int, int, float, int, float]


def word_weights(chunks: list[list[Word]], postings: Postings) -> dict[Word, float]:
    """For each distinct word: the IDF of its first alternative, times its importance and its count."""
    weights: dict[Word, float] = {}
    for word in itertools.chain(*chunks):
        weights[word] = weights.get(word, 0) + word.importance * postings.idf(_key(word))
    return weights


def _key(word: Word) -> int:
    return next((other.keys[0] for other in word.alternatives if other.keys), ABSENT)


def terms_of(
    chunks: list[list[Word]], spelled: list[str], weights: dict[Word, float], postings: Postings
) -> Iterator[Term]:
    """`spelled` has the letters of each chunk."""
    total, least = sum(weights.values()), STOP_WEIGHT * max(weights.values(), default=0)
    most = max((word.importance for word in weights), default=0)
    telling = {word for word, weight in weights.items() if weight >= least and word.importance > most / 2}
    for group, (word, weight) in enumerate(weights.items()):
        rarest, share = postings.idf(_key(word)), 0 if word in telling else math.inf
        for key, factor in {k: one.weight for one in word.alternatives[::-1] for k in one.keys}.items():
            yield WORDS, key, factor * min(1, postings.idf(key) / rarest) * weight / total, group, share

    factors = [max((word.importance for word in chunk), default=0) for chunk in chunks]
    shares = [OVERLAP if telling.intersection(chunk) else math.inf for chunk in chunks]
    # An alternative that is more than a form of the typed word brings its own n-grams.
    read = (word.alternatives for word in weights)
    others = (other for typed, *rest in read for other in rest[:2] if other.keys != typed.keys)
    added = {part: other.weight for other in others for part in other.term.split()}
    factors, shares = [*factors, *added.values()], shares + [math.inf] * len(added)
    keys, owners = (values[:MOST_TERMS].tolist() for values in ngrams(END.join([*spelled, *added, ""])))
    for key, owner in zip(keys, owners, strict=True):
        yield NGRAMS, key, factors[owner], len(weights) + owner, shares[owner]

    for first, second in itertools.islice(itertools.pairwise(itertools.chain(*chunks)), MOST_TERMS):
        factor = min(first.importance, second.importance)
        yield PAIRS, pair_key(_key(first), _key(second)), factor, 0, math.inf


@kernel
def bm25(index: Sequence[Array], terms: Array, size: int, length: float, mix: Floats) -> tuple[Array, ...]:
    """A tally of `size` documents, whether each matches, the rows that do, and their signals @ `mix`.

    A term's value is its weight × s / (s + k1 × (1 - s)), where s is its strength in the document. WORDS adds
    up each group's highest value, and the factors are the weights. The other signals add up all values, and
    their weights are factor × IDF, scaled to a sum of 1. k1 grows with the documents' mean `length`, since
    in a title it matters to have every word, and in an article to repeat it.
    """
    (keys, starts, entries), k1, totals = index, min(2.5, (length / 800) ** 0.5), np.zeros(3)
    tally, found = np.zeros((size, GROUP + 1), np.float32), np.zeros(size, np.bool_)
    spans, weights = np.zeros((len(terms), 2), np.int64), np.zeros(len(terms))
    lengths = np.zeros(int(terms[:, 3].max()) + 1 if len(terms) else 0)
    for term in range(len(terms)):
        signal, key, group = int(terms[term, 0]), np.uint32(terms[term, 1]), int(terms[term, 3])
        place = np.searchsorted(keys, key)
        start, end = starts[place], starts[place + (place < len(keys) and keys[place] == key)]
        if signal == WORDS or end - start <= max(MOST_TERMS, size // 10):
            spans[term, 0], spans[term, 1] = start, end
            weights[term] = terms[term, 2] * (math.log((size + 1) / (end - start + 0.5)) if signal else 1)
            totals[signal] += weights[term]
            lengths[group] += 1
    for term in range(len(terms)):
        signal, group = int(terms[term, 0]), int(terms[term, 3])
        weight = np.float32(weights[term] / max(totals[signal], 1e-30) if signal else weights[term])
        needed, damping = terms[term, 4] * lengths[group], np.float32(max(k1, LEAST_K1[signal]))
        for entry in entries[spans[term, 0] : spans[term, 1]]:
            row, strength = entry >> 8, np.float32(entry & LEVELS)
            value = weight * strength / (strength + damping * (np.float32(LEVELS) - strength))
            # HELD is the document's best value, or its number of terms, in the group that GROUP names.
            before = tally[row, HELD] * (tally[row, GROUP] == group)
            after = before + np.float32(1) if signal else max(before, value)
            tally[row, signal] += value if signal else after - before
            tally[row, HELD], tally[row, GROUP] = after, group
            found[row] |= after > needed
    rows = np.flatnonzero(found)
    scores = np.empty(len(rows), np.float32)
    for at, kept in enumerate(rows):
        scores[at] = tally[kept, WORDS] * mix[0] + tally[kept, NGRAMS] * mix[1] + tally[kept, PAIRS] * mix[2]
    return tally, found, rows, scores
