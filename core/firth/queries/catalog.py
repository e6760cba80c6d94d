"""All the queries, as the methods of a class and by name."""

from typing import Any

from firth.errors import InputError, quoted
from firth.queries import comparing, documents, geometry, lookup, meanings, nearest, texts
from firth.queries.declaration import Query
from firth.queries.recommend import recommend


class Queries:
    """The methods that a local model and a client share. Each of them supplies `_value`."""

    neighbors = nearest.neighbors
    analogy = nearest.analogy
    similarity = comparing.similarity
    similarities = comparing.similarities
    odd_one_out = comparing.odd_one_out
    rank = comparing.rank
    vector = lookup.vector
    vectors = lookup.vectors
    resolve = lookup.resolve
    suggest = lookup.suggest
    encode = texts.encode
    text_vector = texts.text_vector
    text_similarity = texts.text_similarity
    text_rank = texts.text_rank
    search = documents.search
    expand = documents.expand
    project = geometry.project
    axis = geometry.axis
    overview = geometry.overview
    senses = meanings.senses
    relations = meanings.relations
    contexts = meanings.contexts
    recommend = recommend
    classify = texts.classify


QUERIES: dict[str, Query[..., Any]] = {
    name: member for name, member in vars(Queries).items() if isinstance(member, Query)
}


def query_named(name: str) -> Query[..., Any]:
    if name not in QUERIES:
        raise InputError(f"There is no query {quoted(name)}. Choose from: {', '.join(QUERIES)}.")
    return QUERIES[name]
