"""Which words a string may be a misspelling of, and whether it is rather a new word or random letters.

Each reading gets a score, and their softmax is its probability. The constants are those of a logistic
regression on misspellings, words hidden from a model, and random strings.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firth.space import Space
from firth.unknown.forms import is_ideographic, is_spelled, key_of, plain
from firth.unknown.lookalikes import Lookalike
from firth.unknown.relatives import Relative
from firth.unknown.slips import cost, slips_between

MOST_EDITS = 3
WEIGHED = 12  # lookalikes whose slips are worked out
FREQUENCY, LENGTH, LETTERS = (
    0.8,
    3.2,
    0.45,
)  # weights of log share, log length and the letters' log probability
NEW_WORD, DERIVED_WORD, RANDOM_LETTERS = -0.8, -1.4, -1.6
RULE_SHARE, RULE_LIKENESS = 0.9, 1.35
MODEL_SIZE = -0.5  # for each factor of e past 50,000 words: a large model lacks fewer real ones
ACCENT_ADDED = 8.0  # who takes the trouble to type an accent seldom slips as well


class Correction(NamedTuple):
    score: float
    row: int


def corrections(space: Space, word: str, lookalikes: Sequence[Lookalike]) -> list[Correction]:
    """The likeliest first."""
    key = key_of(word)
    accented = key != plain(word).casefold()
    most = 0 if is_ideographic(key) else min(MOST_EDITS, len(key) // 2)
    near = [
        o for o in lookalikes if o.edits <= most and is_spelled(o.key) and not space.vectors.is_zero(o.row)
    ]
    near = [other for other in near[:WEIGHED] if other.edits <= near[0].edits + 1]
    shares = space.frequency.shares(np.array([other.row for other in near], np.intp)).tolist()
    found = []
    for (edits, row, meant), share in zip(near, shares, strict=True):
        score = FREQUENCY * math.log(share) + LENGTH * math.log(len(key))
        score -= cost(slips_between(meant, key, edits))
        if accented and edits and meant == space.words[row].casefold():
            score -= ACCENT_ADDED
        found.append(Correction(score, row))
    return sorted(found, key=lambda correction: -correction.score)


def new_word_score(words: int, letters: float, relatives: Sequence[Relative]) -> float:
    """Of a real word that the model lacks: coined freely, or formed from a known one by a known rule."""
    ways = [math.exp(DERIVED_WORD) * r.share**RULE_SHARE * r.likeness**RULE_LIKENESS for r in relatives]
    coined = math.exp(NEW_WORD + LETTERS * letters)
    return math.log(coined + sum(ways)) + MODEL_SIZE * math.log(min(max(words, 1000), 500_000) / 50_000)


def random_score(letters: float) -> float:
    return RANDOM_LETTERS + LETTERS * letters
