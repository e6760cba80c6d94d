"""The terms that texts have held, and what each adds to a text's vector."""

import hashlib
import itertools
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Array, Floats, Ints, blocks
from firth.numerics.sums import each_times
from firth.runtime import budget
from firth.space import Space
from firth.text.estimates import Estimate, Estimates
from firth.text.readers import reader_of

# A term adds `scale` times its row, `-weight` times the mean, and `signature` times the signs of its bits.
# With the row -1, the table has its vector. `batch` and `place` lead to what an estimate is based on.
_NAMES = ["row", "scale", "weight", "signature", "batch", "place", "known"]
TERM = np.dtype({"names": _NAMES, "formats": ["i4", "f4", "f4", "f4", "i4", "i2", "?"]}, align=True)
AT_ONCE = 8192  # So many new chunks or terms are one step, between which the work can be stopped.
TERM_BYTES = 200  # Python spends about this on a short string, its number and their place in a dict.
# An estimate gets this share of its signature, since words with the same parts differ. Chosen on STS dev.
SIGNATURE_SHARE = 0.5


class Terms(NamedTuple):
    """The arrays have one entry for each term."""

    rows: Ints  # The stored word that the term is read as, or -1.
    known: Array  # Whether the model has the term.
    words: Floats  # The word vectors, stored or estimated, and zeros for the rest.
    weights: Floats  # How much the term matters.


