"""The windowed algorithm of Brown et al. (1992), as Liang (2005) states it.

Words enter a window of clusters, most frequent first. Once it is full, each entry is followed by the merge
that loses least of

    Q = Σ n[a, b] · log(n[a, b] / (size[a] · size[b]))

where n counts the bigrams between clusters in the window. With f(x) = x · log x and
g(x, y) = f(x + y) − f(x) − f(y), the costly part of the loss of merging a and b is

    shared(a, b) = Σ g(n[a, k], n[b, k]) + g(n[k, a], n[k, b])    over all clusters k.

Changing one n[a, b] moves only shared(a, ·) and shared(b, ·). So a step costs the window's size times the
number of clusters that the word was seen beside, which is small for most words, not the size squared.

The best pair is found lazily. Each slot keeps a number, `least`, and no pair loses less than the smaller of
its two slots' numbers. Only the slot with the smallest number has its losses computed again.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from firth.numerics.arrays import Array
from firth.runtime.compiling import inlined, kernel
from firth.runtime.progress import Progress

TABLE = 1 << 20  # f is looked up below this, and computed from there on.
WORK_AT_ONCE = 50_000  # Steps × slots in one compiled call, during which Ctrl-C and the progress bar wait.


class Window(NamedTuple):
    """A cluster lives in a slot, and is named by one of its words."""

    n: Array  # [0, a, b] counts "a b", and [1] is its transpose, so that columns are contiguous too
    half: Array  # shared(a, b) = half[a, b] + half[b, a]
    size: Array  # occurrences; 0 in a free slot
    bigrams: Array  # the sum of a slot's row and column
    least: Array  # infinite in a free slot
    checked: Array  # the last step at which `least` was the exact loss of merging with `partner`
    partner: Array
    name: Array
    parent: Array  # by word: a union-find forest, whose roots are the words that name clusters
    slot: Array  # by word that names a cluster
    xlogx: Array


def merges(bigrams: csr_array, counts: Array, clusters: int) -> Array:
    """All merges in order, each as (the word that goes on naming the cluster, the one that stops).

    The last `clusters` − 1 of them build the tree above the clusters.
    """
    words, slots = len(counts), clusters + 1
    size, sums, partner, name = np.zeros((4, slots), np.int64)
    window = Window(
        n=np.zeros((2, slots, slots), np.int32 if bigrams.sum() < 2**31 else np.int64),
        half=np.zeros((slots, slots)),
        size=size,
        bigrams=sums,
        least=np.full(slots, np.inf),
        checked=np.full(slots, -1),
        partner=partner,
        name=name,
        parent=np.arange(words),
        slot=np.zeros(words, np.int64),
        xlogx=xlogy(np.arange(TABLE), np.arange(TABLE)),
    )
    sides = tuple(
        (side.indptr.astype(np.int64), side.indices.astype(np.int32), side.data.astype(np.int64))
        for side in (bigrams, bigrams.T.tocsr())
    )
    counts, made = counts.astype(np.int64), np.empty((words - 1, 2), np.int64)
    steps, at_once = words + clusters - 1, max(1, WORK_AT_ONCE // slots)
    with Progress("Clustering", steps, "words") as progress:
        for start in range(0, steps, at_once):
            stop = min(start + at_once, steps)
            _run(window, sides, counts, start, stop, made)
            progress.advance(stop - start)
    return made


Sides = tuple[tuple[Array, Array, Array], ...]


@kernel
def _run(window: Window, sides: Sides, counts: Array, start: int, stop: int, made: Array) -> None:
    clusters = len(window.size) - 1
    for step in range(start, stop):
        newest = _enter(window, sides, step, counts[step]) if step < len(counts) else -1
        if step < clusters:
            continue
        a = int(window.least.argmin())
        while window.checked[a] < step:
            _find_partner(window, a, newest)
            window.checked[a] = step
            a = int(window.least.argmin())
        b = window.partner[a]
        if window.size[b] > window.size[a]:
            a, b = b, a
        made[step - clusters, 0], made[step - clusters, 1] = window.name[a], window.name[b]
        if newest >= 0:
            window.least[newest] = -np.inf  # If it is not merged now, the other slots must consider it.
        _merge(window, a, b)


@kernel
def _enter(window: Window, sides: Sides, word: int, count: int) -> int:
    """Gives the word's slot. Its bigrams can only raise the other pairs' losses, so `least` stays valid."""
    new, parent, n = int(window.size.argmin()), window.parent, window.n
    window.size[new], window.name[new], window.slot[word], window.least[new] = count, word, new, -np.inf
    for side in range(2):
        starts, others, amounts = sides[side]
        for at in range(starts[word], starts[word + 1]):
            other = np.int64(others[at])
            if other < word or (other == word and side == 0):
                while parent[other] != other:
                    parent[other] = parent[parent[other]]
                    other = parent[other]
                _count(window, side, new, window.slot[other], amounts[at])
    for side in range(2):
        for k in _nonzero(n[side, new]):
            if k != new:  # `_share` adds that term, for the new slot's pairs as for the others.
                _shift(window.half[new], n[1 - side, k], 0, n[side, new, k], window.xlogx)
        _share(window, side, new, 1.0)
    return new


@kernel
def _merge(window: Window, kept: int, gone: int) -> None:
    n = window.n
    for side in range(2):
        _share(window, side, gone, -1.0)
    moved = n[:, gone].copy()
    moved[1, gone] = 0  # n[gone, gone] is in both the row and the column, and must move once.
    for side in range(2):
        for k in _nonzero(moved[side]):
            _count(window, side, gone, k, -moved[side, k])
    for side in range(2):
        for k in _nonzero(moved[side]):
            b = kept if k == gone else k
            old, new = n[side, kept, b], n[side, kept, b] + moved[side, k]
            _shift(window.half[kept], n[1 - side, b], old, new, window.xlogx)
            # A pair's loss falls by at most what both halves rise, so by at most twice the greater rise.
            window.least[b] -= 2 * _shift(window.half[b], n[side, kept], old, new, window.xlogx)
            _count(window, side, kept, b, moved[side, k])
    window.half[gone, :] = window.half[:, gone] = 0
    window.size[kept] += window.size[gone]
    window.size[gone], window.least[gone], window.least[kept] = 0, np.inf, -np.inf
    window.parent[window.name[gone]] = window.name[kept]


@inlined
def _count(window: Window, side: int, a: int, b: int, amount: int) -> None:
    """n[a, b] += amount; or n[b, a], on side 1."""
    window.n[side, a, b] += amount
    window.n[1 - side, b, a] += amount
    window.bigrams[a] += amount
    window.bigrams[b] += amount


@kernel
def _share(window: Window, side: int, k: int, sign: float) -> None:
    """shared(a, b) += sign · g(n[k, a], n[k, b]) for each pair; or n[·, k], on side 1."""
    row, table = window.n[side, k], window.xlogx
    beside = _nonzero(row)
    for at, a in enumerate(beside):
        half, own = window.half[a], _f(row[a], table)
        for b in beside[:at]:
            half[b] += sign * (_f(row[a] + row[b], table) - _f(row[b], table) - own)


@inlined
def _shift(half: Array, others: Array, old: int, new: int, table: Array) -> float:
    """half += g(new, others) − g(old, others). Gives the greatest rise. The diagonal is never read."""
    own, greatest = _f(new, table) - _f(old, table), 0
    for k in range(len(others)):
        greatest = max(greatest, others[k])
    if new + greatest < TABLE:  # One test for the whole row lets the compiler unroll the loop.
        for k in range(len(others)):
            half[k] += table[np.uint64(new + others[k])] - table[np.uint64(old + others[k])] - own
    else:
        for k in range(len(others)):
            half[k] += _f(new + others[k], table) - _f(old + others[k], table) - own
    return _f(new + greatest, table) - _f(old + greatest, table) - own


@kernel
def _find_partner(window: Window, a: int, newest: int) -> None:
    """Makes `least[a]` exact, and lowers that of any slot that would lose less with `a`.

    The newest word is nearly everyone's best partner, and soon gone, so only its own slot considers it.
    """
    n, size, bigrams, table = window.n, window.size, window.bigrams, window.xlogx
    least, partner, aa = np.inf, a, n[0, a, a]
    for b in range(len(size)):
        if size[b] == 0 or b in (a, newest):
            continue
        ab, ba, bb = n[0, a, b], n[1, a, b], n[0, b, b]
        shared, both = window.half[a, b] + window.half[b, a], size[a] + size[b]
        # Most pairs lose by a bound that needs no logarithm. log(1 + x) is at least 2x / (2 + x), and the
        # first `gain` below is the mutual information of four counts, which is under log 2 for each bigram.
        bound = 2 * (bigrams[a] * size[b] / (both + size[a]) + bigrams[b] * size[a] / (both + size[b]))
        if bound - shared - 0.7 * (aa + ab + ba + bb) > max(least, window.least[b]):
            continue
        # These four counts become one, where `shared` takes them two by two.
        gain = _f(aa + ab + ba + bb, table) + _f(aa, table) + _f(ab, table) + _f(ba, table) + _f(bb, table)
        gain -= _f(aa + ab, table) + _f(aa + ba, table) + _f(bb + ab, table) + _f(bb + ba, table)
        gain += shared
        loss = bigrams[a] * np.log(both / size[a]) + bigrams[b] * np.log(both / size[b]) - gain
        if loss < least:
            least, partner = loss, b
        if a != newest and loss < window.least[b]:
            window.least[b], window.partner[b] = loss, a
    window.least[a], window.partner[a] = least, partner


@kernel
def _nonzero(row: Array) -> Array:
    """`np.flatnonzero`, which numba is slow to compile."""
    places, found = np.empty(len(row), np.int64), 0
    for place in range(len(row)):
        places[found] = place
        found += row[place] != 0
    return places[:found]


@inlined
def _f(x: int, table: Array) -> float:
    value: float = table[np.uint64(x)] if x < TABLE else x * np.log(x)
    return value
