"""How far a model's estimates can be trusted, measured by estimating some of its own words."""

from collections.abc import Iterator

import numpy as np

from firth.numerics.arrays import Floats
from firth.oov.composition import direction_of
from firth.oov.derived import Derived
from firth.oov.fitted_ngrams import FittedNGrams
from firth.oov.forms import Forms
from firth.oov.hidden_words import hidden_rows
from firth.oov.pieces import PIECES, Pieces
from firth.oov.readings import Readings, are_related, read
from firth.oov.weights import Features, chance, fitted, logistic_regression, score
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import Section
from firth.tokenization.normal_forms import LONGEST_WORD, is_spelled, key_of

# The share of answers that may be unrelated. It is low because real OOV words are harder than hidden ones.
UNRELATED_ANSWERS = 0.13
LOWEST_THRESHOLD, USUAL_THRESHOLD, HIGHEST_THRESHOLD = 0.6, 0.65, 0.75
# Where under this share of a model's own words look misspelled, the odds of a misspelling are multiplied
# by a factor, the leaning, to make up for it.
CORRECTED, MOST_LEANING = 0.11, 1.5
FIRMNESS = 1.0  # The precision of the prior, which is centred on weights fitted to other models.
PIECES_WEIGHTS, USUAL_PIECES = (0, 0.1, 0.2, 0.4, 0.8, 1.6), 0.8
PIECES_ODDS = 3.0  # What pieces add to the log odds, until a model's own words say otherwise.
FEWEST_EXAMPLES = 50


class Calibration:
    SECTION = "confidence"

    def __init__(self, space: Space) -> None:
        # The n-grams of a format 1 file were fitted to every word, so none is left to calibrate on.
        if FittedNGrams.SECTION in space.file and self.SECTION not in space.file:
            self.section = _uncalibrated()
        else:
            self.section = space.part(Derived).section(self.SECTION, _calibrate)
        self.threshold: float = self.section.settings["threshold"]  # The least confidence that is answered.
        self.pieces_weight: float = self.section.settings["pieces"]
        self.leaning: float = self.section.settings["leaning"]
        self._weights: dict[str, float] = self.section.settings["weights"]

    def confidence(self, features: Features) -> float:
        """The chance that a composed vector is related to the word's true one."""
        return chance(score(self._weights, features))


def _prior() -> dict[str, float]:
    return {**fitted()["related"], "has pieces": PIECES_ODDS}


def _uncalibrated() -> Section:
    settings = {"threshold": USUAL_THRESHOLD, "pieces": USUAL_PIECES, "leaning": 1.0, "sample": 0}
    return Section({}, {"weights": _prior(), **settings})


def _hidden_words(space: Space) -> Iterator[tuple[Floats, Readings]]:
    """Each one's true direction, and how it would be read."""
    for row in space.part(hidden_rows).tolist():
        budget.spend(0)
        key = key_of(word := space.words[row])
        alone = space.part(Forms).rows(key) == [row]  # Otherwise it would be found in another form.
        if PIECES in space.file:  # A word that is a piece itself would not be hidden.
            alone &= len(space.part(Pieces).of(key)[1]) != 1
        if alone and is_spelled(key) and len(key) <= LONGEST_WORD and not space.vectors.is_zero(row):
            yield space.vectors.unit(row), read(space, word, hidden=row)


def _calibrate(space: Space) -> Section:
    hidden = list(_hidden_words(space))
    if sum(one.composition.offset.any() for _, one in hidden) < FEWEST_EXAMPLES:
        return _uncalibrated()
    border = float(np.quantile([one.confidence for _, one in hidden], 1 - CORRECTED))
    leaning = round(min(max(1.0, (1 - border) / max(border, 0.01)), MOST_LEANING), 2)
    hidden = [(truth, one.leaning(leaning)) for truth, one in hidden]
    composed = [(truth, one) for truth, one in hidden if one.composition.offset.any()]
    outcomes = {
        weight: [
            are_related(space, direction_of(space, one.composition, weight), truth) for truth, one in composed
        ]
        for weight in (PIECES_WEIGHTS if PIECES in space.file else [0])
    }
    pieces = max(outcomes, key=lambda weight: sum(outcomes[weight]))
    examples = [one.composition.features for _, one in composed]
    weights = logistic_regression(examples, np.array(outcomes[pieces]), _prior(), FIRMNESS)
    chances = [chance(score(weights, one.composition.features)) for _, one in composed if not one.corrected]
    misread = [
        not are_related(space, space.vectors.unit(one.corrections[0].row), truth)
        for truth, one in hidden
        if one.corrected
    ]
    threshold = _threshold(np.array(chances), misread)
    settings = {"threshold": threshold, "pieces": pieces, "leaning": leaning, "sample": len(composed)}
    return Section({}, {"weights": weights, **settings})


def _threshold(chances: Floats, misread: list[bool]) -> float:
    """The lowest at which few enough answers are unrelated. Words that are read as misspellings count too."""
    for threshold in np.arange(LOWEST_THRESHOLD, HIGHEST_THRESHOLD, 0.01).round(2).tolist():
        answered = chances[chances >= threshold]
        if (1 - answered).sum() + sum(misread) <= UNRELATED_ANSWERS * (len(answered) + len(misread)):
            return float(threshold)
    return HIGHEST_THRESHOLD