class TermTable:
    """A stored word's number is its row. Other terms are numbered on from there, `reserved` ones first.

    Threads add to it under the lock, and read it without. So no entry ever changes, and a term gets its
    number last. Work that is stopped thus leaves nothing half done.
    """

    def __init__(self, space: Space, reserved: dict[str, int]) -> None:
        self._space, self._reader, self.lock = space, space.part(reader_of), threading.Lock()
        self._first, self._dim = self._reader.rows.shape
        self.records = np.empty(self._first + (1 << 18), TERM)  # Memory is taken only as terms are met.
        self.vectors = np.empty((0, self._dim), np.int8)  # These two are of the terms that are no rows.
        self.bits = np.empty((0, -(-self._dim // 8)), np.uint8)
        self._numbers, self._reserved, self._names = {self._reader.end_of_chunk: -1}, reserved, list(reserved)
        self._estimates: list[Estimates] = []
        self.bytes, self.ready = 0, min(self._first, self._reader.ready_rows)
        self.records[: self.ready] = self._records_of(np.arange(self.ready))

    def numbers(self, terms: Sequence[str]) -> Ints:
        for block in blocks(len(terms), 1, AT_ONCE):
            while new := [*dict.fromkeys(itertools.filterfalse(self._numbers.__contains__, terms[block]))]:
                budget.spend(budget.OBJECT * len(new))
                numbers = dict(zip(new, self._reader.numbers(new), strict=True))
                self._numbers.update((term, n) for term, n in numbers.items() if 0 <= n < self.ready)
                self.bytes += TERM_BYTES * len(new)
                if others := {term: n for term, n in numbers.items() if not 0 <= n < self.ready}:
                    self._add(others)
        return np.fromiter(map(self._numbers.__getitem__, terms), np.int32, len(terms))

    def names(self, numbers: Ints) -> list[str]:
        name, first = self._reader.name, self._first
        return [name(n) if n < first else self._names[n - first] for n in numbers.tolist()]

    def estimates(self, numbers: Ints) -> list[Estimate]:
        """Of the distinct terms among these, those that were estimated."""
        if not len(records := self.records[numbers]):
            return []
        records = records[(records["batch"] > 0) & (records["scale"] != 0)]
        places = dict.fromkeys(zip(records["batch"].tolist(), records["place"].tolist(), strict=True))
        budget.spend(budget.OBJECT * len(places))
        return list(filter(None, (self._estimates[batch - 1].estimate(place) for batch, place in places)))

    def describe(self, numbers: Ints) -> Terms:
        records, weighting = self.records[numbers], self._reader.weighting
        words, own = self._reader.rows[rows := records["row"]], np.flatnonzero(records["row"] < 0)
        steps = records["scale"][own] / np.where(records["weight"], records["weight"], 1)[own]
        words[own] = self.vectors[numbers[own] - self._first] * (steps * weighting.length)[:, None]
        weights = weighting.importance(rows, words)
        weights[own[steps == 0]] = weighting.rarest if weighting.signature_length else 0
        if self._reader.basis is not None:
            words = each_times(words, self._reader.basis)
        return Terms(rows, records["known"], words, weights)

    def _records_of(self, rows: Ints) -> Array:
        stored, weighting, records = self._reader.rows, self._reader.weighting, np.zeros(len(rows), TERM)
        weights = weighting.weights(rows) if weighting.weights else 1
        scales = stored.scales[rows] * stored.norms[rows].astype(float) / weighting.length
        records["row"], records["scale"], records["weight"] = rows, scales * weights, weights
        records["known"] = (scales > 0) & (rows >= 0)
        return records

    def _add(self, stored: dict[str, int]) -> None:
        """Each term comes with its row, or -1."""
        terms, weighting = list(stored), self._reader.weighting
        rows = np.array(self._reader.find(stored), np.intp)
        numbers = np.fromiter(map(self._reserved.get, terms, stored.values()), np.intp, len(terms))
        lacking, fresh, found = (rows < 0).nonzero()[0], (numbers < 0).nonzero()[0], None
        unknown = list(map(terms.__getitem__, lacking.tolist()))
        vectors, bits = np.zeros((len(unknown), self._dim), np.float32), signature_bits(unknown, self._dim)
        if unknown and weighting.signature_length:
            found = Estimates(self._space, unknown)
            rows[lacking], vectors, found.vectors = found.rows, found.vectors, vectors[:0].copy()
        records, steps = self._records_of(rows), np.abs(vectors).max(axis=1) / 127
        vectors = np.rint(vectors / np.where(steps, steps, 1)[:, None])
        own = records[lacking]
        own["weight"] *= (own["row"] >= 0) | (steps > 0)
        own["scale"] = np.where(own["row"] < 0, steps / weighting.length * own["weight"], own["scale"])
        own["signature"] = np.where(steps, SIGNATURE_SHARE, 1) * weighting.signature_length / self._dim**0.5
        own["known"], own["place"] = False, np.arange(len(own))
        with self.lock:
            if not self._numbers.keys().isdisjoint(terms):
                return  # Another thread was quicker, so the caller asks again for what is left.
            numbers[fresh] = np.arange(len(fresh)) + (self._first + len(self._names))
            self._names += map(terms.__getitem__, fresh.tolist())
            if found is not None:
                self._estimates.append(found)
                own["batch"] = len(self._estimates)
            records[lacking], places = own, numbers[lacking] - self._first
            self.vectors = assigned(self.vectors, places, vectors)
            self.bits = assigned(self.bits, places, bits)
            self.records = assigned(self.records, numbers, records)
            self.bytes += 5 * TERM_BYTES + sum(map(len, terms)) + vectors.size + bits.size
            self._numbers.update(zip(terms, numbers.tolist(), strict=True))


def assigned(array: Array, places: Ints, values: Array) -> Array:
    """The array with `values` at `places`, made longer if need be. Spare rows take no memory."""
    whole = array if array.base is None else array.base
    if (size := max(len(array), int(places.max(initial=-1)) + 1)) > len(whole):
        whole = np.empty((4 * size, *array.shape[1:]), array.dtype)
        whole[: len(array)] = array
    whole[places] = values
    return whole[:size]


def signature_bits(terms: Sequence[str], dim: int) -> Array:
    size = (dim + 7) // 8
    digests = b"".join([hashlib.shake_128(t.encode("utf-8", "surrogatepass")).digest(size) for t in terms])
    return np.frombuffer(digests, np.uint8).reshape(len(terms), size)


def signatures(terms: Sequence[str], dim: int) -> Floats:
    """A fixed random direction for each term, so that texts differing in a name or a number differ."""
    bits = np.unpackbits(signature_bits(terms, dim), axis=1, count=dim)
    return (bits - np.float32(0.5)) * np.float32(2 / dim**0.5)
