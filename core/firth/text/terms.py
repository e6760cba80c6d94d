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
# A row below BARE is an estimate's, at BARE - 1 - row. `batch` and `place` lead to what that is based on.
_NAMES = ["row", "scale", "weight", "signature", "batch", "place", "known"]
TERM = np.dtype({"names": _NAMES, "formats": ["i4", "f4", "f4", "f4", "i4", "i2", "?"]}, align=True)
BARE = -1  # The row of a term that has only its signature.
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
        self.vectors, self.bits = (
            np.empty((0, self._dim), np.int8),
            np.empty((0, -(-self._dim // 8)), np.uint8),
        )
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
        records = self.records[numbers]
        records = records[(records["batch"] > 0) & (records["row"] != BARE)]
        places = dict.fromkeys(zip(records["batch"].tolist(), records["place"].tolist(), strict=True))
        budget.spend(budget.OBJECT * len(places))
        return list(filter(None, (self._estimates[batch - 1].estimate(place) for batch, place in places)))

    def describe(self, numbers: Ints) -> Terms:
        records, weighting = self.records[numbers], self._reader.weighting
        rows = np.maximum(records["row"], -1)
        words = self._reader.rows[rows]
        words[rows < 0] = 0
        if len(own := np.flatnonzero(records["row"] < BARE)):
            scales = records["scale"][own] / records["weight"][own] * weighting.length
            words[own] = self.vectors[BARE - 1 - records["row"][own]] * scales[:, None]
        weights = weighting.importance(rows, words)
        weights[records["row"] == BARE] = weighting.rarest if weighting.signature_length else 0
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
        lacking, found = (rows < 0).nonzero()[0], None
        unknown, vectors = [terms[place] for place in lacking.tolist()], np.zeros((0, self._dim), np.float32)
        if unknown and weighting.signature_length:
            found = Estimates(self._space, unknown)
            rows[lacking], vectors, found.vectors = found.rows, found.vectors, vectors
        records, composed = self._records_of(rows), np.flatnonzero(vectors.any(axis=1))
        own, vectors = lacking[composed], vectors[composed]
        steps = np.abs(vectors).max(axis=1, initial=0) / 127
        records["scale"][own] = steps / weighting.length * records["weight"][own]
        records["signature"], records["known"][lacking] = weighting.signature_length / self._dim**0.5, False
        records["signature"][own] *= SIGNATURE_SHARE
        numbers = np.fromiter(map(self._reserved.get, terms, stored.values()), np.intp, len(terms))
        bits, fresh = signature_bits(unknown, self._dim), (numbers < 0).nonzero()[0]
        vectors = np.rint(vectors / steps[:, None])
        with self.lock:
            if not self._numbers.keys().isdisjoint(terms):
                return  # Another thread was quicker, so the caller asks again for what is left.
            numbers[fresh] = np.arange(len(fresh)) + (self._first + len(self._names))
            self._names += map(terms.__getitem__, fresh.tolist())
            places = np.arange(len(self.vectors), len(self.vectors) + len(own))
            records["row"][own], self.vectors = BARE - 1 - places, assigned(self.vectors, places, vectors)
            records["weight"][records["row"] == BARE] = 0
            if found is not None:
                self._estimates.append(found)
                records["batch"][lacking] = len(self._estimates)
                records["place"][lacking] = np.arange(len(lacking))
            self.bits = assigned(self.bits, numbers[lacking] - self._first, bits)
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


def has_digit(term: str) -> bool:
    return not term.isalpha() and any(map(str.isdigit, term))


def signature_bits(terms: Sequence[str], dim: int) -> Array:
    size = (dim + 7) // 8
    digests = b"".join([hashlib.shake_128(t.encode("utf-8", "surrogatepass")).digest(size) for t in terms])
    return np.frombuffer(digests, np.uint8).reshape(len(terms), size)


def signatures(terms: Sequence[str], dim: int) -> Floats:
    """A fixed random direction for each term, so that texts differing in a name or a number differ."""
    bits = np.unpackbits(signature_bits(terms, dim), axis=1, count=dim)
    return (bits - np.float32(0.5)) * np.float32(2 / dim**0.5)
