"""Finds the words in scripts without spaces: Chinese, Japanese, Thai, Lao, Khmer, Burmese."""

import itertools
import math
from collections.abc import Iterable, Iterator

import numpy as np
import regex

from firth.runtime import budget
from firth.space import Space

CHINESE_OR_JAPANESE = r"\p{Han}\p{Hiragana}\p{Katakana}ー〆"
SOUTHEAST_ASIAN = r"\p{Line_Break=Complex_Context}"
_UNSPACED = CHINESE_OR_JAPANESE + SOUTHEAST_ASIAN
# A longer run is cut, since ICU can take the square of its length.
UNSPACED_RUN = regex.compile(rf"(?=\p{{L}})[{_UNSPACED}][{_UNSPACED}\p{{M}}]{{0,999}}+")
LONGEST = 12  # Grapheme clusters in a word that is looked up.
UNKNOWN_COST = 30.0  # Of a cluster that is in no word. The rarest word costs about 20.

_CLUSTERS = regex.compile(r"\X")


def by_dictionary(run: str) -> Iterable[str]:
    """The words of a run, by ICU's dictionaries."""
    from icu4py.breakers import WordBreaker  # Most processes never meet such text.

    budget.spend(budget.CHARACTER * len(run))
    return WordBreaker(run, "und")


def by_vocabulary(space: Space, run: str) -> Iterator[str]:
    """The likeliest sequence of the model's own words (Viterbi). ICU splits whatever they leave."""
    budget.spend(budget.OBJECT * len(run))
    cuts, find = [0, *itertools.accumulate(map(len, _CLUSTERS.findall(run)))], space.words.find
    spans = [
        (end, start, row)
        for end in range(1, len(cuts))
        for start in range(max(0, end - LONGEST), end)
        if (row := find(run[cuts[start] : cuts[end]])) >= 0 or start == end - 1
    ]
    rows = np.array([row for _, _, row in spans], np.intp)
    costs = np.where(rows < 0, UNKNOWN_COST, -np.log(space.frequency.shares(rows.clip(0))))
    best = [(0.0, 0, False)] + [(math.inf, 0, False)] * (len(cuts) - 1)
    for (end, start, row), cost in zip(spans, costs.tolist(), strict=True):
        best[end] = min(best[end], (best[start][0] + cost, start, row >= 0))
    pieces, end = [], len(cuts) - 1
    while end:
        _, start, known = best[end]
        pieces.append((known, run[cuts[start] : cuts[end]]))
        end = start
    for known, group in itertools.groupby(reversed(pieces), key=lambda piece: piece[0]):
        words = [word for _, word in group]
        yield from words if known else by_dictionary("".join(words))
