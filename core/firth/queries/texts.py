"""The queries about texts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from firth.documents.collection import Collection, DocumentHit, excerpt
from firth.errors import LimitError
from firth.numerics.arrays import Floats
from firth.queries.answers import Answer, Input, Vector
from firth.queries.declaration import query
from firth.queries.parameters import Exact, K, Unknown, list_of
from firth.space import Space
from firth.text.encoder import EncodedText, Estimates, TextEncoder
from firth.text.similarity import METRIC, Comparable

MAX_TEXT_LENGTH = 100_000  # characters
MAX_CANDIDATES, MAX_CANDIDATES_LENGTH = 10_000, 2_000_000
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH)]
Candidates = Annotated[
    Sequence[str], list_of(Annotated[str, Field(max_length=MAX_TEXT_LENGTH)], MAX_CANDIDATES, least=1)
]


@dataclass
class TextVector(Answer[Floats]):
    vector: Vector
    tokens: int
    coverage: float  # the share of the tokens that the model has
    unknown_tokens: list[str]

    @property
    def value(self) -> Floats:
        return self.vector


@query("/text/vector", TextVector)
def text_vector(
    space: Space, text: Annotated[Text, Field(description="The text.")], *, unknown: Unknown = None
) -> TextVector:
    """A text's vector, at length 1."""
    reader = space.part(TextEncoder)
    read = reader.require(reader.read(text, unknown))
    return TextVector(_estimated(read), read.vector, read.tokens, read.coverage, read.unknown_tokens)


@dataclass
class TextScore(Answer[float]):
    score: float
    metric: str
    coverage: list[float]  # of a, and of b
    unknown_tokens: list[str]

    @property
    def value(self) -> float:
        return self.score


@query("/text/similarity", TextScore)
def text_similarity(
    space: Space,
    a: Annotated[Text, Field(description="A text.")],
    b: Annotated[Text, Field(description="Another.")],
    *,
    unknown: Unknown = None,
) -> TextScore:
    """How alike two texts are: 1 for the same words, about 0 for unrelated ones."""
    reader = space.part(TextEncoder)
    seen = Estimates()
    one, two = (reader.require(reader.read(text, unknown, seen)) for text in (a, b))
    score = Comparable(one, reader.weighting).score(Comparable(two, reader.weighting))
    lacking = list(dict.fromkeys(one.unknown_tokens + two.unknown_tokens))
    return TextScore(_estimated(one, two), score, METRIC, [one.coverage, two.coverage], lacking)


@dataclass
class Candidate:
    index: int  # its place among the candidates, from 0
    score: float
    coverage: float
    text: str  # its beginning, if it is long


@dataclass
class RankedTexts(Answer[list[Candidate]]):
    results: list[Candidate]
    metric: str
    coverage: float  # of the text that was asked
    unknown_tokens: list[str]
    unreadable: list[int]  # the candidates with no known word, which have no score

    @property
    def value(self) -> list[Candidate]:
        return self.results


@query("/text/rank", RankedTexts)
def text_rank(
    space: Space,
    text: Annotated[Text, Field(description="The text to match.")],
    candidates: Annotated[Candidates, Field(description="The texts to rank.")],
    k: K = 10,
    *,
    unknown: Unknown = None,
) -> RankedTexts:
    """The candidates that are most like a text, by the score of text_similarity."""
    if (length := sum(map(len, candidates))) > MAX_CANDIDATES_LENGTH:
        raise LimitError(
            f"The candidates hold {length:,} characters, and the limit is {MAX_CANDIDATES_LENGTH:,}. "
            "Ask in parts, or make them searchable with firth index."
        )
    reader = space.part(TextEncoder)
    seen = Estimates()
    read = reader.require(reader.read(text, unknown, seen))
    asked, ranked, unreadable = Comparable(read, reader.weighting), [], []
    for index, candidate in enumerate(candidates):
        if (other := reader.read(candidate, unknown, seen)).usable:
            score = asked.score(Comparable(other, reader.weighting))
            ranked.append(Candidate(index, score, other.coverage, excerpt(candidate)))
        else:
            unreadable.append(index)
    ranked.sort(key=lambda found: -found.score)
    return RankedTexts(_estimated(read), ranked[:k], METRIC, read.coverage, read.unknown_tokens, unreadable)


@dataclass
class FoundDocuments(Answer[list[DocumentHit]]):
    results: list[DocumentHit]
    metric: str
    coverage: float
    unknown_tokens: list[str]

    @property
    def value(self) -> list[DocumentHit]:
        return self.results


@query("/search", FoundDocuments)
def search(
    space: Space,
    text: Annotated[Text, Field(description="What to look for.")],
    k: K = 10,
    *,
    exact: Exact = False,
    unknown: Unknown = None,
) -> FoundDocuments:
    """The documents that best match a text, in a collection from firth index or an LSA model."""
    collection = space.part(Collection)
    read = space.part(TextEncoder).read(text, unknown)
    found = collection.search(read, k, exact)
    return FoundDocuments(_estimated(read), found, collection.metric, read.coverage, read.unknown_tokens)


def _estimated(*readings: EncodedText) -> list[Input]:
    """A text's `inputs` are only its estimated words, since the rest would repeat the text."""
    found = {estimate.word: estimate for reading in readings for estimate in reading.estimated}
    return [Input(word, estimate.source, estimate.based_on) for word, estimate in found.items()]
