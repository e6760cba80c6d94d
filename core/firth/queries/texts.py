"""The queries about texts."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field

from firth.documents.collection import excerpt
from firth.errors import LimitError
from firth.labels.classifier import Prediction, classifier_of
from firth.numerics.arrays import Floats
from firth.queries.answers import Answer, Input, Table, Vector
from firth.queries.declaration import query
from firth.queries.parameters import MAX_K, K, Unknown, check_size, list_of
from firth.space import Space
from firth.text.bags import EncodedText
from firth.text.encoder import TextEncoder
from firth.text.estimates import Estimate
from firth.text.similarity import METRIC, Comparable
from firth.tokenization.normal_forms import well_formed

MAX_TEXT_LENGTH = 100_000  # characters
MAX_TEXTS, MAX_TOTAL_LENGTH = 10_000, 2_000_000  # in one request
# Half of an emoji, as a text that was cut short may end with, is no reason to refuse it.
MENDED = BeforeValidator(lambda given: well_formed(given) if isinstance(given, str) else given)
TextOrBlank = Annotated[str, Field(max_length=MAX_TEXT_LENGTH), MENDED]
Text = Annotated[str, Field(min_length=1, max_length=MAX_TEXT_LENGTH), MENDED]
Candidates = Annotated[Sequence[str], list_of(TextOrBlank, MAX_TEXTS, least=1)]


@dataclass
class TextVectors(Answer[Floats]):
    vectors: Table
    tokens: list[int]  # of each text
    coverage: list[float]  # the share of each text's tokens that the model has


@query("/text/encode", TextVectors)
def encode(
    space: Space,
    texts: Annotated[
        Iterable[str], list_of(Annotated[str, MENDED], MAX_TEXTS), Field(description="The texts.")
    ],
    *,
    unknown: Unknown = None,
) -> TextVectors:
    """A vector at length 1 for each text.

    A text with no known word gets a stand-in that depends on that text alone, and a blank one gets zeros.
    """
    encoder, texts = space.part(TextEncoder), list(texts)
    check_length(texts, "texts", "Ask in parts.")
    check_size(len(texts) * encoder.dim)
    answer, estimates = TextVectors([], np.empty((len(texts), encoder.dim), np.float32), [], []), []
    for bags in encoder.read_all(texts, unknown):
        answer.vectors[len(answer.tokens) :][: len(bags.texts)] = bags.vectors()
        answer.tokens += bags.tokens.tolist()
        answer.coverage += bags.coverage.tolist()
        estimates += bags.estimates()
    answer.inputs = _inputs(estimates)
    return answer


@dataclass
class TextVector(Answer[Floats]):
    vector: Vector
    tokens: int
    coverage: float  # the share of the tokens that the model has
    unknown_tokens: list[str]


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
    one, two = (reader.require(reader.read(text, unknown)) for text in (a, b))
    score = Comparable(one).score(Comparable(two))
    lacking = list(dict.fromkeys(one.unknown_tokens + two.unknown_tokens))
    return TextScore(_estimated(one, two), score, METRIC, [one.coverage, two.coverage], lacking)


@dataclass
class Candidate:
    """Like a neighbour, it unpacks as a pair: `for text, score in results`."""

    index: int  # its place among the candidates, from 0
    score: float
    coverage: float
    text: str  # its beginning, if it is long

    def __iter__(self) -> Iterator[Any]:
        return iter((self.text, self.score))

    def __getitem__(self, place: int) -> Any:
        return (self.text, self.score)[place]


@dataclass
class RankedTexts(Answer[list[Candidate]]):
    results: list[Candidate]
    metric: str
    coverage: float  # of the text that was asked
    unknown_tokens: list[str]
    unreadable: list[int]  # the candidates with no known word, which have no score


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
    check_length(candidates, "candidates", "Ask in parts, or make them searchable with firth index.")
    reader = space.part(TextEncoder)
    read = reader.require(reader.read(text, unknown))
    asked, ranked, unreadable = Comparable(read), [], []
    for index, other in enumerate(reader.read_each(candidates, unknown)):
        if other.usable:
            score = asked.score(Comparable(other))
            ranked.append(Candidate(index, score, other.coverage, excerpt(other.text)))
        else:
            unreadable.append(index)
    ranked.sort(key=lambda found: -found.score)
    return RankedTexts(_estimated(read), ranked[:k], METRIC, read.coverage, read.unknown_tokens, unreadable)


def check_length(texts: Sequence[str], name: str, advice: str) -> None:
    if (length := sum(map(len, texts))) > MAX_TOTAL_LENGTH:
        raise LimitError(
            f"The {name} hold {length:,} characters, and the limit is {MAX_TOTAL_LENGTH:,}. {advice}"
        )


def _estimated(*texts: EncodedText) -> list[Input]:
    return _inputs(estimate for text in texts for estimate in text.estimated)


def _inputs(estimates: Iterable[Estimate]) -> list[Input]:
    """A text's `inputs` are only its estimated words, since the rest would repeat the text."""
    return list({estimate.word: Input.of(estimate) for estimate in estimates}.values())


@dataclass
class Classification(Prediction, Answer["Classification"]):
    @property
    def value(self) -> "Classification":
        return self


@query("/classify", Classification)
def classify(
    space: Space,
    text: Annotated[TextOrBlank, Field(description="The text.")],
    k: Annotated[
        int | None, Field(ge=1, le=MAX_K, description="How many labels' probabilities. Default: all.")
    ] = None,
    *,
    min_probability: Annotated[
        float, Field(ge=0, le=1, description="Also abstain when less sure than this.")
    ] = 0,
) -> Classification:
    """A text's label, by a model from `firth classify`. It is none for a text that belongs to no label."""
    classifier = space.part(classifier_of)
    inputs = _inputs(classifier.encoder.read_batch([text], "estimate").estimates())
    return Classification(inputs, **vars(classifier.predict([text], min_probability, k)[0]))
