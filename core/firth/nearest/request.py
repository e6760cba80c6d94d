"""What a search asks, and what it finds."""

from collections.abc import Collection, Container, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from firth.numerics.arrays import Floats, Ints

SPARE = 2  # So many more candidates are taken, in case they are the asked words in other letter case.
# A walk starts only where a seed has this cosine with the query. A raw vector may point at a part of the
# graph where no seed lies, so it must be nearer.
LEAST_COSINE, LEAST_RAW_COSINE = 0.5, 0.9


class Hit(NamedTuple):
    word: str
    score: float


@dataclass(slots=True)
class Search:
    query: Floats  # A unit vector, or for 3CosMul the three rows a, b and c.
    k: int
    row: int = -1  # Set where the query is this row's own vector.
    seeds: Sequence[int] = ()  # The rows of the stored words that the query is made from, and lies near.
    raw: bool = False  # Whether the query holds a vector that is not a stored word's.
    analogy: bool = False
    exact: bool = False
    within: Ints | None = None  # The rows are distinct.
    min_score: float | None = None
    min_count: int | None = None
    excluded: Collection[str] = ()
    skipped: int = 0  # How many of those the caller listed, beyond the asked words.
    excluded_in_any_case: Container[str] = ()
