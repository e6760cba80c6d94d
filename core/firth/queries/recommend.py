"""Recommendations for an item or a basket."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from firth.io.containers import in_order
from firth.items.recommending import Recommender
from firth.lexicon.word_sets import choose_set, look_up, missing_from
from firth.queries.answers import Answer, Input, Results, Scored
from firth.queries.declaration import query
from firth.queries.parameters import MAX_WORDS, K, Key, Members, Within, WithinSet, Word, list_of
from firth.runtime import budget
from firth.space import Space


class Recommendations(Results):
    """(item, score) pairs, best first."""

    skipped: list[str]  # the given items that the model lacks
    fallback: bool  # whether these are simply the popular items


@dataclass
class Recommended(Answer[Recommendations]):
    results: list[Scored]
    skipped: list[str]  # the given items that the model lacks
    fallback: bool  # whether these are simply the popular items, because the given ones told nothing
    missing: list[str] = field(default_factory=list)  # members that the model lacks; of a named set, ten
    missing_count: int = 0  # how many members the model lacks

    @property
    def value(self) -> Recommendations:
        results = Recommendations(self.results, self.inputs, self.missing, self.missing_count)
        results.skipped, results.fallback = self.skipped, self.fallback
        return results


@query("/recommend", Recommended)
def recommend(
    space: Space,
    items: Annotated[
        Key | Sequence[Key],
        list_of(Word, MAX_WORDS),
        BeforeValidator(in_order),
        Field(description="One item, or a basket with its latest item last."),
    ] = (),
    k: K = 10,
    *,
    exclude: Annotated[Members, Field(description="Leave out these items too.")] = (),
    within: Within = None,
    within_set: WithinSet = None,
) -> Recommended:
    """The items likely to come next, by the log's companions, its popular items and the vectors.

    Unknown items are skipped. If none is left, the answer is the popular items, and `fallback` is true.
    """
    given: Sequence[str] = items  # type: ignore[assignment]  # Validation has made it a list of strings.
    budget.spend(budget.OBJECT * len(given))
    recommender, rows = space.part(Recommender), {item: space.words.find(item) for item in given}
    known = {item: row for item, row in rows.items() if row >= 0}
    basket = [known[item] for item in given if item in known and recommender.informative[known[item]]]
    excluded = np.fromiter(known.values(), np.int64)
    if exclude:
        excluded = np.append(excluded, look_up(space, exclude).rows)
    chosen = choose_set(space, within, within_set)
    members = chosen.rows if chosen else None
    hits = (
        recommender.recommend(basket, k, excluded, members)
        if basket
        else recommender.popular(k, excluded, members)
    )
    inputs = [Input(item, "exact", []) for item in known]
    skipped = [item for item in rows if item not in known]
    return Recommended(inputs, hits, skipped, not basket, *missing_from(chosen))
