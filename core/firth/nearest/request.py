"""What a search asks, and what it finds."""

from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from firth.numerics.arrays import Floats, Ints

SPARE = 2  # candidates beyond k and the asked words, for those words in other letter case
# A walk starts only where a seed has this cosine with the query. A raw vector may point at a part of the
# graph where no seed lies, so it must be nearer.
LEAST_COSINE, LEAST_RAW_COSINE = 0.5, 0.9


class Hit(NamedTuple):
    word: str
    score: float


@dataclass(slots=True)
class Search:
    query: Floats  # a unit vector; for 3CosMul, the three rows a, b and c
    k: int
    row: int = -1  # set where the query is this row's own vector
    seeds: Sequence[int] = ()  # the rows of the stored words that the query is made from, and lies near
    raw: bool = False  # whether the query holds a vector that is not a stored word's
    exact: bool = False
    within: Ints | None = None  # distinct rows
    min_score: float | None = None
    min_count: int | None = None
    excluded: Collection[str] = ()
    excluded_in_any_case: Container[str] = ()
