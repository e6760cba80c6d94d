"""An inverted index: for each term's key, the documents that hold it and how strongly."""

from collections.abc import Iterable, Mapping

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints, blocks
from firth.runtime import budget

LEVELS = 255  # An entry is `document << 8 | strength`, where a strength of LEVELS stands for 1.
MOST_DOCUMENTS = 1 << 24
ENTRY_WORK = 60


def idf(holders: int | Ints, documents: int) -> Array:
    return np.asarray(np.log((documents + 1) / (holders + 0.5)))


def damping(lengths: Ints, k1: float, b: float) -> Floats:
    """For each document, the count at which a term has half its full strength in BM25."""
    return np.asarray(k1 * (1 - b + b * lengths / max(lengths.mean(), 1e-9)), np.float32)


def count_entries(keys: Array, documents: Ints, dampings: Floats) -> Array:
    """From occurrences of terms, `key << 32 | entry` for each distinct term in each document."""
    packed = keys.astype(np.uint64)
    packed <<= 24
    packed |= documents.astype(np.uint32, copy=False)
    packed.sort()
    firsts = _run_starts(packed)
    counts = np.diff(firsts, append=len(packed)).astype(np.float32)
    packed = packed[firsts]
    strengths = LEVELS * counts / (counts + dampings[packed.view(np.int64) & (MOST_DOCUMENTS - 1)])
    packed <<= 8
    packed |= np.maximum(strengths + 0.5, 1).astype(np.uint8)
    return packed


def pack_postings(parts: Iterable[Array]) -> dict[str, Array]:
    """The arrays `keys`, `starts` and `entries`, from the results of `count_entries`.

    The parts are sorted one at a time, so each must have higher keys than the one before.
    """
    keys, starts, entries, done = bytearray(), bytearray(), bytearray(), 0
    for part in parts:
        part.sort()
        halves = part.view(np.uint32).reshape(-1, 2)
        firsts = _run_starts(halves[:, 1])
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


def _run_starts(ordered: Array) -> Ints:
    opens = np.ones(len(ordered), bool)
    np.not_equal(ordered[1:], ordered[:-1], out=opens[1:])
    return np.flatnonzero(opens)


class Postings:
    """A term is named by its span: where its entries start and end."""

    def __init__(self, arrays: Mapping[str, Array]) -> None:
        self._keys, self._starts, self._entries = arrays["keys"], arrays["starts"], arrays["entries"]

    def spans(self, keys: Array) -> Ints:
        """A row for each key. That of a key which no document holds is empty."""
        places = np.empty((len(keys), 2), np.intp)
        places[:, 0], places[:, 1] = self._keys.searchsorted(keys), self._keys.searchsorted(keys, "right")
        return self._starts[places].astype(np.int64)

    def entries(self, spans: Ints) -> Array:
        own = self._entries
        return np.concatenate([own[:0], *(own[start:end] for start, end in spans.tolist())])

    def add(self, scores: Floats, spans: Ints, weights: Floats) -> None:
        """Add each term's weight, times its strength, to the scores of the documents that hold it."""
        sizes = spans[:, 1] - spans[:, 0]
        for block in blocks(len(spans), int(sizes.max(initial=0)), 1 << 22):
            budget.spend(ENTRY_WORK * int(sizes[block].sum()))
            entries = self.entries(spans[block])
            values = (weights[block] / LEVELS).repeat(sizes[block])
            values *= entries.astype(np.uint8)
            np.add.at(scores, (entries >> 8).astype(np.intp), values)

    def strengths(self, spans: Ints, documents: Ints) -> Floats:
        """Terms × documents, from 0 to 1. This is quicker than `add` for a few documents."""
        budget.spend(len(spans) * (20_000 + 500 * len(documents)))
        wanted = documents.astype(np.uint32) << 8
        found = np.zeros((len(spans), len(documents)), np.uint32)
        for row, (start, end) in zip(found, spans.tolist(), strict=True):
            if start < end:
                entries = self._entries[start:end]
                entries.take(entries.searchsorted(wanted), mode="clip", out=row)
        found ^= wanted
        return np.asarray(found * (found <= LEVELS), np.float32) / np.float32(LEVELS)
