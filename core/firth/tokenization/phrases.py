"""Joins tokens into phrases, `new york` into `new_york`: from the left, and the longest first."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from typing import Self

import numpy as np

from firth.numerics.arrays import Array
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.words import Words, pack_words
from firth.tokenization.segmentation import UNSPACED_RUN

PHRASES = "phrases"  # the section: a table of strings, each a phrase's tokens with spaces between them
GLUE = "_"
Phrase = tuple[str, ...]


def build_trie(phrases: Mapping[tuple[int, ...], int], roots: int) -> tuple[Array, ...]:
    """From each phrase's token ids, all below `roots`, to its own id. It is the arrays of `join_ids`."""
    prefixes = {phrase[:length] for phrase in phrases for length in range(2, len(phrase) + 1)}
    edges = sorted(sorted(prefixes), key=len)
    nodes = dict(zip(edges, itertools.count(roots)))
    parents = np.array([nodes.get(prefix[:-1], prefix[0]) for prefix in edges], np.int32)
    tokens, masks = np.array([prefix[-1] for prefix in edges], np.int32), np.zeros(roots + len(edges), int)
    np.bitwise_or.at(masks, parents, np.int64(1) << (tokens & 63))
    starts = np.searchsorted(parents, np.arange(len(masks) + 1)).astype(np.int32)
    return masks, starts, tokens, np.array([phrases.get(prefix, -1) for prefix in edges], np.int32)


def join_ids(ids: Array, masks: Array, starts: Array, tokens: Array, joined: Array) -> int:
    """Join in place, and give the new length. Ids that are no roots join nothing. Kernels compile this.

    Node n < roots is the token n, and edge e leads to the node roots + e. A node's edges begin at its entry
    of `starts` and have rising `tokens`, each of which sets the bit `token % 64` of its mask. An edge's
    `joined` is the phrase that ends there, or -1.
    """
    roots = len(masks) - len(tokens)
    size = at = 0
    while at < len(ids):
        best = node = ids[at]
        at = ahead = at + 1
        while 0 <= ids[at - 1] < roots and ahead < len(ids) and masks[node] >> (ids[ahead] & 63) & 1:
            low, high = starts[node], starts[node + 1]
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if tokens[middle] <= ids[ahead] else (low, middle)
            if tokens[low] != ids[ahead]:
                break
            node, ahead = roots + low, ahead + 1
            if joined[low] >= 0:
                best, at = joined[low], ahead
        ids[size] = best
        size += 1
    return size


def phrases_section(phrases: Iterable[Phrase]) -> Section:
    return Section(pack_words([" ".join(phrase) for phrase in phrases]))


def stored_phrases(space: Space) -> list[Phrase]:
    if PHRASES not in space.file:
        return []
    budget.spend(3000 * space.file.bytes_in(PHRASES))
    return [tuple(phrase.split(" ")) for phrase in Words(space.file.section(PHRASES).arrays)]


def unspaced_phrases(space: Space) -> dict[str, str]:
    """The stored form of each phrase that is typed with no spaces, as in Chinese: 博物馆 gives 博物_馆."""
    typed = (("".join(phrase), phrase) for phrase in stored_phrases(space))
    return {text: GLUE.join(phrase) for text, phrase in typed if UNSPACED_RUN.search(text)}


def own_rows(space: Space, names: Sequence[str]) -> list[int]:
    """For each name, the row that has a vector under it, or -1. An alias is not its row's name."""
    words, scales, rows = space.words, space.vectors.scales.data, list(map(space.words.find, names))
    if words.aliases:
        rows = [row if row >= 0 and words[row] == name else -1 for name, row in zip(names, rows, strict=True)]
    return [row if row >= 0 and scales[row] else -1 for row in rows]


class Phrases:
    """An id is a row of `space`. Tokens that have none get the `reserved` ids after its last."""

    def __init__(self, phrases: Sequence[Phrase], space: Space | None = None) -> None:
        names, tokens = list(map(GLUE.join, phrases)), list(dict.fromkeys(itertools.chain(*phrases)))
        first = len(names if space is None else space.words)
        rows = range(first) if space is None else own_rows(space, names)
        self.rows, self._names = dict(zip(names, rows, strict=True)), dict(zip(rows, names, strict=True))
        ids = dict(zip(tokens, [-1] * len(tokens) if space is None else own_rows(space, tokens), strict=True))
        self.reserved = dict(zip((token for token in tokens if ids[token] < 0), itertools.count(first)))
        self._ids = ids = ids | self.reserved
        kept = {tuple(map(ids.__getitem__, p)): row for p, row in zip(phrases, rows, strict=True) if row >= 0}
        self.trie = build_trie(kept, first + len(self.reserved) if kept else 0)
        self._names |= zip(ids.values(), ids, strict=True)

    @classmethod
    def of(cls, space: Space) -> Self:
        """The phrases that the model has a vector for. One that was removed is read as its words again."""
        return cls(stored_phrases(space), space)

    def join(self, tokens: list[str]) -> list[str]:
        ids = [self._ids.get(token, ~place) for place, token in enumerate(tokens)]
        size = join_ids(ids, *(array.data for array in self.trie))  # type: ignore[arg-type]
        return [self._names[number] if number >= 0 else tokens[~number] for number in ids[:size]]
