"""The queries that compare given words."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from firth.errors import InputError
from firth.nearest.exact import scan
from firth.nearest.request import Hit
from firth.numerics.arrays import ROUNDING, Floats
from firth.numerics.metrics import Metric, compare
from firth.queries.answers import Answer, Scored, Table
from firth.queries.declaration import query
from firth.queries.parameters import SomeWords, Unknown, Word, check_size
from firth.queries.terms import QueryTerms, direction
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import COLUMNS

First = Annotated[Word, Field(description="The first word.")]
Second = Annotated[Word, Field(description="The second word.")]


@dataclass
class Similarity(Answer[float]):
    score: float
    metric: str


@query("/similarity", Similarity)
def similarity(
    space: Space,
    a: First,
    b: Second,
    *,
    metric: Annotated[
        Metric, Field(description="jaccard, dice, kl and jensen-shannon need a model of unreduced rows.")
    ] = "cosine",
    unknown: Unknown = None,
) -> Similarity:
    """How alike two words are."""
    asked = QueryTerms(space, unknown)
    if metric == "cosine":
        score = float(asked.unit(a).dot(asked.unit(b)))
        return Similarity(asked.inputs, max(-1.0, min(1.0, score)), metric)
    if metric not in ("euclidean", "manhattan") and COLUMNS not in space.file:
        raise InputError(
            f"{metric} compares rows of context weights, and this model's dimensions are not contexts. "
            "Use cosine, euclidean or manhattan, or train a counting method with --dim none."
        )
    return Similarity(asked.inputs, compare(metric, asked.resolve(a).vector, asked.resolve(b).vector), metric)


@dataclass
class Similarities(Answer[Floats]):
    scores: Table


@query("/similarities", Similarities)
def similarities(
    space: Space,
    a: Annotated[SomeWords, Field(description="One word or several: a row for each.")],
    b: Annotated[SomeWords | None, Field(description="A column for each. Without it, a again.")] = None,
    *,
    unknown: Unknown = None,
) -> Similarities:
    """The cosines of one word with many, or of many with many."""
    check_size(size := len(a) * len(b or a))
    budget.spend(size * space.vectors.dim)
    asked = QueryTerms(space, unknown)
    rows = asked.units(a)
    return Similarities(asked.inputs, np.clip(rows @ (asked.units(b) if b else rows).T, -1, 1))


@dataclass
class OddOneOut(Answer[str]):
    results: list[Scored]  # each word's cosine with the mean of all, lowest first

    @property
    def value(self) -> str:
        return self.results[0].word


@query("/odd-one-out", OddOneOut)
def odd_one_out(
    space: Space,
    words: Annotated[SomeWords, Field(description="Three words or more.")],
    *,
    unknown: Unknown = None,
) -> OddOneOut:
    """The word that fits least with the others."""
    if len(words) < 3:
        raise InputError("Give three words or more: of two, neither is the odd one.")
    asked = QueryTerms(space, unknown)
    units = asked.units(words)
    scores = np.clip(units @ direction(units.sum(axis=0), "The sum of these words", ROUNDING), -1, 1)
    return OddOneOut(asked.inputs, sorted(map(Hit, words, scores.tolist()), key=lambda hit: hit.score))


@dataclass
class Rank(Answer[int]):
    rank: int
    score: float


@query("/rank", Rank)
def rank(space: Space, a: First, b: Second, *, unknown: Unknown = None) -> Rank:
    """Where b stands among the neighbours of a; 1 is the nearest."""
    asked = QueryTerms(space, unknown)
    origin = asked.unit(a)
    left_out = asked.rows()
    score = float(origin @ asked.unit(b))
    cosines = np.concatenate([scores[0] for _, scores in scan(space.vectors, origin[None])])
    cosines[left_out + [found.matched_row for found in asked.resolutions if found.matched_row >= 0]] = -1
    return Rank(asked.inputs, 1 + int((cosines > score + ROUNDING).sum()), max(-1.0, min(1.0, score)))
