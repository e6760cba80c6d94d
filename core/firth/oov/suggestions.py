"""The words that someone may have meant, or may be about to type."""

from itertools import islice

import numpy as np

from firth.numerics.arrays import top_k
from firth.oov.corrections import Corrector
from firth.oov.forms import Alphabetical, Forms
from firth.oov.spelling_candidates import CANDIDATES
from firth.runtime import budget
from firth.space import Space
from firth.tokenization.normal_forms import LONGEST_WORD, key_of


def spellings(space: Space, word: str, k: int) -> list[str]:
    """The word itself, then its likely corrections, then any others that share letters, by fewest edits."""
    key = key_of(word)
    if not 0 < len(key) <= LONGEST_WORD:
        return []
    meant, alike = space.part(Corrector).candidates(word, max(CANDIDATES, 4 * k))
    rows = space.part(Forms).rows(key) + [correction.row for correction in meant]
    rows += islice((other.row for other in alike if other.edits < max(len(key), len(other.key))), k)
    return [space.words[row] for row in list(dict.fromkeys(rows))[:k]]


def completions(space: Space, prefix: str, k: int) -> list[str]:
    """The most frequent first, or in alphabetical order where frequency is not known."""
    rows = space.part(Alphabetical).starting_with(prefix)
    if space.frequency.known:
        budget.spend(50 * len(rows) + 10_000 * k)
        counts = space.frequency.counts
        frequency = -rows.astype(np.int64) if counts is None else counts[rows].astype(np.int64)
        rows = rows[top_k(frequency, k, rows)]
    return [space.words[row] for row in rows[:k].tolist()]
