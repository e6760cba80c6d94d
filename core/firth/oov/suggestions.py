"""The words that someone may have meant, or may be about to type."""

import numpy as np

from firth.numerics.arrays import top_k
from firth.oov.forms import Alphabetical, Forms
from firth.runtime import budget
from firth.space import Space
from firth.spelling.speller import model_speller
from firth.tokenization.normal_forms import LONGEST_WORD, key_of


def spellings(space: Space, word: str, k: int) -> list[str]:
    """The word itself, its correction and the other candidates, or else the words that begin most like it."""
    speller, key = space.part(model_speller), key_of(word)
    rows = space.part(Forms).rows(key) + speller.correct([word])[0].tolist()
    rows += [row for row, _ in speller.candidates(word, k + 16)]
    found = [space.words[row] for row in dict.fromkeys(rows) if row >= 0][:k]
    beginnings = (completions(space, key[:end], k) for end in range(min(len(key), LONGEST_WORD), 0, -1))
    return found or next(filter(None, beginnings), [])


def completions(space: Space, prefix: str, k: int) -> list[str]:
    """The most frequent first, or in alphabetical order where frequency is not known."""
    rows = space.part(Alphabetical).starting_with(prefix)
    if space.frequency.known:
        budget.spend(budget.ELEMENT * len(rows) + budget.OBJECT * k)
        counts = space.frequency.counts
        frequency = -rows.astype(np.int64) if counts is None else counts[rows].astype(np.int64)
        rows = rows[top_k(frequency, k, rows)]
    return [space.words[row] for row in rows[:k].tolist()]
