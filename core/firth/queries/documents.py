"""The queries for search: of a collection's documents, and on behalf of another search engine."""

import itertools
from dataclasses import dataclass, field, replace
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from firth.documents.collection import DOCUMENTS, Collection, DocumentHit
from firth.documents.ranking import Hybrid
from firth.documents.reading import QueryReader, Word, listed_reader
from firth.lexicon.word_sets import NamedSets, WordSet, choose_set, missing_from
from firth.queries.answers import Answer, Input, object_of
from firth.queries.declaration import query
from firth.queries.parameters import K, MinScore, Unknown, Within, WithinSet
from firth.queries.texts import TextOrBlank
from firth.runtime import budget
from firth.space import Space
from firth.text.encoder import TextEncoder


@dataclass
class FoundDocuments(Answer[list[DocumentHit]]):
    results: list[DocumentHit]
    metric: str
    coverage: float  # the share of the text's tokens that the word model has
    unknown_tokens: list[str]
    missing: list[str] = field(default_factory=list)  # members that are no document; of a named set, ten
    missing_count: int = 0
    terms: list[str] = field(default_factory=list)  # the documents' words that the text matches, to highlight


@query("/search", FoundDocuments)
def search(
    space: Space,
    text: Annotated[TextOrBlank, Field(description="What to look for.")],
    k: K = 10,
    *,
    min_score: MinScore = None,
    within: Annotated[Within, Field(description="Search only the documents with these ids.")] = None,
    within_set: Annotated[
        WithinSet, Field(description="Search only the ids in MODEL.sets/NAME.txt, one a line.")
    ] = None,
    exact: Annotated[bool, Field(description="Score every document, not only the likely ones.")] = False,
    unknown: Unknown = None,
) -> FoundDocuments:
    """The documents that best match a text, in a collection from firth index or an LSA model."""
    collection = space.part(Collection)
    chosen = choose_set(space, within, within_set)
    if chosen and not space.items:  # An LSA model's documents are not its words.
        chosen = chosen.part(space, _documents_in)
    encoded = space.part(TextEncoder).read(text, unknown)
    vector = encoded.vector * (space.items or encoded.usable)
    scored = collection.scorer.score(text, vector, k, chosen.rows if chosen else None, exact)
    # The model alone would also correct the collection's own names.
    inputs = {found.word: Input.of(found) for found in encoded.estimated if found.source != "spelling"}
    inputs |= {word: Input(word, "spelling", [meant], None) for word, meant in scored.corrections}
    hits, metric = collection.best(scored, k, min_score), collection.scorer.metric
    answer = FoundDocuments(list(inputs.values()), hits, metric, encoded.coverage, encoded.unknown_tokens)
    answer.terms = list(dict.fromkeys(term for _, spellings in scored.matched for term in spellings))
    answer.missing, answer.missing_count = missing_from(chosen)
    return answer


def _documents_in(space: Space, chosen: WordSet) -> WordSet:
    keys, ids = chosen.listing.splitlines(), space.part(Collection).ids
    budget.spend(budget.OBJECT * len(keys))
    rows = np.fromiter(map(ids.find, keys), np.intp, len(keys))
    return replace(chosen, rows=rows[rows >= 0], missing=list(itertools.compress(keys, rows < 0)))


class Term(NamedTuple):
    term: str
    weight: float


Weighted = Annotated[Term, object_of(Term, "WeightedTerm")]


@dataclass
class Group:
    token: str
    terms: list[Weighted]  # The token itself at weight 1, and then the others by falling weight.


def _group_of(word: Word) -> Group:
    weights: dict[str, float] = {}
    for term, weight, _ in word.alternatives:
        weights.setdefault(term, round(weight, 2))
    return Group(word.token, [Term(term, weight) for term, weight in weights.items() if weight])


@dataclass
class Expansion(Answer[list[Group]]):
    groups: list[Group]


@query("/expand", Expansion)
def expand(
    space: Space,
    text: Annotated[TextOrBlank, Field(description="A query, as it was typed.")],
    *,
    within_set: Annotated[
        WithinSet, Field(description="Add only the words in MODEL.sets/NAME.txt, such as your catalogue's.")
    ] = None,
) -> Expansion:
    """For each token of a query, the weighted terms that Elasticsearch or Solr should also accept."""
    if within_set is not None:
        reader = space.part(NamedSets).get(within_set).part(space, _reader_of)
    elif DOCUMENTS in space.file and isinstance(scorer := space.part(Collection).scorer, Hybrid):
        reader = scorer.reader
    else:
        reader = space.part(TextEncoder).space.part(listed_reader)
    return Expansion([], [_group_of(word) for chunk in reader.read(text) for word in chunk])


def _reader_of(space: Space, listed: WordSet) -> QueryReader:
    return listed_reader(space.part(TextEncoder).space, listed.listing)
