"""A vector for a real word that the model lacks, from its relatives and n-grams, and the confidence in it.

A model's own words are no honest test of that confidence. They are commoner than the words that it lacks, and
where vectors were made from subwords or by a transformer, any two words that look alike lie together. So the
weights were fitted on words rarer than any stored one, in models whose vectors came from usage alone. The
word's form sets the confidence, and what the model's own vectors say can only lower it.
"""

import math

import numpy as np

from firth.numerics.arrays import Floats, unit
from firth.oov.morphology import Morphology
from firth.oov.pieces import PIECES, Pieces
from firth.oov.resolution import Resolution
from firth.oov.subwords import FEW_WORDS, FittedNGrams
from firth.runtime import budget
from firth.space import Space
from firth.spelling.dictionary import is_listed
from firth.spelling.speller import model_speller
from firth.spelling.weights import Features, logistic, score
from firth.tokenization.normal_forms import is_ideographic

# These were chosen on words hidden from a skip-gram model of Wikipedia.
RELATIVES = 12
LEAST_COSINE = 0.15  # A relative is evidence by itself if it can be expected to be so near.
# A relative weighs RELATIVE_WEIGHT × its expected cosine³, beside 1 for all that is not known.
RELATIVE_WEIGHT, NGRAMS_WEIGHT, PIECES_WEIGHT = 3.0, 0.5, 0.8
# An estimate with less is refused by default. A clear compound or inflection needs only the second, or the
# third in published vectors, which have no counts. In a cut of spaCy's, one answer in five is then unrelated.
THRESHOLD, CLEAR, CLEAR_PUBLISHED = 0.7, 0.4, 0.6
SLACK = 0.5  # In log odds. Without it, the lesser of two calibrated models would be too low.
LETTERS_IN_IDEOGRAPH = 3  # An ideograph carries about as much meaning as so many letters.
COVERED = 0.75  # A model too small to measure anything trusts a word with this share in stored parts.


def composed_estimate(space: Space, key: str) -> Resolution | None:
    if not (word := Composition(space, key)).direction.any():
        return None
    length = float(word.weights @ space.vectors.norms[word.rows]) or space.part(FittedNGrams).length
    evidence = dict(zip(map(space.words.__getitem__, word.rows), word.weights.tolist(), strict=True))
    found = Resolution.estimated(key, "subword", evidence, word.direction * length, word.confidence())
    enough = CLEAR_PUBLISHED if space.frequency.counts is None else CLEAR
    found.weak = found.confidence < (enough if word.is_clear else THRESHOLD)
    return found


class Composition:
    """The relatives give as much of the direction as they are alike, and the n-grams add to it."""

    def __init__(self, space: Space, key: str) -> None:
        self._space, self._key, self._is_small = space, key, len(space.words) < FEW_WORDS
        fitted, least = space.part(FittedNGrams), LEAST_COSINE if self._is_small else 0
        self._relatives = [r for r in space.part(Morphology).of(key) if r.cosine >= least][:RELATIVES]
        self.rows = np.array([relative.link.row for relative in self._relatives], np.intp)
        self.is_clear = not self._is_small and any(relative.clear for relative in self._relatives)
        columns = [(r.cosine, r.link.start, r.link.end) for r in self._relatives]
        cosines, starts, ends = np.array(columns, np.float32).reshape(-1, 3).T
        # One half of a compound must not outvote the other by having a larger family.
        shared = np.maximum(np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts), 0)
        weights = RELATIVE_WEIGHT * cosines**3 / np.sqrt(shared @ cosines**2 / (ends - starts))
        self.weights, explained = weights / (weights.sum() or 1), weights.sum() / (1 + weights.sum())
        self._mean = self.weights @ unit(space.vectors.unit(self.rows) - fitted.centre)
        self._log_shares, offset = np.log(space.frequency.shares(self.rows)), explained * self._mean
        if not self._is_small:
            # A word that the model lacks is rarer than its relatives, but being rare is no meaning by itself.
            (slope, rarest), ngrams = space.part(_frequency_slope), NGRAMS_WEIGHT * fitted.vectors([key])[0]
            offset += explained * (rarest - self.weights @ self._log_shares) * slope
            offset += ngrams - (ngrams @ unit(slope)) * unit(slope)
        if PIECES in space.file and (pieces := space.part(Pieces).of(key)).any():
            offset += PIECES_WEIGHT * unit(unit(pieces) - fitted.centre)
        # An estimate nearer the centre would have a higher cosine with the truth, but all would look alike.
        radius = math.sqrt(max(0.0, 1 - float(fitted.centre @ fitted.centre)))
        self.direction = unit(fitted.centre * offset.any() + radius * unit(offset))  # Zeros without evidence.

    def confidence(self) -> float:
        if self._is_small:
            covered = {at for r in self._relatives for at in range(r.link.start, r.link.end)}
            return THRESHOLD * min(1, len(covered) / len(self._key) / COVERED) if covered else 0
        form, vectors = self.features()
        return logistic(min(score("form", form), score("vectors", vectors) + SLACK))

    def features(self) -> tuple[Features, Features]:
        """How the word is made of stored ones, and then that with how near the model puts such words."""
        space, key, relatives, weights = self._space, self._key, self._relatives, self.weights
        scale = LETTERS_IN_IDEOGRAPH if is_ideographic(key) else 1
        stems = np.array([r.link.end - r.link.start for r in relatives])
        frequencies, halves = (self._log_shares + np.log(1e6)) / 5, [r.clear == "half" for r in relatives]
        listed = (1 if is_listed(key) else -1) * space.part(model_speller).is_english
        form = {
            "bias": 1,
            "length": math.log(len(key) * scale / 8),
            "model size": math.log(min(len(space.words), 300_000) / 50_000),
            "no relatives": not relatives,
            "stem length": weights @ np.log(stems * scale),
            "stem share": weights @ stems / len(key),
            "stem frequency": weights @ frequencies,
            "usual rule": weights @ np.log1p([1000 * r.share for r in relatives]),
            "stem and affix": any(r.clear == "stem" for r in relatives),
            "compound": any(halves),
            "frequency of the rarer half": min(frequencies[halves], default=0),
            "in the dictionary": listed,
            "stem share, in the dictionary": listed * weights @ stems / len(key),
        }
        cosine = float(weights @ [relative.measured for relative in relatives])
        agreement = self._mean @ self._mean - weights @ weights  # The mean cosine between two relatives.
        vectors = {"cosine": cosine, "log cosine": math.log(0.05 + max(0, cosine)), "agreement": agreement}
        return form, form | vectors


def _frequency_slope(space: Space) -> tuple[Floats, float]:
    """How a word's direction changes with the log of its share of text, and that log for the rarest word."""
    budget.spend(budget.ELEMENT * FEW_WORDS * space.vectors.dim)
    rows = np.linspace(0, len(space.words) - 1, FEW_WORDS).astype(np.intp)
    logs = np.log(space.frequency.shares(rows))
    deviations = logs - logs.mean()
    return deviations @ space.vectors.unit(rows) / (1 + deviations @ deviations), float(logs.min())
