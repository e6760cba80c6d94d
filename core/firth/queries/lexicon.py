"""The query that reads a model's lexicon."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from firth.errors import UnknownWordError, quoted
from firth.lexicon.links import stored_lexicon
from firth.queries.answers import Answer
from firth.queries.declaration import query
from firth.queries.parameters import Unknown, Word
from firth.queries.terms import QueryTerms
from firth.space import Space


@dataclass
class Related:
    synonyms: list[str]
    similar: list[str]  # adjectives that are near in meaning
    antonyms: list[str]
    hypernyms: list[str]  # broader words
    hyponyms: list[str]  # narrower words
    base_forms: list[str]  # what the word may be an inflection of


@dataclass
class Relations(Related, Answer[Related]):
    @property
    def value(self) -> Related:
        return Related(**{name: words for name, words in vars(self).items() if name != "inputs"})


@query("/relations", Relations)
def relations(
    space: Space, word: Annotated[Word, Field(description="The word.")], *, unknown: Unknown = None
) -> Relations:
    """A word's synonyms, antonyms, hypernyms and hyponyms, from the lexicon that firth retrofit stored."""
    lexicon, asked = space.part(stored_lexicon), QueryTerms(space, unknown)
    found = asked.resolve(word)
    if found.matched_row < 0:
        message = f"{quoted(word)} is not in the model. Its vector can be estimated, but not its relations."
        raise UnknownWordError(word, message=message)
    related = lexicon.related(space.words[found.matched_row])
    return Relations(asked.inputs, **{str(relation): words for relation, words in related.items()})
