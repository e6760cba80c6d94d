"""The two readings of an OOV string, as a misspelling and as a word of its own, and the odds between them."""

import math
from typing import NamedTuple, Self

import numpy as np

from firth.numerics.arrays import Array, Floats, unit
from firth.oov.character_model import CharacterModel
from firth.oov.composition import Composition, compose
from firth.oov.corrections import Correction, Corrector
from firth.oov.dictionary import is_another_word
from firth.oov.fitted_ngrams import FittedNGrams
from firth.oov.weights import Features, chance, fitted, score
from firth.space import Space
from firth.tokenization.normal_forms import key_of

RELATED = 0.25  # The least cosine of related words, measured from the centre of the space.
LEAST_CONFIDENCE = 0.5  # A correction with less is refused by default.
# The confidence where there is no error to weigh: a variant spelling, accents, an apostrophe, "sooo".
SURE = 0.9


class Readings(NamedTuple):
    composition: Composition
    corrections: list[Correction]
    features: Features  # What `confidence` follows from.
    confidence: float  # The chance that the likeliest correction is right.
    wordlike: float  # The log odds of its letters, as the model's words have them and at random.

    @property
    def corrected(self) -> bool:
        return self.confidence >= LEAST_CONFIDENCE

    def leaning(self, factor: float) -> Self:
        """With the odds of a misspelling multiplied by a model's own `factor`."""
        raised = factor * self.confidence
        return self._replace(confidence=raised / (raised + 1 - self.confidence)) if self.features else self


def read(space: Space, word: str, hidden: int = -1) -> Readings:
    """As if the model lacked the row `hidden`, which holds the word itself."""
    key, letters = key_of(word), space.part(CharacterModel)
    composition, likelihood = compose(space, key), letters.log_probability(key)
    wordlike = likelihood - letters.log_probability_at_random(key)
    corrections, _ = space.part(Corrector).candidates(word, hidden=hidden)
    if not corrections or is_another_word(space, key, corrections[0].row):
        return Readings(composition, [], {}, 0, wordlike)
    units = space.vectors.unit([correction.row for correction in corrections])
    agreeing = float(np.array([one.chance for one in corrections]) @ are_related(space, units, units[0]))
    if not corrections[0].features:
        return Readings(composition, corrections, {}, SURE * agreeing, wordlike)
    features = _evidence(space, key, corrections[0], composition, likelihood, wordlike)
    features["rivals agree"] = agreeing
    features["relatives agree"] = float(unit(units[0] - space.part(FittedNGrams).centre) @ composition.offset)
    confidence = chance(score(fitted()["misspelled"], features))
    return Readings(composition, corrections, features, confidence, wordlike)


def are_related(space: Space, others: Floats, direction: Floats) -> Array:
    """For each of `others`. All are at length 1."""
    centre = space.part(FittedNGrams).centre
    return np.asarray(unit(others - centre) @ unit(direction - centre) >= RELATED)


def _evidence(
    space: Space, key: str, best: Correction, composition: Composition, likelihood: float, wordlike: float
) -> Features:
    """For a misspelling: a likely error, and letters that no word has. Against: a regular formation."""
    size = math.log(min(max(len(space.words), 1000), 300_000) / 50_000)
    derived = max((r.share**0.5 * r.likeness for r in composition.relatives), default=0)
    kin = next((r for r in composition.relatives if r.link.row == best.row), None)
    return {
        **{name: value for name, value in best.features.items() if ">" not in name},
        **{f"word: {name}": value for name, value in composition.features.items()},
        "score": best.score,
        "rivals": -math.log(best.chance),
        "letters": likelihood / 10,
        "letters by size": wordlike * size / 10,
        "random letters": max(0, -wordlike) / 10,
        "common and same sound": best.features["commonness"] * best.features["same sound"],
        "common by length": best.features["commonness"] * math.log(len(key) / 8),
        "model size": size,
        "score by size": best.score * size / 10,
        "derived": math.log1p(100 * derived),
        "derived from the correction": math.log1p(1000 * kin.share) if kin else 0,
    }
