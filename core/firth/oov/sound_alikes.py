"""Finds the frequent words that sound like a string, however differently they are spelled."""

import zlib

import numpy as np

from firth.oov.derived import Derived
from firth.oov.error_model import sound
from firth.oov.forms import keys_of
from firth.space import Space
from firth.storage.layout import Section
from firth.tokenization.normal_forms import LONGEST_WORD

LISTED_WORDS = 30_000
MOST = 16


class SoundAlikes:
    SECTION = "sounds"

    def __init__(self, space: Space) -> None:
        self.section = space.part(Derived).section(self.SECTION, _list_sounds)
        self._hashes, self._rows = self.section.arrays["hashes"], self.section.arrays["rows"]

    def of(self, key: str) -> list[int]:
        """Rows, the most frequent first. A few may only share the hash."""
        wanted = np.uint16(_hash(key))
        start, stop = self._hashes.searchsorted(wanted), self._hashes.searchsorted(wanted, "right")
        rows: list[int] = self._rows[start:stop][:MOST].tolist()
        return rows


def _hash(key: str) -> int:
    return zlib.crc32(sound(key[:LONGEST_WORD]).encode("utf-8", "surrogatepass")) & 0xFFFF


def _list_sounds(space: Space) -> Section:
    rows = space.frequency.most_frequent(LISTED_WORDS)
    hashes = np.fromiter(map(_hash, keys_of(space, rows)), np.uint16, len(rows))
    order = np.argsort(hashes, kind="stable")
    return Section({"hashes": hashes[order], "rows": rows[order].astype(np.min_scalar_type(rows.max()))})
