"""A vector for a real word that the model lacks, from its relatives and its character n-grams."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Floats, unit
from firth.oov.fitted_ngrams import FEW_WORDS, FittedNGrams
from firth.oov.morphology import Morphology, Relative
from firth.oov.pieces import PIECES, Pieces
from firth.runtime import budget
from firth.space import Space

# These were chosen on words hidden from a skip-gram model of Wikipedia.
RELATIVES = 12
LEAST_COSINE = 0.15  # A relative is evidence by itself if it can be expected to be so near.
# A relative weighs RELATIVE_WEIGHT × its expected cosine³, beside 1 for all that is not known.
RELATIVE_WEIGHT, NGRAMS_WEIGHT, PIECES_WEIGHT = 3.0, 0.5, 0.8


class Composition(NamedTuple):
    direction: Floats  # Zeros where there is no evidence.
    length: float
    relatives: list[Relative]  # The closest first.
    weights: Floats  # One for each relative. They sum to 1.
    agreement: float  # The weighted mean cosine between two of the relatives.


def compose(space: Space, key: str) -> Composition:
    """The relatives give as much of the direction as they are alike, and the n-grams add to it."""
    vectors, fitted, few_words = space.vectors, space.part(FittedNGrams), len(space.words) < FEW_WORDS
    relatives = [r for r in space.part(Morphology).of(key) if not vectors.is_zero(r.link.row)][:RELATIVES]
    relatives = [relative for relative in relatives if relative.cosine >= LEAST_COSINE or not few_words]
    rows = np.array([relative.link.row for relative in relatives], np.intp)
    cosines = np.array([relative.cosine for relative in relatives], np.float32)
    # One half of a compound must not outvote the other by having a larger family.
    weights = RELATIVE_WEIGHT * cosines**3 / np.sqrt(_overlaps(relatives) @ cosines**2)
    total = float(weights.sum())
    weights, explained = weights / (total or 1), total / (1 + total)
    mean: Floats = weights @ unit(vectors.unit(rows) - fitted.centre)
    offset = explained * mean
    if not few_words:
        # A word that the model lacks is rarer than its relatives, but being rare is no meaning by itself.
        (slope, rarest), ngrams = space.part(_frequency_slope), NGRAMS_WEIGHT * fitted.offset(key)
        offset += explained * (rarest - weights @ np.log(space.frequency.shares(rows))) * slope
        offset += ngrams - (ngrams @ unit(slope)) * unit(slope)
    if PIECES in space.file and (pieces := space.part(Pieces).of(key)).any():
        offset += PIECES_WEIGHT * unit(unit(pieces) - fitted.centre)
    length = float(weights @ vectors.norms[rows]) or fitted.length
    agreement = float(mean @ mean - weights @ weights)
    return Composition(_on_sphere(fitted.centre, offset), length, relatives, weights, agreement)


def _frequency_slope(space: Space) -> tuple[Floats, float]:
    """How a word's direction changes with the log of its share of text, and that log for the rarest word."""
    budget.spend(budget.ELEMENT * FEW_WORDS * space.vectors.dim)
    rows = np.linspace(0, len(space.words) - 1, FEW_WORDS).astype(np.intp)
    logs = np.log(space.frequency.shares(rows))
    deviations = logs - logs.mean()
    return deviations @ space.vectors.unit(rows) / (1 + deviations @ deviations), float(logs.min())


def _on_sphere(centre: Floats, offset: Floats) -> Floats:
    """The unit vector that lies from the centre of the space in the direction of `offset`, or zeros.

    One nearer the centre would have a higher cosine with the truth, but all estimates would look alike.
    """
    if not (away := unit(offset)).any():
        return away
    along = float(away @ centre)
    return centre + away * (math.sqrt(max(0, along**2 + 1 - float(centre @ centre))) - along)


def _overlaps(relatives: Sequence[Relative]) -> Floats:
    """For each relative, the share of its letters that each other one accounts for too."""
    starts, ends = np.array([(r.link.start, r.link.end) for r in relatives], np.float32).reshape(-1, 2).T
    shared = np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts)
    overlaps: Floats = np.maximum(shared, 0) / (ends - starts)[:, None]
    return overlaps
