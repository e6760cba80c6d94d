"""The queries for search: of a collection's documents, and on behalf of another search engine."""

from dataclasses import dataclass, field
from typing import Annotated
from weakref import WeakKeyDictionary

import numpy as np
from pydantic import Field

from firth.documents.collection import Collection, DocumentHit
from firth.documents.expansion import Expander, Group
from firth.documents.ranking import Question
from firth.lexicon.word_sets import EXAMPLES, NamedSets, WordSet, choose_set
from firth.queries.answers import Answer, Input
from firth.queries.declaration import query
from firth.queries.nearest import MinScore
from firth.queries.parameters import K, Unknown, Within, WithinSet
from firth.queries.texts import MAX_TEXT_LENGTH
from firth.space import Space

Text = Annotated[str, Field(max_length=MAX_TEXT_LENGTH)]


@dataclass
class FoundDocuments(Answer[list[DocumentHit]]):
    results: list[DocumentHit]
    metric: str
    coverage: float  # the share of the text's tokens that the word model has
    unknown_tokens: list[str]
    missing: list[str] = field(default_factory=list)  # members that are no document; of a named set, ten
    missing_count: int = 0

    @property
    def value(self) -> list[DocumentHit]:
        return self.results


@query("/search", FoundDocuments)
def search(
    space: Space,
    text: Annotated[Text, Field(description="What to look for.")],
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
        rows = {key: collection.ids.find(key) for key in chosen.listing.splitlines()}
        missing = [key for key, row in rows.items() if row < 0]
        found = np.array([row for row in rows.values() if row >= 0], np.intp)
        chosen = WordSet(found, missing[:EXAMPLES] if within_set else missing, len(missing), chosen.listing)
    scored = collection.scorer.score(Question(text, k, chosen.rows if chosen else None, exact, unknown))
    encoded, hits = scored.encoded, collection.best(scored, k, min_score)
    inputs = {
        found.word: Input(found.word, found.source, found.based_on, found.confidence)
        for found in encoded.estimated
    }
    inputs |= {word: Input(word, "spelling", [meant], None) for word, meant in scored.corrected.items()}
    answer = FoundDocuments(
        list(inputs.values()), hits, collection.scorer.metric, encoded.coverage, encoded.unknown_tokens
    )
    if chosen:
        answer.missing, answer.missing_count = list(chosen.missing), chosen.missing_count
    return answer


@dataclass
class Expansion(Answer[list[Group]]):
    groups: list[Group]

    @property
    def value(self) -> list[Group]:
        return self.groups


@query("/expand", Expansion)
def expand(
    space: Space,
    text: Annotated[Text, Field(description="A query, as it was typed.")],
    *,
    within_set: Annotated[
        WithinSet, Field(description="Add only the words in MODEL.sets/NAME.txt, such as your catalogue's.")
    ] = None,
) -> Expansion:
    """For each token of a query, the weighted terms that Elasticsearch or Solr should also accept."""
    if within_set is None:
        return Expansion([], space.part(Expander).groups(text))
    listed, expanders = space.part(NamedSets).get(within_set), space.part(_expanders)
    if (expander := expanders.get(listed)) is None:
        expander = expanders[listed] = Expander(space, listed.listing)
    return Expansion([], expander.groups(text))


def _expanders(_: Space) -> WeakKeyDictionary[WordSet, Expander]:
    """One for each named set, for as long as the set's file stays as it is."""
    return WeakKeyDictionary()
