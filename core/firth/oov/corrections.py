"""Which words a string may be a misspelling of, and whether it is rather a new word or random letters.

Each reading gets a score, and their softmax is its probability. The constants are those of a logistic
regression on misspellings, words hidden from a model, and random strings.
"""

import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from firth.oov.error_model import cost, errors_between
from firth.oov.forms import Forms
from firth.oov.morphology import Relative
from firth.oov.spelling_candidates import CANDIDATES, SpellingCandidate, SpellingCandidates
from firth.space import Space
from firth.tokenization.normal_forms import is_ideographic, is_spelled, key_of, plain

MOST_EDITS, MOST_RUNS = 3, 3
CONSIDERED, WEIGHED = 20, 6  # lookalikes that are scored roughly, and those whose slips are worked out
FREQUENCY, LENGTH, LETTERS = (
    0.8,
    3.2,
    0.45,
)  # weights of log share, log length and the letters' log probability
NEW_WORD, DERIVED_WORD, RANDOM_LETTERS = -0.8, -1.4, -0.8
RULE_SHARE, RULE_LIKENESS = 0.9, 1.35
MODEL_SIZE = -0.5  # for each factor of e past 50,000 words: a large model lacks fewer real ones
ONLY_DOUBLING = 3.3  # such a word sounds the same
ACCENT_ADDED = 8.0  # who takes the trouble to type an accent seldom slips as well

_RUN = re.compile(r"(.)\1{2,}")


class Correction(NamedTuple):
    score: float
    row: int


class Corrector:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._last: tuple[str, int, list[Correction], list[SpellingCandidate]] = "", 0, [], []

    def candidates(
        self, word: str, count: int = CANDIDATES
    ) -> tuple[list[Correction], list[SpellingCandidate]]:
        """The likeliest first. The last answer is kept, since a word's suggestions follow its estimate."""
        if (last := self._last)[:2] != (word, count):
            key = key_of(word)
            alike = self._space.part(SpellingCandidates).of(key, count)
            meant = self._unstretched(key) or _weigh(self._space, word, alike)
            last = self._last = word, count, meant, alike
        return last[2:]

    def _unstretched(self, key: str) -> list[Correction]:
        """The word that is drawn out in "sooooo" or "coooool", however many edits away."""
        pieces = _RUN.split(key)
        if not 1 < len(pieces) <= 2 * MOST_RUNS + 1 or len(set(key)) < 2 or not is_spelled(key):
            return []
        choices = [(piece, piece * 2) if place % 2 else (piece,) for place, piece in enumerate(pieces)]
        space, forms = self._space, map("".join, itertools.product(*choices))
        rows = [
            row
            for form in forms
            for row in space.part(Forms).rows(form)[:1]
            if not space.vectors.is_zero(row)
        ]
        shares = space.frequency.shares(np.array(rows, np.intp))
        odds = shares * np.array([4.0 ** len(space.words[row]) for row in rows])  # "goooood" is good, not god
        return [Correction(0, rows[odds.argmax()])] if rows else []


def _weigh(space: Space, word: str, lookalikes: Sequence[SpellingCandidate]) -> list[Correction]:
    if not is_spelled(key := key_of(word)):
        return []
    accented = key != plain(word).casefold()
    most = 0 if is_ideographic(key) else min(MOST_EDITS, len(key) // 2)
    near: list[SpellingCandidate] = []
    for other in lookalikes:
        if other.edits > most or len(near) == CONSIDERED:
            break
        if is_spelled(other.key) and not space.vectors.is_zero(other.row):
            near.append(other)
            most = min(most, other.edits + 1)
    shares = space.frequency.shares(np.array([other.row for other in near], np.intp)).tolist()
    single = _undoubled(key)
    rough = [
        (
            2.5 * OSA.distance(single, _undoubled(other.key)) + other.edits - FREQUENCY * math.log(share),
            share,
            other,
        )
        for other, share in zip(near, shares, strict=True)
    ]
    found = []
    for _, share, (edits, row, meant) in sorted(rough)[:WEIGHED]:
        score = FREQUENCY * math.log(share) + LENGTH * math.log(len(key))
        score -= cost(errors_between(meant, key, edits))
        if _undoubled(meant) == single:
            score += ONLY_DOUBLING
        if accented and edits and meant == space.words[row].casefold():
            score -= ACCENT_ADDED
        found.append(Correction(score, row))
    return sorted(found, key=lambda correction: -correction.score)


def _undoubled(key: str) -> str:
    return "".join([letter for letter, _ in itertools.groupby(key)])


def new_word_score(words: int, letters: float, relatives: Sequence[Relative]) -> float:
    """Of a real word that the model lacks: coined freely, or formed from a known one by a known rule."""
    ways = [math.exp(DERIVED_WORD) * r.share**RULE_SHARE * r.likeness**RULE_LIKENESS for r in relatives]
    coined = math.exp(NEW_WORD + LETTERS * letters)
    return math.log(coined + sum(ways)) + MODEL_SIZE * math.log(min(max(words, 1000), 500_000) / 50_000)


def random_score(letters: float) -> float:
    return RANDOM_LETTERS + LETTERS * letters
