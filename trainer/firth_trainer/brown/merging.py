"""The windowed algorithm of Brown et al. (1992), as Liang (2005) states it.

Words enter a window of clusters, most frequent first. Once it is full, each entry is followed by the merge
that loses least of

    Q = Σ n[a, b] · log(n[a, b] / (size[a] · size[b]))

where n counts the bigrams between clusters in the window. With f(x) = x · log x and
g(x, y) = f(x + y) − f(x) − f(y), the costly part of the loss of merging a and b is

    shared(a, b) = Σ g(n[a, k], n[b, k]) + g(n[k, a], n[k, b])    over all clusters k.

Changing one n[a, b] moves only shared(a, ·) and shared(b, ·). So a step costs the window's size times the
number of clusters that the word was seen beside, which is small for most words, not the size squared.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from firth.numerics.arrays import Array
from firth.runtime.progress import Progress
from firth_trainer.compiling import kernel

TABLE = 1 << 16  # f is looked up below this
WORK_AT_ONCE = 50_000  # steps × slots between two looks at the clock and at Ctrl-C


class Window(NamedTuple):
    """A cluster lives in a slot, and is named by one of its words."""

    n: Array  # [0, a, b] counts "a b", and [1] is its transpose, so that columns are contiguous too
    half: Array  # shared(a, b) = half[a, b] + half[b, a]
    size: Array  # occurrences; 0 in a free slot
    bigrams: Array  # the sum of a slot's row and column
    changed: Array  # when the slot's counts last changed
    checked: Array  # when `least` and `partner` were found
    least: Array
    partner: Array
    name: Array
    parent: Array  # by word: a word of the same cluster, nearer to its name
    slot: Array  # by word that names a cluster
    xlogx: Array


def merges(bigrams: csr_array, counts: Array, clusters: int) -> Array:
    """All merges in order, each as (the word that goes on naming the cluster, the one that stops).

    The last `clusters` − 1 of them build the tree above the clusters.
    """
    words, slots = len(counts), clusters + 1
    size, sums, changed, checked, partner, name = np.zeros((6, slots), np.int64)
    window = Window(
        n=np.zeros((2, slots, slots), np.int64),
        half=np.zeros((slots, slots)),
        size=size,
        bigrams=sums,
        changed=changed,
        checked=checked,
        least=np.full(slots, np.inf),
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
        now, newest = 2 * step + 1, -1
        if step < len(counts):
            newest = _enter(window, sides, step, counts[step], now)
        if step < clusters:
            continue
        for a in range(clusters + 1):
            if window.size[a] and window.changed[a] > window.checked[a]:
                _find_partner(window, a, newest, now)
        # Every pair is covered by the slot that changed last, so `least` is a lower bound (Müllner 2011).
        a = int(window.least.argmin())
        while window.changed[window.partner[a]] > window.checked[a]:
            _find_partner(window, a, newest, now)
            a = int(window.least.argmin())
        b = window.partner[a]
        if window.size[b] > window.size[a]:
            a, b = b, a
        made[step - clusters, 0], made[step - clusters, 1] = window.name[a], window.name[b]
        _merge(window, a, b, now + 1)


@kernel
def _enter(window: Window, sides: Sides, word: int, count: int, now: int) -> int:
    new, parent = int(window.size.argmin()), window.parent
    window.size[new], window.name[new], window.slot[word], window.changed[new] = count, word, new, now
    for side in range(2):
        starts, others, amounts = sides[side]
        beside = np.zeros(len(window.size), np.int64)
        for at in range(starts[word], starts[word + 1]):
            other = np.int64(others[at])
            if other < word or (other == word and side == 0):
                while parent[other] != other:
                    parent[other] = parent[parent[other]]
                    other = parent[other]
                beside[window.slot[other]] += amounts[at]
        for k in range(len(beside)):
            _add(window, side, new, k, beside[k], now)
    return new


@kernel
def _merge(window: Window, kept: int, gone: int, now: int) -> None:
    for side in range(2):
        for k in range(len(window.size)):
            amount = window.n[side, gone, k]
            _add(window, side, gone, k, -amount, now)
            _add(window, side, kept, kept if k == gone else k, amount, now)
    window.half[gone, :] = window.half[:, gone] = 0  # they cancel but for rounding
    window.size[kept] += window.size[gone]
    window.size[gone], window.least[gone] = 0, np.inf
    window.changed[kept] = window.changed[gone] = now
    window.parent[window.name[gone]] = window.name[kept]


@kernel(inline="always")
def _add(window: Window, side: int, a: int, b: int, amount: int, now: int) -> None:
    """n[a, b] += amount; or n[b, a], on side 1."""
    if amount:
        old = window.n[side, a, b]
        _shift(window.half[a], window.n[1 - side, b], old, old + amount, window.xlogx)
        _shift(window.half[b], window.n[side, a], old, old + amount, window.xlogx)
        window.n[side, a, b] = window.n[1 - side, b, a] = old + amount
        window.bigrams[a] += amount
        window.bigrams[b] += amount
        window.changed[a] = window.changed[b] = now


@kernel
def _shift(half: Array, others: Array, old: int, new: int, table: Array) -> None:
    """half += g(new, others) − g(old, others). The diagonal gathers rubbish, and is never read."""
    own = _f(new, table) - _f(old, table)
    for k in range(len(others)):
        half[k] += _f(new + others[k], table) - _f(old + others[k], table) - own


@kernel
def _find_partner(window: Window, a: int, newest: int, now: int) -> None:
    """The newest word is nearly everyone's best partner, and soon gone: only its own slot looks at it."""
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
        if bound - shared - 0.7 * (aa + ab + ba + bb) > least:
            continue
        # These four counts become one, where `shared` takes them two by two.
        gain = _f(aa + ab + ba + bb, table) + _f(aa, table) + _f(ab, table) + _f(ba, table) + _f(bb, table)
        gain -= _f(aa + ab, table) + _f(aa + ba, table) + _f(bb + ab, table) + _f(bb + ba, table)
        gain += shared
        loss = bigrams[a] * np.log(both / size[a]) + bigrams[b] * np.log(both / size[b]) - gain
        if loss < least:
            least, partner = loss, b
    window.least[a], window.partner[a], window.checked[a] = least, partner, now


@kernel
def _f(x: int, table: Array) -> float:
    value: float = table[np.uint64(x)] if x < TABLE else x * np.log(x)
    return value
