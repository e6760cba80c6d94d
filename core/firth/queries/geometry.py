"""The queries that place words: on a map, or on an axis."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from firth.errors import InputError
from firth.nearest.exact import scan
from firth.numerics.arrays import ROUNDING, Array, Ints, percentiles
from firth.numerics.layout import neighbor_layout
from firth.numerics.pca import principal_components
from firth.queries.answers import Answer
from firth.queries.declaration import query
from firth.queries.parameters import SomeWords, Unknown, Word, check_size, list_of
from firth.queries.terms import QueryTerms
from firth.runtime import budget
from firth.space import Space

MOST_POINTS = 2000
OVERVIEW_POINTS, OVERVIEW_VALUES = 3000, 6_000_000


@dataclass
class Point:
    word: str
    coordinates: list[float]


@dataclass
class Map:
    points: list[Point]
    explained_variance: list[float]  # each dimension's share of these words' variance


@dataclass
class Projection(Map, Answer[Map]):
    @property
    def value(self) -> Map:
        return Map(self.points, self.explained_variance)


@query("/project", Projection)
def project(
    space: Space,
    words: Annotated[
        Sequence[str], list_of(Word, MOST_POINTS, least=2), Field(description="Two words or more.")
    ],
    *,
    dim: Annotated[int, Field(ge=1, le=50, description="Coordinates for each word.")] = 2,
    unknown: Unknown = None,
) -> Projection:
    """Words on a map, by PCA of their directions, with the share of the variance that it explains."""
    check_size(size := len(words) * space.vectors.dim, "Give fewer words.")
    budget.spend(30 * size * min(len(words), space.vectors.dim))
    asked = QueryTerms(space, unknown)
    coordinates, shares = principal_components(asked.units(words), dim)
    return Projection(asked.inputs, list(map(Point, words, coordinates.tolist())), shares.tolist())


@dataclass
class Overview(Answer[list[Point]]):
    points: list[Point]  # the most frequent first


@query("/overview", Overview)
def overview(
    space: Space,
    k: Annotated[
        int, Field(ge=1, le=OVERVIEW_POINTS, description="How many words. Their places do not depend on it.")
    ] = OVERVIEW_POINTS,
) -> Overview:
    """The most frequent words on one map, where neighbours stay together. Coordinates run from -1 to 1."""
    budget.spend(budget.OBJECT * k)
    rows, coordinates = space.part(_overview_layout)
    words = map(space.words.__getitem__, rows[:k].tolist())
    return Overview([], list(map(Point, words, coordinates[:k].round(4).tolist())))


def _overview_layout(space: Space) -> tuple[Ints, Array]:
    rows = space.frequency.most_frequent(min(OVERVIEW_POINTS, OVERVIEW_VALUES // space.vectors.dim))
    rows = rows[space.vectors.scales[rows] > 0]
    budget.spend(len(rows) * (150 * budget.OBJECT + len(rows) * space.vectors.dim))
    return rows, neighbor_layout(space.vectors.unit(rows)).astype(np.float64)


@dataclass
class Placed:
    word: str
    percentile: float  # of the vocabulary, 0 to 100
    score: float  # the cosine with the axis


@dataclass
class Axis(Answer[list[Placed]]):
    results: list[Placed]  # in the order asked


@query("/axis", Axis)
def axis(
    space: Space,
    words: Annotated[SomeWords, Field(description="The words to place.")],
    *,
    negative: Annotated[SomeWords, Field(description="Words for the pole at percentile 0.")],
    positive: Annotated[SomeWords, Field(description="Words for the pole at percentile 100.")],
    unknown: Unknown = None,
) -> Axis:
    """Where words stand between two poles, as percentiles of the vocabulary.

    The axis runs from the mean of the negative words to that of the positive ones. A cosine of zero with it
    need not be neutral, since a whole vocabulary can be nearer one pole. The 50th percentile is.
    """
    asked = QueryTerms(space, unknown)
    units = asked.units(words)
    start, end = (asked.units(pole).mean(axis=0, dtype=np.float64) for pole in (negative, positive))
    if (length := np.linalg.norm(end - start)) <= ROUNDING:
        raise InputError("The two poles are at the same place, so no axis joins them. Give different words.")
    line = ((end - start) / length).astype(np.float32)
    everyone = np.concatenate([scores[0] for _, scores in scan(space.vectors, line[None])])
    scores = np.clip(units @ line, -1, 1)
    return Axis(asked.inputs, list(map(Placed, words, percentiles(scores, everyone), scores.tolist())))
