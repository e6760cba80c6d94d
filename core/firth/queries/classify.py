"""The query that labels a text."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

from firth.labels.classifier import Prediction, classifier_of
from firth.queries.answers import Answer, Input
from firth.queries.declaration import query
from firth.queries.texts import TextOrBlank
from firth.space import Space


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
        int | None, Field(ge=1, description="Give the probabilities of so many labels. Default: all.")
    ] = None,
    *,
    min_probability: Annotated[
        float, Field(ge=0, le=1, description="Also abstain when less sure than this.")
    ] = 0,
) -> Classification:
    """A text's label, by a model from `firth classify`. It is none for a text that belongs to no label."""
    classifier = space.part(classifier_of)
    bags = classifier.encoder.read_batch([text], "estimate")
    inputs = [Input(found.word, found.source, found.based_on, found.confidence) for found in bags.estimates()]
    return Classification(inputs, **vars(classifier.predict([text], min_probability, k)[0]))
