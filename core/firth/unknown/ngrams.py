"""fastText's character n-grams and their hashes (Bojanowski et al. 2017), for many words at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firth.arrays import Array, blocks

FNV_OFFSET, FNV_PRIME = np.uint32(2166136261), np.uint32(16777619)


class NGrams(NamedTuple):
    """Those of word i are `ids[offsets[i]:offsets[i + 1]]`, by start and then by length, as in fastText."""

    ids: Array  # uint32
    offsets: Array  # int64


def ngram_buckets(words: Sequence[str], shortest: int, longest: int, buckets: int) -> NGrams:
    """The bucket of each n-gram of each "<word>"."""
    ids, counts = [np.empty(0, np.uint32)], [np.zeros(1, np.int64)]
    for block in blocks(len(words), 64):
        hashes, valid, firsts = _hashes(words[block], shortest, longest)
        ids.append(hashes[valid] % np.uint32(buckets))
        counts.append(np.add.reduceat(valid.sum(axis=1), firsts))
    return NGrams(np.concatenate(ids), np.concatenate(counts).cumsum())


def _hashes(words: Sequence[str], shortest: int, longest: int) -> tuple[Array, Array, Array]:
    """Tables of characters × lengths: FNV-1a and whether it is an n-gram. Also each word's first row."""
    text = np.frombuffer(f"<{'><'.join(words)}>".encode("utf-8", "surrogatepass"), np.int8)
    sizes = np.fromiter(map(len, words), np.int64, len(words)) + 2
    ends = sizes.cumsum()
    size = int(ends[-1])
    longest = min(longest, int(sizes.max()))
    starts = np.flatnonzero(text >= -64)  # UTF-8 continuation bytes are -128 to -65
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
    room = np.repeat(ends, sizes) - np.arange(size)
    valid = room[:, None] >= np.arange(shortest, longest + 1)
    if shortest == 1:  # "<" and ">" alone are no n-grams
        valid[ends - sizes, :1] = valid[ends - 1, :1] = False
    return hashes[shortest - 1 :].T, valid, ends - sizes
