"""What a search asks, and what it finds."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from firth.numerics.arrays import Floats, Ints


class Hit(NamedTuple):
    word: str
    score: float


@dataclass(slots=True)
class Search:
    query: Floats  # a unit vector; or, with `combine`, one for each term
    k: int
    row: int = -1  # set where the query is this row's own vector
    near: Sequence[int] = ()  # rows whose neighbours are likely answers
    exact: bool = False
    within: Ints | None = None  # distinct rows
    min_score: float | None = None
    min_count: int | None = None
    excluded: Collection[str] = ()
    excluded_in_any_case: Collection[str] = ()  # case-folded
    combine: Callable[[Floats], Floats] | None = None
