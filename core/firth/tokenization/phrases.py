"""Joins tokens into phrases, `new york` into `new_york`: from the left, and the longest first."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Self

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


class Trie(NamedTuple):
    """Node n < roots is the token n. Edge e leads to the node roots + e."""

    starts: Array  # node n has the edges starts[n] to starts[n + 1]
    tokens: Array  # of each edge, rising within a node
    joined: Array  # for each edge, the id of the phrase that ends there, or -1


def build_trie(phrases: Mapping[tuple[int, ...], int], roots: int) -> Trie:
    """From each phrase's token ids, all below `roots`, to its own id."""
    prefixes = {phrase[:length] for phrase in phrases for length in range(2, len(phrase) + 1)}
    edges = sorted(prefixes, key=lambda prefix: (len(prefix), prefix))
    nodes = {prefix: roots + edge for edge, prefix in enumerate(edges)}
    parents = np.array([nodes.get(prefix[:-1], prefix[0]) for prefix in edges], np.int32)
    return Trie(
        np.searchsorted(parents, np.arange(roots + len(edges) + 1)).astype(np.int32),
        np.array([prefix[-1] for prefix in edges], np.int32),
        np.array([phrases.get(prefix, -1) for prefix in edges], np.int32),
    )


def join_ids(ids: Array, starts: Array, tokens: Array, joined: Array) -> int:
    """Join in place, and give the new length. Negative ids join nothing. The trainer compiles this."""
    roots = len(starts) - 1 - len(tokens)
    size = at = 0
    while at < len(ids):
        best = node = ids[at]
        at = ahead = at + 1
        while node >= 0 and ahead < len(ids):
            low, high = starts[node], starts[node + 1]
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if tokens[middle] <= ids[ahead] else (low, middle)
            if low == high or tokens[low] != ids[ahead]:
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


class Phrases:
    def __init__(self, phrases: Sequence[Phrase]) -> None:
        self._names = list(dict.fromkeys(token for phrase in phrases for token in phrase))
        self._ids = {token: number for number, token in enumerate(self._names)}
        roots = len(self._names)
        numbered = {tuple(map(self._ids.__getitem__, p)): roots + n for n, p in enumerate(phrases)}
        self._trie = [array.data for array in build_trie(numbered, roots)]  # quicker to index than arrays
        self._names += map(GLUE.join, phrases)

    @classmethod
    def of(cls, space: Space) -> Self:
        """The phrases that the model has a vector for. One that was removed is read as its words again."""
        return cls([phrase for phrase in stored_phrases(space) if GLUE.join(phrase) in space.words])

    def join(self, tokens: list[str]) -> list[str]:
        ids = [self._ids.get(token, ~place) for place, token in enumerate(tokens)]
        size = join_ids(ids, *self._trie)  # type: ignore[arg-type]
        return [self._names[number] if number >= 0 else tokens[~number] for number in ids[:size]]
