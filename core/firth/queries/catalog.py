"""All the queries, as the methods of a class and by name."""

from typing import Any

from firth.errors import InputError, quoted
from firth.queries.comparing import ComparingQueries
from firth.queries.contexts import ContextQueries
from firth.queries.declaration import Query
from firth.queries.geometry import GeometryQueries
from firth.queries.lexicon import LexiconQueries
from firth.queries.lookup import LookupQueries
from firth.queries.nearest import NearestQueries
from firth.queries.spelling import SpellingQueries
from firth.queries.texts import TextQueries


class Queries(
    NearestQueries,
    ComparingQueries,
    LookupQueries,
    SpellingQueries,
    TextQueries,
    GeometryQueries,
    LexiconQueries,
    ContextQueries,
):
    """The methods that a local model and a client share. Each of them supplies `_value`."""


QUERIES: dict[str, Query[..., Any]] = {
    name: member
    for group in Queries.__bases__
    for name, member in vars(group).items()
    if isinstance(member, Query)
}


def query_named(name: str) -> Query[..., Any]:
    if name not in QUERIES:
        raise InputError(f"There is no query {quoted(name)}. Choose from: {', '.join(QUERIES)}.")
    return QUERIES[name]
