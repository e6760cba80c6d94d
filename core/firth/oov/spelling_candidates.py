"""Finds the words that are spelled like a given one, by the Hamming distance of 128-bit sketches."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import faiss
import numpy as np
from rapidfuzz.distance import OSA

from firth.numerics.arrays import Array, blocks
from firth.oov.derived import Derived
from firth.oov.forms import keys_of
from firth.oov.sound_alikes import SoundAlikes
from firth.runtime import budget
from firth.runtime.threads import one_faiss_thread
from firth.space import Space
from firth.storage.layout import Section
from firth.tokenization.normal_forms import key_of

LETTERS, PAIRS = 32, 60
# A word has a bit for each of these shares of text that it is below, so frequent words come nearer.
RARE_SHARES = np.array([1e-4, 1e-5, 1e-6, 2e-7])
CANDIDATES = 64


class SpellingCandidate(NamedTuple):
    edits: int
    row: int
    key: str


class SpellingCandidates:
    SECTION = "lookalikes"

    def __init__(self, space: Space) -> None:
        self._words, self._sounds = space.words, space.part(SoundAlikes)
        self.section = space.part(Derived).section(self.SECTION, _sketch_all)
        self._sketches = self.section.arrays["sketches"]

    def of(self, key: str, count: int = CANDIDATES) -> list[SpellingCandidate]:
        """With those that sound like it. The fewest edits first."""
        budget.spend(10 * len(self._words) + 20_000 * count)
        with one_faiss_thread():
            _, rows = faiss.knn_hamming(_sketch([key], 1.0), self._sketches, min(count, len(self._words)))
        found = list({*rows[0].tolist(), *self._sounds.of(key)})
        others = list(map(key_of, map(self._words.__getitem__, found)))
        return sorted(map(SpellingCandidate, map(partial(OSA.distance, key), others), found, others))


def _sketch(keys: Sequence[str], shares: Array | float) -> Array:
    """Bits for letters that occur, letters that occur twice, adjacent pairs in either order, and rarity.

    One edit changes at most six of them.
    """
    codes = np.frombuffer(f" {' '.join(keys)} ".encode("utf-32-le", "surrogatepass"), np.uint32)
    owners = np.arange(len(keys)).repeat([len(key) + 1 for key in keys])
    tally = np.bincount(owners * LETTERS + codes[1:] % LETTERS, minlength=len(keys) * LETTERS)
    bits = np.zeros((len(keys), 128), bool)
    bits[:, :LETTERS] = tally.reshape(-1, LETTERS) > 0
    bits[:, LETTERS : 2 * LETTERS] = tally.reshape(-1, LETTERS) > 1
    mixed = codes * codes * np.uint32(0x9E3779B1) >> 16 | 1
    bits[owners, 2 * LETTERS + (mixed[1:] * mixed[:-1] >> 8) % PAIRS] = True
    bits[:, 2 * LETTERS + PAIRS :] = np.greater.outer(RARE_SHARES, shares).T
    return np.packbits(bits, axis=1)


def _sketch_all(space: Space) -> Section:
    sketches = np.empty((len(space.words), 16), np.uint8)
    for block in blocks(len(sketches), 32):
        rows = np.arange(block.start, block.stop)
        sketches[block] = _sketch(keys_of(space, rows), space.frequency.shares(rows))
    return Section({"sketches": sketches})
