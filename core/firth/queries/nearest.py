"""The queries that search: neighbours and analogies."""

import operator
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from firth.errors import InputError
from firth.io.containers import in_order
from firth.nearest.request import Search
from firth.numerics.arrays import ROUNDING, Array, Floats
from firth.queries.answers import Ranking, Results
from firth.queries.declaration import PendingSearch, query
from firth.queries.meanings import Context, in_context
from firth.queries.parameters import (
    Exact,
    K,
    Key,
    Members,
    MinScore,
    Numbers,
    Unknown,
    Within,
    WithinSet,
    Word,
    WordList,
    are_whole_numbers,
    checked_as,
)
from firth.queries.shortlist import shortlist
from firth.queries.terms import QueryTerms, direction
from firth.space import Space

MinCount = Annotated[int | None, Field(ge=0, lt=2**32, description="Leave out words seen fewer times.")]
Exclude = Annotated[Members, Field(description="Leave out these words.")]
Distinct = Annotated[
    bool, Field(description="Give one form of each word, such as king or kings, and none of an asked word.")
]


def _read_shorthands(given: Mapping[str, Any], item_dim: int | None) -> Mapping[str, Any]:
    """A list in the word's place holds words or ids to add up, or else is a vector. Weights need order."""
    if given.get("weights") is not None:
        for side in ("positive", "negative"):
            in_order(given.get(side))
    values: Any = given.get("word")
    if not isinstance(values, list | tuple) and not getattr(values, "ndim", 0):
        return given
    if getattr(values, "ndim", 1) > 1:
        raise InputError("This is a table or a matrix. Pass one column of words, or one row as a vector.")
    ids = item_dim is not None and are_whole_numbers(values)
    if ids and len(values) == item_dim:
        raise InputError(
            f"These {item_dim} whole numbers could be ids or a vector. "
            "Pass them as positive=… if they are ids, or else as vector=…"
        )
    name = "positive" if ids or any(isinstance(value, str) for value in values) else "vector"
    return given if name in given else {**given, "word": None, name: values}


@query("/neighbors", Ranking, prepare=_read_shorthands)
def neighbors(
    space: Space,
    word: Annotated[
        Key | Sequence[Key] | Sequence[float] | Array | None,
        checked_as(Word | None),
        Field(description="The word."),
    ] = None,
    k: K = 10,
    *,
    distinct: Distinct = False,
    context: Context = None,
    vector: Annotated[Numbers | None, Field(description="A raw vector, with or instead of words.")] = None,
    positive: Annotated[WordList, Field(description="Words to add.")] = (),
    negative: Annotated[WordList, Field(description="Words to subtract.")] = (),
    weights: Annotated[
        Numbers | None, Field(description="One for each positive word, then each negative one.")
    ] = None,
    closer_than: Annotated[Word | None, Field(description="Only words nearer than this one.")] = None,
    min_score: MinScore = None,
    min_count: MinCount = None,
    exclude: Exclude = (),
    within: Within = None,
    within_set: WithinSet = None,
    exact: Exact = False,
    unknown: Unknown = None,
) -> PendingSearch[Results]:
    """The words nearest to a word, a vector, or a weighted sum of words."""
    asked = QueryTerms(space, unknown)
    terms = [asked.unit(word)] if isinstance(word, str) else []
    if context is not None:
        if not isinstance(word, str):
            raise InputError("context chooses a sense of one word. Give that word too.")
        sense = in_context(space, asked, word, terms[0], context)
        terms, context = (terms, None) if sense is None else ([sense], context)
    if terms and context is None and vector is None and weights is None and not positive and not negative:
        row = asked.resolutions[0].row
        search = Search(terms[0], k, row, (row,) if row >= 0 else asked.seeds([0]))
    else:
        if vector is not None:
            terms.append(_given_vector(space, vector))
        search = _sum_of(asked, terms, positive, negative, weights, k)
        search.raw = vector is not None or context is not None
    if closer_than is not None:
        floor = float(search.query @ asked.unit(closer_than)) + ROUNDING
        min_score, exact = floor if min_score is None else max(floor, min_score), True
    search.min_score, search.min_count, search.exact = min_score, min_count, exact
    return shortlist(space, asked, search, exclude, within, within_set, distinct)


@query("/analogy", Ranking)
def analogy(
    space: Space,
    a: Annotated[Word, Field(description="a is to b …")],
    b: Annotated[Word, Field(description="… as …")],
    c: Annotated[Word, Field(description="… c is to the answer.")],
    k: K = 10,
    *,
    distinct: Distinct = False,
    method: Annotated[
        Literal["3cosadd", "3cosmul"],
        Field(description="Add the three cosines, or multiply them (Levy and Goldberg 2014)."),
    ] = "3cosadd",
    min_score: MinScore = None,
    min_count: MinCount = None,
    exclude: Exclude = (),
    within: Within = None,
    within_set: WithinSet = None,
    exact: Exact = False,
    unknown: Unknown = None,
) -> PendingSearch[Results]:
    """a is to b as c is to what?"""
    asked = QueryTerms(space, unknown)
    x, y, z = map(asked.unit, (a, b, c))
    target = np.array([x, y, z]) if method == "3cosmul" else direction(y - x + z, "b - a + c", ROUNDING)
    search = Search(target, k, seeds=asked.seeds((1, 2)), analogy=True)
    search.min_score, search.min_count, search.exact = min_score, min_count, exact
    return shortlist(space, asked, search, exclude, within, within_set, distinct)


def _given_vector(space: Space, vector: Sequence[float] | Array) -> Floats:
    if len(vector) != space.vectors.dim:
        raise InputError(f"vector has {len(vector)} values, but this model's have {space.vectors.dim}.")
    return direction(np.asarray(vector), "vector")


def _sum_of(
    asked: QueryTerms,
    terms: list[Floats],
    positive: Sequence[str],
    negative: Sequence[str],
    weights: Sequence[float] | Array | None,
    k: int,
) -> Search:
    signs = [1.0] * len(positive) + [-1.0] * len(negative)
    if not terms and not signs:
        raise InputError("Give a word, a vector, or positive and negative words.")
    if weights is not None and len(weights) != len(signs):
        raise InputError(
            f"Give one weight for each positive and negative word: {len(signs)}, not {len(weights)}."
        )
    factors = signs if weights is None else list(map(operator.mul, signs, weights))
    added = [place for place, factor in enumerate([1.0] * len(asked.resolutions) + factors) if factor > 0]
    total = np.dot([1.0] * len(terms) + factors, [*terms, *map(asked.unit, (*positive, *negative))])
    target = direction(total, "The sum of these words", ROUNDING * max(map(abs, factors), default=0))
    return Search(target, k, seeds=asked.seeds(added))
