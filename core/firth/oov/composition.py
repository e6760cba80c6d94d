"""A vector for a real word that the model lacks, from its relatives and its character n-grams."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firth.numerics.arrays import Floats, unit
from firth.oov.fitted_ngrams import FittedNGrams
from firth.oov.hidden_words import FEW_WORDS
from firth.oov.morphology import Morphology, Relative
from firth.oov.pieces import PIECES, Pieces
from firth.oov.weights import Features
from firth.runtime import budget
from firth.space import Space
from firth.tokenization.normal_forms import is_ideographic

KIN = 0.15  # The least likeness that is evidence by itself.
RELATIVES = 12
RAREST = 2000
LETTERS_IN_IDEOGRAPH = 3  # An ideograph carries about as much meaning as so many letters.
# A relative weighs TRUST * likeness ** 3, beside 1 for knowing only that the word is rare.
TRUST, NGRAMS = 3.0, 0.5


class Composition(NamedTuple):
    offset: Floats  # What to expect of the word's direction, less the centre. Zeros without evidence.
    pieces: Floats | None  # The direction from the centre that a distilled model's subword pieces give.
    length: float
    weights: dict[int, float]  # For each relative's row.
    relatives: list[Relative]
    features: Features  # What its confidence is judged by.


def compose(space: Space, key: str) -> Composition:
    """The relatives give as much of the direction as they are alike, and the n-grams add to it."""
    vectors, fitted, few_words = space.vectors, space.part(FittedNGrams), len(space.words) < FEW_WORDS
    every = [r for r in space.part(Morphology).of(key) if not vectors.is_zero(r.link.row)]
    relatives = [relative for relative in every[:RELATIVES] if relative.likeness >= KIN or not few_words]
    ngrams = np.zeros(vectors.dim, np.float32) if few_words else fitted.offset(key)
    letters = len(key) * (LETTERS_IN_IDEOGRAPH if is_ideographic(key) else 1)
    features = {"bias": 1.0, "length": math.log(letters / 8), "n-grams": math.sqrt(ngrams @ ngrams)}
    offset, length, explained, weighed = NGRAMS * ngrams, fitted.length, 0.0, {}
    if relatives:
        rows = np.array([relative.link.row for relative in relatives])
        likeness = np.array([relative.likeness for relative in relatives], np.float32)
        # One half of a compound must not outvote the other by having a larger family.
        weights = TRUST * likeness**3 / np.sqrt(_overlaps(relatives) @ likeness**2)
        total = float(weights.sum())
        weights, explained = weights / total, total / (1 + total)
        mean: Floats = weights @ unit(vectors.unit(rows) - fitted.centre)
        offset += explained * mean
        length = float(weights @ vectors.norms[rows])
        weighed = dict(zip(rows.tolist(), weights.tolist(), strict=True))
        closest = relatives[0]
        features |= {
            "has relatives": 1,
            "explained": explained,
            "mean likeness": float(weights @ likeness),
            "relatives agree": float(mean @ mean - weights @ weights),
            "n-grams agree": float(mean @ ngrams),
            "covered": _covered(relatives) / len(key),
            "shared": (closest.link.end - closest.link.start) / len(key),
            "usual rule": math.log1p(closest.share * 1000),
            "relatives are common": float(weights @ np.log(space.frequency.shares(rows) * len(space.words)))
            / 5,
            "compound": any(relative.half for relative in relatives),
        }
    if not few_words and offset.any():
        offset += (1 - explained) * space.part(_rarity)
        features["rarity"] = float(unit(offset) @ space.part(_rarity))
    features["strength"] = math.sqrt(offset @ offset)
    pieces = None
    if PIECES in space.file and (whole := space.part(Pieces).of(key))[1]:
        pieces = unit(unit(whole[0]) - fitted.centre)
        features |= {
            "has pieces": 1,
            "pieces agree": float(pieces @ offset),
            "few pieces": 1 / max(2, len(whole[1])),
        }
    return Composition(offset, pieces, length, weighed, every, features)


def direction_of(space: Space, composition: Composition, pieces_weight: float = 0) -> Floats:
    """The unit vector that lies from the centre of the space as the composition does, or zeros.

    One nearer the centre would have a higher cosine with the truth, but all estimates would look alike.
    """
    centre, offset = space.part(FittedNGrams).centre, composition.offset
    away = unit(offset if composition.pieces is None else offset + pieces_weight * composition.pieces)
    if not away.any():
        return away
    along = float(away @ centre)
    return centre + away * (math.sqrt(max(0, along**2 + 1 - float(centre @ centre))) - along)


def _rarity(space: Space) -> Floats:
    """How the rarest words lie from the centre. A word that the model lacks is rarer still."""
    budget.spend(
        10 * RAREST * space.vectors.dim + (0 if space.frequency.by_frequency else 1000 * len(space.words))
    )
    rows = space.frequency.most_frequent(len(space.words))[-min(RAREST, len(space.words) // 4) :]
    offset: Floats = space.vectors.unit(rows).mean(axis=0) - space.part(FittedNGrams).centre
    return offset


def _covered(relatives: Sequence[Relative]) -> int:
    """How many of a word's letters its close relatives account for."""
    links = [relative.link for relative in relatives if relative.likeness >= KIN]
    return len({place for link in links for place in range(link.start, link.end)})


def _overlaps(relatives: Sequence[Relative]) -> Floats:
    """For each relative, the share of its letters that each other one accounts for too."""
    starts, ends = np.array(
        [(relative.link.start, relative.link.end) for relative in relatives], np.float32
    ).T
    shared = np.minimum.outer(ends, ends) - np.maximum.outer(starts, starts)
    overlaps: Floats = np.maximum(shared, 0) / (ends - starts)[:, None]
    return overlaps
