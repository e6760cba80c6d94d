"""How much a string looks like the model's words: an interpolated n-gram model of their letters."""

import math
from collections import Counter

import numpy as np

from firth.numerics.arrays import blocks
from firth.oov.derived import Derived
from firth.oov.forms import keys_of
from firth.oov.hidden_words import visible_rows
from firth.space import Space
from firth.storage.layout import Section
from firth.tokenization.ngrams import ngram_hashes
from firth.tokenization.normal_forms import LONGEST_WORD

ORDER = 3
SMOOTHING = 25.0  # The shorter n-gram's estimate counts for so many occurrences.
COUNTED_WORDS = 100_000
SMALLEST_ALPHABET = 26


class CharacterModel:
    SECTION = "letters"

    def __init__(self, space: Space) -> None:
        self.section = space.part(Derived).section(self.SECTION, _count)
        self._hashes, self._counts = self.section.arrays["hashes"], self.section.arrays["counts"]
        self._total, self._alphabet = self.section.settings["total"], self.section.settings["alphabet"]

    def log_probability(self, key: str) -> float:
        hashes, _ = ngram_hashes([key], ORDER)
        places = self._hashes[:-1].searchsorted(hashes)
        counts = (self._counts[places] * (self._hashes[places] == hashes)).tolist()
        total = 0.0
        for last in range(1, len(key) + 2):
            chance = (counts[0][last] + SMOOTHING / self._alphabet) / (self._total + SMOOTHING)
            for before in range(1, min(last + 1, ORDER)):
                first = last - before
                chance = (counts[before][first] + SMOOTHING * chance) / (
                    counts[before - 1][first] + SMOOTHING
                )
            total += math.log(chance)
        return total

    def log_probability_at_random(self, key: str) -> float:
        return -(len(key) + 1) * math.log(self._alphabet)

    def wordlike(self, key: str) -> float:
        """The log odds that it is a word, and not random letters."""
        return self.log_probability(key) - self.log_probability_at_random(key)


def _count(space: Space) -> Section:
    rows = visible_rows(space, COUNTED_WORDS)
    found, letters = [], Counter[str]()
    for block in blocks(len(rows), 16):
        keys = [key[:LONGEST_WORD] for key in keys_of(space, rows[block])]
        hashes, room = ngram_hashes(keys, ORDER)
        found.append(hashes[room > np.arange(len(hashes))[:, None]])
        letters.update("".join(keys))
    hashes, counts = np.unique(np.concatenate(found), return_counts=True)
    kept = np.sort(np.argsort(-counts, kind="stable")[: len(rows) // 4 + 5000])
    running = np.cumsum([count for _, count in letters.most_common()])
    alphabet = max(SMALLEST_ALPHABET, int(running.searchsorted(0.99 * letters.total())))
    return Section(
        {"hashes": hashes[kept], "counts": counts[kept].astype(np.uint32)},
        {"total": letters.total() + len(rows), "alphabet": alphabet},
    )
