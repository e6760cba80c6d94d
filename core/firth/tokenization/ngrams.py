"""fastText's character n-grams and their hashes (Bojanowski et al. 2017), for many words at once."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from firth.numerics.arrays import Array
from firth.runtime import budget


def ngram_buckets(
    words: Sequence[str] | Sequence[bytes], shortest: int, longest: int, buckets: int
) -> tuple[Array, Array]:
    """`ids` and `offsets`: the n-grams of "<word i>" are in the buckets `ids[offsets[i]:offsets[i + 1]]`."""
    # Bytes stand for words that are not UTF-8, which real fastText models hold.
    keys = [b"<%b>" % (w.encode("utf-8", "surrogatepass") if isinstance(w, str) else w) for w in words]
    text, sizes = np.frombuffer(b"".join(keys), np.int8), np.fromiter(map(len, keys), np.int64, len(keys))
    ids = np.empty(len(text) * max(0, min(longest, sizes.max(initial=0)) - shortest + 1), np.uint32)
    offsets = np.zeros(len(keys) + 1, np.int64)
    _compiled()(text, sizes.cumsum(), shortest, longest, buckets, ids, offsets)
    return ids[: offsets[-1]], offsets


def _hash(text: Array, ends: Array, shortest: int, longest: int, slots: int, ids: Array, out: Array) -> None:
    """FNV-1a, by start and then by length. As in fastText, each byte is sign-extended."""
    first = count = 0
    for word, last in enumerate(ends):
        for start in range(first, last):
            at, letters, value = start, 0, 2166136261
            while text[start] >= -64 and at < last and letters < longest:  # Lower bytes continue a character.
                value, at = (value ^ text[at]) * 16777619 & 0xFFFFFFFF, at + 1
                if at == last or text[at] >= -64:
                    letters += 1
                    if letters >= shortest and (letters > 1 or first < start < at < last):  # Not "<" or ">".
                        ids[count], count = value % slots, count + 1
        first, out[word + 1] = last, count


@cache
def _compiled() -> Callable[..., None]:
    budget.block()
    from firth.runtime.compiling import kernel

    return kernel(_nrt=False)(_hash)
