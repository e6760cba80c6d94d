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
    keys, starts, entries = [], [], bytearray()
    for part in parts:
        part.sort()
        low, high = part.view(np.uint32).reshape(-1, 2).T
        firsts = np.flatnonzero(np.append(len(part) > 0, high[1:] != high[:-1]))
        keys.append(high[firsts])
        starts.append(firsts + len(entries) // 4)
        for block in blocks(len(part), 1):
            entries += low[block].tobytes()
    bounds = np.concatenate([*starts, [len(entries) // 4]])
    bounds = bounds.astype(np.uint32 if bounds[-1] < 1 << 32 else np.int64)
    return {"keys": np.concatenate(keys), "starts": bounds, "entries": np.frombuffer(entries, np.uint32)}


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
