"""Tells a real word from a misspelling of the word that it resembles, where its letters cannot.

"comportment" is one common error from "compartment", and only a dictionary knows that it is a word. The file
holds the sorted hashes of English words' keys, and of the pairs that spell one word in two ways.
`scripts/builtin/dictionary.py` makes it from SCOWL and WordNet, whose notices are in `dictionary.license`.
"""

from bisect import bisect_left
from functools import cache
from pathlib import Path

import numpy as np

from firth.oov.forms import Forms, key_hash
from firth.space import Space
from firth.tokenization.normal_forms import key_of

PATH = Path(__file__).parents[1] / "spelling/dictionary.npy"
VARIANT_EDITS = 2  # The most by which two listed spellings of a word differ.
SHORTEST_PREFIX = 2
ENGLISH = 0.005  # A model is English where "the" is this share of its text, a tenth of the usual.


def is_listed(*keys: str) -> bool:
    """With one key, whether it is a word. With two, whether the second is another spelling of the first."""
    hashes, wanted = _hashes(), key_hash(" ".join(keys))
    return hashes[bisect_left(hashes, wanted, hi=len(hashes) - 1)] == wanted


def is_another_word(space: Space, key: str, row: int) -> bool:
    """Whether `key` is no misspelling of the model's word in `row`, however alike they are."""
    other = key_of(space.words[row])
    if _differ_by_prefix(key, other):
        return True
    if not is_listed(key) or key == other.replace("'", "") or is_listed(key, other):
        return False
    # In a French model, "dance" may well be a misspelling of "danse".
    return is_listed(other) or space.part(_is_english)


@cache
def _hashes() -> memoryview:
    hashes: memoryview = np.load(PATH, mmap_mode="r").data
    return hashes


def _differ_by_prefix(key: str, other: str) -> bool:
    """In any language, a prefix is seldom added or dropped by accident, and it often negates: in-congruity.

    Letters that were typed twice, as in "ththe", are no prefix.
    """
    shorter, longer = sorted((key, other), key=len)
    prefix = longer[: len(longer) - len(shorter)]
    return longer.endswith(shorter) and len(set(prefix)) >= SHORTEST_PREFIX and not shorter.startswith(prefix)


def _is_english(space: Space) -> bool:
    rows = np.array(space.part(Forms).rows("the"), np.intp)
    return space.frequency.known and float(space.frequency.shares(rows).sum()) >= ENGLISH
