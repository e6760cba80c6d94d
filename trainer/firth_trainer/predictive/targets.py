"""What it means to predict a word: yes-or-no decisions, each against one row of the output weights."""

from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Array
from firth.runtime.compiling import kernel
from firth_trainer.predictive.rows import GROUP
from firth_trainer.simd import SLOTS

NOISE_POWER = 0.75  # Mikolov et al. 2013
APART = 16  # The places that share a draw are so far apart.


class Targets(NamedTuple):
    """The word at place i is predicted by the groups first[i] to last[i]."""

    rows: Array  # int32, GROUP for each group
    signs: Array  # int8, SLOTS for each group: 1 for yes, -1 for no, 0 where there is no decision
    first: Array
    last: Array


class NegativeSampling:
    """Yes to the word, and no to `negative` words drawn in proportion to count^0.75.

    Each draw serves `reuse` places, while its row is still in the core's own cache. They are APART from each
    other, so that no word meets the same draw twice in a window.
    """

    def __init__(self, counts: Array, negative: int, reuse: int = 4) -> None:
        self._negative, self._reuse, self._aliases = negative, reuse, alias_table(counts**NOISE_POWER)
        slots = np.arange(1 + negative)
        self._signs = np.zeros((1 + negative // GROUP, SLOTS), np.int8)
        self._signs[slots // GROUP, slots % GROUP] = np.where(slots, -1, 1)

    def __call__(self, ids: Array, random: np.random.Generator) -> Targets:
        groups = len(self._signs)
        noise = np.empty((len(ids) // self._reuse + APART, self._negative), np.int32)
        _draw(random.bit_generator.random_raw(noise.size), self._aliases, noise.reshape(-1))
        rows = np.empty((len(ids), groups * GROUP), np.int32)
        signs = np.tile(self._signs.reshape(-1).view(np.int64), (len(ids), 1)).view(np.int8)
        _fill_targets(ids, noise, self._reuse, rows, signs)
        bounds = np.arange(0, groups * len(ids) + 1, groups, dtype=np.int32)
        return Targets(rows.reshape(-1, GROUP), signs.reshape(-1, SLOTS), bounds[:-1], bounds[1:])


def alias_table(weights: Array) -> Array:
    """Walker's table: slot n gives n where 32 random bits are below [n, 0], and otherwise [n, 1].

    Light slots are filled in order from the heavy ones, and a heavy one that falls short from the next.
    """
    heights = weights * (len(weights) / weights.sum())
    is_heavy = heights >= min(1, heights.max())
    light, heavy = np.flatnonzero(~is_heavy), np.flatnonzero(is_heavy)
    needed, spare = np.concatenate([[0], np.cumsum(1 - heights[light])]), np.cumsum(heights[heavy] - 1)
    aliases = np.empty(len(weights), np.int64)
    aliases[light] = heavy[np.searchsorted(spare, needed[:-1], "right").clip(max=len(heavy) - 1)]
    aliases[heavy] = np.append(heavy[1:], heavy[-1])
    heights[heavy] = 1 + spare - needed[np.searchsorted(needed, spare).clip(max=len(light))]
    return np.column_stack([heights.clip(0, 1) * (2**32 - 1), aliases]).astype(np.uint32)


@kernel
def _draw(bits: Array, aliases: Array, noise: Array) -> None:
    for at in range(len(bits)):
        slot = (bits[at] >> np.uint64(32)) * np.uint64(len(aliases)) >> np.uint64(32)
        own, alias = np.uint32(slot), aliases[slot, 1]
        noise[at] = own if np.uint32(bits[at]) < aliases[slot, 0] else alias


@kernel
def _fill_targets(ids: Array, noise: Array, reuse: int, rows: Array, signs: Array) -> None:
    """Fill a row of `rows` and `signs` for each place, with all its groups side by side."""
    negative, span = noise.shape[1], np.uint32(APART * reuse)
    for at in range(len(ids)):
        word, draw = max(ids[at], 0), np.int64(np.uint32(at) // span) * APART + at % APART
        rows[at, 0] = word
        for slot in range(negative):
            rows[at, 1 + slot] = noise[draw, slot]
            if noise[draw, slot] == word:
                signs[at, (1 + slot) // GROUP * SLOTS + (1 + slot) % GROUP] = 0
        for slot in range(1 + negative, rows.shape[1]):
            rows[at, slot] = rows[at, negative]


class HierarchicalSoftmax:
    """Left or right at each node on the word's path through a Huffman tree (Morin and Bengio 2005)."""

    def __init__(self, counts: Array) -> None:
        words = len(counts)
        parents, is_left = _huffman_tree(counts)
        root = len(parents) - 1
        steps = []  # For each height, this has the words that are still below the root, and their nodes.
        below = nodes = np.arange(words)
        depths = np.zeros(words, np.int32)
        while len(below := below[nodes != root]):
            nodes = nodes[nodes != root]
            steps.append((below, nodes.astype(np.int32)))
            depths[below] += 1
            nodes = parents[nodes]
        self._bounds = np.concatenate([[0], np.cumsum(-(-depths // GROUP))]).astype(np.int32)
        self._rows = np.zeros((max(1, self._bounds[-1]), GROUP), np.int32)
        self._signs = np.zeros((len(self._rows), SLOTS), np.int8)
        for height, (below, nodes) in enumerate(steps):
            group, slot = self._bounds[below] + height // GROUP, height % GROUP
            self._rows[group, slot] = root - parents[nodes]
            self._signs[group, slot] = np.where(is_left[nodes], 1, -1)
            if slot == 0:  # Empty slots name a row that is loaded anyway.
                self._rows[group] = self._rows[group, :1]

    def __call__(self, ids: Array, random: np.random.Generator) -> Targets:
        words = np.maximum(ids, 0)
        return Targets(self._rows, self._signs, self._bounds[words], self._bounds[words + 1])


def _huffman_tree(counts: Array) -> tuple[Array, Array]:
    """Each node's parent, and whether it is the left child. Leaves come first, and the root last."""
    words = len(counts)
    weights = counts.tolist()
    leaves = np.argsort(counts, kind="stable")[::-1].tolist()
    parents, is_left = [0] * (2 * words - 1), [False] * (2 * words - 1)
    inner = words  # Inner nodes are made in rising order of weight, so they are their own queue.
    for parent in range(words, 2 * words - 1):
        weight = 0
        for left in (True, False):
            if leaves and (inner == parent or weights[leaves[-1]] <= weights[inner]):
                node = leaves.pop()
            else:
                node, inner = inner, inner + 1
            parents[node], is_left[node] = parent, left
            weight += weights[node]
        weights.append(weight)
    return np.array(parents), np.array(is_left)
