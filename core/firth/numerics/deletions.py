"""Hashes for symmetric deletion, as in SymSpell: words that are one edit apart share one of theirs.

Collections store these hashes, so they must never change.
"""

from collections.abc import Sequence

import numpy as np

from firth.numerics.arrays import Array, Ints

_BASE = 0x9E3779B97F4A7C15
_INVERSE = np.uint64(pow(_BASE, -1, 1 << 64))
_POWERS = np.full(128, _BASE, np.uint64).cumprod()


def deletion_hashes(words: Sequence[str]) -> tuple[Array, Ints]:
    """The hashes of each word with any one letter left out and with none, and the word that each is from."""
    codes = np.frombuffer("\0".join([*words, ""]).encode("utf-32-le", "surrogatepass"), np.uint32)
    sizes = np.fromiter(map(len, words), np.intp, len(words)) + 1
    owners, ends = np.arange(len(words)).repeat(sizes), sizes.cumsum()
    firsts = (ends - sizes)[owners]
    # A hash is the sum of letter × base ** place, and the letters after a deletion move up by one place.
    terms = codes * _POWERS.take(np.arange(len(codes)) - firsts, mode="wrap")
    sums = terms.cumsum()
    before, after = sums - terms - (sums - terms)[firsts], sums[ends - 1][owners] - sums
    return ((before + after * _INVERSE) >> 32).astype(np.uint32), owners
