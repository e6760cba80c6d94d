"""The probability that a composed vector is related to the word.

A model's own words are no honest test of that. They are commoner than the words that it lacks, and where
vectors were made from subwords or by a transformer, any two words that look alike lie together. So the
weights were fitted on words rarer than any stored one, in models whose vectors came from usage alone. The
word's form sets the confidence, and what the model's own vectors say can only lower it.
"""

import math

import numpy as np

from firth.oov.composition import Composition
from firth.oov.fitted_ngrams import FEW_WORDS
from firth.space import Space
from firth.spelling.dictionary import is_listed
from firth.spelling.speller import model_speller
from firth.spelling.weights import Features, logistic, score
from firth.tokenization.normal_forms import is_ideographic

THRESHOLD = 0.6  # An estimate with less is refused by default. About one answer in seven is then unrelated.
SLACK = 0.5  # In log odds. Without it, the lesser of two calibrated models would be too low.
LETTERS_IN_IDEOGRAPH = 3  # An ideograph carries about as much meaning as so many letters.
COVERED = 0.75  # A model too small to measure anything trusts a word with this share in stored parts.


def confidence_in(space: Space, key: str, composition: Composition) -> float:
    form = form_features(space, key, composition)
    if len(space.words) < FEW_WORDS:
        covered = {at for r in composition.relatives for at in range(r.link.start, r.link.end)}
        return THRESHOLD * min(1, len(covered) / len(key) / COVERED) if covered else 0
    return logistic(min(score("form", form), score("vectors", vector_features(form, composition)) + SLACK))


def form_features(space: Space, key: str, composition: Composition) -> Features:
    """How the word is made of stored ones. None of these depends on how near the model puts lookalikes."""
    relatives, weights = composition.relatives, composition.weights
    scale = LETTERS_IN_IDEOGRAPH if is_ideographic(key) else 1
    stems = np.array([r.link.end - r.link.start for r in relatives])
    shares = space.frequency.shares(np.array([r.link.row for r in relatives], np.intp))
    halves = [stem * scale for stem, r in zip(stems, relatives, strict=True) if r.half]
    listed = (1 if is_listed(key) else -1) * space.part(model_speller).is_english
    return {
        "bias": 1,
        "length": math.log(len(key) * scale / 8),
        "model size": math.log(min(len(space.words), 300_000) / 50_000),
        "no relatives": not relatives,
        "stem length": weights @ np.log(stems * scale),
        "stem share": weights @ stems / len(key),
        "stem is a word": weights
        @ [r.link.kind.startswith(("head", "first", "tail", "second")) for r in relatives],
        "stem frequency": weights @ np.log(shares * 1e6) / 5,
        "usual rule": weights @ np.log1p([1000 * r.share for r in relatives]),
        "compound": bool(halves),
        "long halves": min(halves, default=0) > 3,
        "in the dictionary": listed,
        "stem share, in the dictionary": listed * weights @ stems / len(key),
    }


def vector_features(form: Features, composition: Composition) -> Features:
    cosine = float(composition.weights @ [relative.measured for relative in composition.relatives])
    return {
        **form,
        "cosine": cosine,
        "log cosine": math.log(0.05 + max(0, cosine)),
        "agreement": composition.agreement,
    }
