"""Tells a real word from a misspelling of the word that it resembles, where its letters cannot.

"comportment" is one common error from "compartment", and only a dictionary knows that it is a word. The file
holds the sorted hashes of English words' keys, and of the pairs that spell one word in two ways.
`scripts/builtin/dictionary.py` makes it from SCOWL and WordNet, whose notices are in `dictionary.license`.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from xxhash import xxh3_64_intdigest

from firth.numerics.arrays import Array

PATH = Path(__file__).with_name("dictionary.npy")


def is_listed(*keys: str) -> bool:
    """With one key, whether it is a word. With two, whether the second is another spelling of the first."""
    return bool(are_listed([" ".join(keys)])[0])


def are_listed(entries: Sequence[str]) -> Array:
    hashes, wanted = _listed(), entry_hashes(entries)
    return np.asarray(hashes[hashes[:-1].searchsorted(wanted)] == wanted)


def entry_hashes(entries: Sequence[str]) -> Array:
    encoded = "\0".join(entries).encode("utf-8", "surrogatepass").split(b"\0")
    return np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(entries)).astype("<u4")


@cache
def _listed() -> Array:
    return np.asarray(np.load(PATH, mmap_mode="r"))
