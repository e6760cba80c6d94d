"""An inverted index: for each term's key, the documents that hold it and how strongly."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from firth.numerics.arrays import Array, Ints, blocks

TERMS = "term_index"
LEVELS = 255  # An entry is `document << 8 | strength`, where a strength of LEVELS stands for 1.
MOST_DOCUMENTS = 1 << 24


def idf(document_frequency: Ints, documents: int) -> Array:
    return np.asarray(np.log((documents + 1) / (document_frequency + 0.5)))


def pack_postings(parts: Iterable[Array]) -> dict[str, Array]:
    """The arrays `keys`, `starts` and `entries`, from uint64 arrays of `key << 32 | entry`.

    The parts are sorted one at a time, so each must have higher keys than the one before.
    """
    keys, starts, entries, done = bytearray(), bytearray(), bytearray(), 0
    for part in parts:
        part.sort()
        halves = part.view(np.uint32).reshape(-1, 2)
        firsts = run_starts(halves[:, 1])
        keys += halves[firsts, 1].data
        starts += (firsts + done).data
        for block in blocks(len(part), 1):
            entries += halves[block, 0].tobytes()
        done += len(part)
    bounds = np.append(np.frombuffer(starts, np.int64), done)
    return {
        "keys": np.frombuffer(keys, np.uint32),
        "starts": bounds.astype(np.uint32) if done < 1 << 32 else bounds,
        "entries": np.frombuffer(entries, np.uint32),
    }


def run_starts(ordered: Array) -> Ints:
    opens = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=opens[1:])
    return np.flatnonzero(opens)


class Postings:
    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._keys, self._starts, self.entries = arrays["keys"], arrays["starts"], arrays["entries"]

    def __contains__(self, key: Any) -> bool:
        keys = self._keys.data
        return bool(keys[bisect_left(keys, key, hi=len(keys) - 1)] == key)

    def spans(self, keys: Array) -> Ints:
        """For each uint32 key, where its entries start and end. The span of an absent key is empty."""
        places = np.empty((len(keys), 2), np.intp)
        places[:, 0], places[:, 1] = self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right")
        return self._starts[places].astype(np.int64)
