"""Word pairs by the patterns between them: `mason:stone` by `X cut the Y` and `X * the Y` (Turney 2006)."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from firth.errors import InputError, option
from firth.numerics.arrays import Array, top_k
from firth_trainer.corpus.encoded import Vocabulary, rank
from firth_trainer.counting.settings import Recipe
from firth_trainer.counting.summing import Counter, Part, Tally, tabulate
from firth_trainer.counting.window import window_tally

MOST_BETWEEN = 3
MOST_PAIRS = 100_000  # Each gives two rows, a:b and b:a.
# A pattern is one number: BITS for each word between X and Y, and a lowest bit that is set if Y comes first.
BITS = 20
NOTHING, WILDCARD, FIRST_WORD = 0, 1, 2
SHARDS = 61  # Patterns are hashed into this many rows for counting, so that no step holds them all.
BYTES_PER_ID = 1000  # Each word of a part needs so much working memory.


def count_patterns(
    words: Vocabulary, recipe: Recipe, counter: Counter
) -> tuple[Vocabulary, list[str], Tally]:
    """The pairs, the most frequent patterns, and the tally of one by the other."""
    pairs, table = _choose_pairs(words, counter)

    def every_pattern(part: Part) -> Any:
        _, codes = _occurrences(part.ids, table)
        return tabulate(codes % SHARDS, codes, (SHARDS, 2 << BITS * MOST_BETWEEN)).__getitem__

    shards = counter(Tally(every_pattern, np.full(SHARDS, words.counts.sum() // SHARDS), BYTES_PER_ID))
    chosen, _ = _best(((shard.indices, shard.data) for shard in shards), recipe.columns)
    order = np.argsort(chosen)

    def by_pair(part: Part) -> Any:
        pair, codes = _occurrences(part.ids, table)
        column = order[np.searchsorted(chosen[order], codes).clip(max=len(chosen) - 1)]
        known = chosen[column] == codes
        return tabulate(pair[known], column[known], (len(pairs), len(chosen))).__getitem__

    longest = np.minimum(pairs.counts << MOST_BETWEEN, len(chosen))
    return pairs, [_spell(code, words) for code in chosen.tolist()], Tally(by_pair, longest, BYTES_PER_ID)


def _choose_pairs(words: Vocabulary, counter: Counter) -> tuple[Vocabulary, csr_array]:
    """The pairs with the highest PMI × log(1 + count); and a table in which [a, b] is the row of a:b, + 1."""
    apart, size, total = np.array([0] + [1] * MOST_BETWEEN), len(words), words.counts.sum()
    nameable = np.array([":" not in word for word in words.words])

    def candidates() -> Iterator[tuple[Array, Array, Array]]:
        start = 0
        for band in counter(window_tally(words.counts, size, apart, apart)):
            entries = band.tocoo()
            a, b, n = entries.row.astype(np.int64) + start, entries.col, entries.data
            kept = (a < b) & (n >= words.counts.min()) & nameable[a] & nameable[b]
            a, b, n, start = a[kept], b[kept], n[kept], start + band.shape[0]
            expected = 2 * MOST_BETWEEN * (words.counts[a] / total) * words.counts[b]
            yield a * size + b, np.log(n / expected) * np.log1p(n), n

    keys, _, counts = _best(candidates(), MOST_PAIRS)
    if not len(keys):
        raise InputError(
            f"No two words are seen often enough with 1 to {MOST_BETWEEN} words between them. "
            f"Give more text, or lower {option('min_count')}."
        )
    a, b = np.concatenate([np.divmod(keys, size), np.divmod(keys, size)[::-1]], axis=1)
    names = [f"{words.words[x]}:{words.words[y]}" for x, y in zip(a.tolist(), b.tolist(), strict=True)]
    counts = np.tile(counts, 2)
    order = rank(names, counts, counts > 0)
    table = csr_array((np.arange(1, len(order) + 1), (a[order], b[order])), (size, size))
    return Vocabulary([names[row] for row in order], counts[order]), table


def _best(batches: Iterator[tuple[Array, ...]], most: int | None) -> tuple[Array, ...]:
    """The `most` highest-scoring entries in batches of (keys, scores, ...). Lower keys win ties."""
    first = next(batches)
    kept = tuple(array[:0] for array in first)
    for batch in itertools.chain([first], batches):
        joined = list(map(np.concatenate, zip(kept, batch, strict=True)))
        order = top_k(joined[1], most or len(joined[1]), joined[0])
        kept = tuple(array[order] for array in joined)
    return kept


def _occurrences(ids: Array, table: csr_array) -> tuple[Array, Array]:
    """The pair's row and the pattern, for each way to blank out words between each occurrence of a pair."""
    pairs, codes = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    markers = np.cumsum(ids < 0)
    for between in range(1, MOST_BETWEEN + 1):
        span = between + 1
        at = np.flatnonzero((markers[span:] == markers[:-span]) & (ids[:-span] >= 0))
        if len(at) and len(at := at[table[ids[at], ids[at + span]] > 0]):
            both_ways = table[ids[at], ids[at + span]] - 1, table[ids[at + span], ids[at]] - 1
            inner = ids[at[:, None] + np.arange(1, span)].astype(np.int64) + FIRST_WORD
            for shown in itertools.product((True, False), repeat=between):
                slots = np.where(shown, inner, WILDCARD)
                fits = slots.max(axis=1) < 1 << BITS
                code = slots[fits] @ (2 << BITS * np.arange(between))
                pairs += [rows[fits] for rows in both_ways]
                codes += [code, code + 1]
    return np.concatenate(pairs), np.concatenate(codes)


def _spell(code: int, words: Vocabulary) -> str:
    slots = [code >> 1 + BITS * place & (1 << BITS) - 1 for place in range(MOST_BETWEEN)]
    names = [
        None if slot == WILDCARD else words.words[slot - FIRST_WORD] for slot in slots if slot != NOTHING
    ]
    # A word of the corpus that is itself an asterisk must not read as the wildcard.
    text = " ".join("*" if name is None else name.replace("*", "\\*") for name in names)
    return f"Y {text} X" if code & 1 else f"X {text} Y"
