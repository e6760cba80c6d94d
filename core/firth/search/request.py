"""What a search asks, and what it finds."""

from collections.abc import Collection, Container
from dataclasses import dataclass
from typing import NamedTuple

from firth.numerics.arrays import Floats, Ints


class Hit(NamedTuple):
    word: str
    score: float


@dataclass(slots=True)
class Search:
    query: Floats  # a unit vector; for 3CosMul, the three rows a, b and c
    k: int
    row: int = -1  # set where the query is this row's own vector
    exact: bool = False
    within: Ints | None = None  # distinct rows
    min_score: float | None = None
    min_count: int | None = None
    excluded: Collection[str] = ()
    excluded_in_any_case: Container[str] = ()
