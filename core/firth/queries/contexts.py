"""The query that reads a model of unreduced rows, whose dimensions are named contexts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from firth.errors import InputError
from firth.queries.answers import Answer
from firth.queries.declaration import query
from firth.queries.parameters import K, Unknown, Word, list_of
from firth.queries.terms import QueryTerms
from firth.runtime import budget
from firth.space import Space
from firth.storage.layout import COLUMNS
from firth.storage.words import Words

MOST_WORDS = 100


@dataclass
class WeightedContext:
    context: str
    weights: list[float]  # one for each word asked


@dataclass
class Contexts(Answer[list[WeightedContext]]):
    results: list[WeightedContext]
    total: int  # how many there are, of which `results` has the first k


def columns(space: Space) -> Words:
    if COLUMNS not in space.file:
        raise InputError(
            "This model's dimensions are not contexts. For one whose are, run: "
            "firth train CORPUS -o X.firth --method ppmi-svd --dim none"
        )
    names = Words(space.file.section(COLUMNS).arrays)
    if len(names) != space.vectors.dim:
        raise space.file.damaged(f"it names {len(names):,} columns, but has {space.vectors.dim:,}")
    return names


@query("/contexts", Contexts)
def contexts(
    space: Space,
    words: Annotated[
        Sequence[str], list_of(Word, MOST_WORDS, least=1), Field(description="One word, or several.")
    ],
    *,
    k: K = 10,
    unknown: Unknown = None,
) -> Contexts:
    """The contexts that a word has, or that words share, in a model trained with --dim none.

    They are ordered by the least weight that any of the words gives them.
    """
    names, asked = space.part(columns), QueryTerms(space, unknown)
    budget.spend(budget.ELEMENT * len(words) * len(names))
    rows = np.array([asked.resolve(word).vector for word in words])
    least = rows.min(axis=0)
    shared = np.flatnonzero(least > 0)
    best = shared[np.argsort(-least[shared], kind="stable")[:k]].tolist()
    return Contexts(asked.inputs, [WeightedContext(names[c], rows[:, c].tolist()) for c in best], len(shared))
