"""fastText's character n-grams and their hashes (Bojanowski et al. 2017), for many words at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Array, blocks

FNV_OFFSET, FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)


class NGrams(NamedTuple):
    """Those of word i are `ids[offsets[i]:offsets[i + 1]]`, by start and then by length, as in fastText."""

    ids: Array  # uint32
    offsets: Array  # int64


def ngram_buckets(
    words: Sequence[str] | Sequence[bytes], shortest: int, longest: int, buckets: int
) -> NGrams:
    """The bucket of each n-gram of each "<word>"."""
    ids, counts = [np.empty(0, np.uint32)], [np.zeros(1, np.int64)]
    for block in blocks(len(words), 64):
        hashes, room = ngram_hashes(words[block], longest)
        lasts = np.flatnonzero(room == 1)
        firsts = np.append(0, lasts[:-1] + 1)
        valid = room[:, None] >= np.arange(shortest, len(hashes) + 1)
        if shortest == 1:  # "<" and ">" alone are no n-grams
            valid[firsts, :1] = valid[lasts, :1] = False
        ids.append(hashes[shortest - 1 :].T[valid] % np.uint32(buckets))
        counts.append(np.add.reduceat(valid.sum(axis=1), firsts))
    return NGrams(np.concatenate(ids), np.concatenate(counts).cumsum())


def ngram_hashes(words: Sequence[str] | Sequence[bytes], longest: int) -> tuple[Array, Array]:
    """For the characters of "<one><two>…": `hashes[n - 1, i]` is FNV-1a of the n that start at i.

    It is an n-gram of one word where n <= `room[i]`, the characters that are left of that word.
    """
    # Bytes stand for words that are not UTF-8, which real fastText models hold.
    keys = [word.encode("utf-8", "surrogatepass") if isinstance(word, str) else word for word in words]
    text = np.frombuffer(b"<%b>" % b"><".join(keys), np.int8)
    starts = np.flatnonzero(text >= -64)  # UTF-8 continuation bytes are -128 to -65
    ends = starts.searchsorted(np.cumsum([len(key) + 2 for key in keys]))
    sizes, size = ends - np.append(0, ends[:-1]), len(starts)
    longest = min(longest, int(sizes.max()))
    widths = np.append(starts[1:], len(text)) - starts
    # fastText sign-extends each byte. Past a character's last byte, xor 0 and times 1 change nothing.
    steps = [(text[starts].astype(np.uint32), np.full(size, FNV_PRIME))]
    for byte in range(1, int(widths.max())):
        values = np.where(widths > byte, text.take(starts + byte, mode="clip"), 0).astype(np.uint32)
        steps.append((values, np.where(widths > byte, FNV_PRIME, np.uint32(1))))
    hashes, running = np.empty((longest, size), np.uint32), np.full(size, FNV_OFFSET)
    for skip in range(longest):
        open_ended = running[: size - skip]
        for values, factors in steps:
            open_ended ^= values[skip:]
            open_ended *= factors[skip:]
        hashes[skip] = running
    return hashes, np.repeat(ends, sizes) - np.arange(size)
