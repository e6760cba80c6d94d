"""Which words a string may be a misspelling of, and how likely each one is."""

import itertools
import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import OSA

from firth.oov.dictionary import VARIANT_EDITS, is_listed
from firth.oov.error_model import error_features, sound
from firth.oov.forms import Forms
from firth.oov.spelling_candidates import CANDIDATES, SpellingCandidate, SpellingCandidates
from firth.oov.weights import Features, fitted, score
from firth.space import Space
from firth.tokenization.normal_forms import is_ideographic, is_spelled, key_of, plain

MOST_EDITS, MOST_RUNS = 4, 3
CONSIDERED, WEIGHED = 30, 8  # Candidates that are scored roughly, and those whose edits are worked out.
COMMON = 1e-5  # A share of running text.
ACCENT_ADDED = 6.0  # In log odds. Someone who takes the trouble to type an accent seldom errs as well.

_RUN = re.compile(r"(.)\1{2,}")


class Correction(NamedTuple):
    chance: float  # That this word was meant, given that one of the corrections was.
    row: int
    score: float
    features: Features  # Empty where there is no error to weigh, as when only accents differ.


def likely_corrections(typed: str, words: Sequence[str], shares: Sequence[float]) -> list[Correction]:
    """The likeliest first. A `row` is a place in `words`, and `shares` are theirs of running text."""
    key = key_of(typed)
    if not is_spelled(key) or not words:
        return []
    keys, heard = list(map(key_of, words)), sound(key)
    edits = [OSA.distance(key, other) for other in keys]
    most = 0 if is_ideographic(key) else min(MOST_EDITS, (len(key) + 1) // 2, min(edits) + 2)
    near = sorted(
        (edits[at] - 0.1 * math.log(shares[at]), at) for at in range(len(keys)) if edits[at] <= most
    )
    rough = []
    for _, at in near[:CONSIDERED]:
        if is_spelled(keys[at]):
            apart = OSA.distance(heard, sound(keys[at]))
            rough.append((edits[at] + 0.7 * apart - 0.2 * math.log(shares[at]), at, apart))
    weights, accented, scored = fitted()["spelling"], key != plain(typed).casefold(), []
    for _, at, apart in sorted(rough)[:WEIGHED]:
        features = error_features(keys[at], key, apart)
        features["frequency"] = math.log(shares[at])
        features["commonness"] = max(0, math.log(shares[at] / COMMON))
        features["accent added"] = accented and edits[at] > 0 and keys[at] == words[at].casefold()
        total = score(weights, features) - ACCENT_ADDED * features["accent added"]
        scored.append((total, at, features if edits[at] else {}))
    scored.sort(key=lambda entry: -entry[0])
    odds = [math.exp(total - scored[0][0]) for total, _, _ in scored]
    return [
        Correction(one / sum(odds), at, total, features)
        for one, (total, at, features) in zip(odds, scored, strict=True)
    ]


class Corrector:
    def __init__(self, space: Space) -> None:
        self._space = space
        self._last: tuple[str, int, int, list[Correction], list[SpellingCandidate]] = "", 0, -1, [], []

    def candidates(
        self, word: str, count: int = CANDIDATES, hidden: int = -1
    ) -> tuple[list[Correction], list[SpellingCandidate]]:
        """The corrections, and all words of like spelling, as if the model lacked the row `hidden`.

        The last answer is kept, since a word's suggestions follow its estimate.
        """
        if (last := self._last)[:3] != (word, count, hidden):
            space, key = self._space, key_of(word)
            alike = [other for other in space.part(SpellingCandidates).of(key, count) if other.row != hidden]
            meant = self._unstretched(key) or self._contraction(key) or self._respelled(key, alike)
            meant = meant or self._weigh(word, alike)
            last = self._last = word, count, hidden, meant, alike
        return last[3:]

    def _weigh(self, word: str, alike: list[SpellingCandidate]) -> list[Correction]:
        space = self._space
        rows = np.array([other.row for other in alike if other.edits <= MOST_EDITS], np.intp)
        rows = rows[space.vectors.scales[rows] != 0]
        words = list(map(space.words.__getitem__, rows.tolist()))
        found = likely_corrections(word, words, space.frequency.shares(rows).tolist())
        return [correction._replace(row=int(rows[correction.row])) for correction in found]

    def _respelled(self, key: str, alike: list[SpellingCandidate]) -> list[Correction]:
        """The model's spelling of a word that has several: "economize" for "economise"."""
        for edits, row, other in alike:
            if not 0 < edits <= VARIANT_EDITS:  # A word that differs only in its accents comes first.
                break
            if is_listed(key) and is_listed(key, other) and not self._space.vectors.is_zero(row):
                return [Correction(1, row, 0, {})]
        return []

    def _contraction(self, key: str) -> list[Correction]:
        """The frequent word that "dont" or "im" is, with its apostrophe."""
        space = self._space
        for tail in range(1, min(3, len(key))):
            for row in space.part(Forms).rows(f"{key[:-tail]}'{key[-tail:]}")[:1]:
                if space.frequency.shares(np.array([row]))[0] >= COMMON and not space.vectors.is_zero(row):
                    return [Correction(1, row, 0, {})]
        return []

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
        # The longer word is favoured, so that "goooood" is "good" and not "god".
        odds = shares * np.array([4.0 ** len(space.words[row]) for row in rows])
        return [Correction(1, rows[odds.argmax()], 0, {})] if rows else []
