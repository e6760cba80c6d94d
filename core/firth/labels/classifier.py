"""Labels texts. A classifier's file is a model whose items are its labels, with the word model inside."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import tee
from pathlib import Path
from typing import Any

import numpy as np

from firth.build.contents import Contents, reader_sections
from firth.build.writing import WriteSettings, save
from firth.documents.collection import excerpt
from firth.errors import InputError
from firth.io.containers import batches
from firth.io.markup import cell_text
from firth.labels.features import Features, shares
from firth.labels.network import Layers, Network, Scorer
from firth.labels.spans import Span, SpanFinder
from firth.numerics.arrays import Array, Floats, top_k
from firth.numerics.sums import weighted_sums
from firth.runtime import budget
from firth.runtime.progress import track
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import dequantize
from firth.storage.words import Words, pack_words
from firth.text.encoder import TextEncoder

CLASSIFIER, TERMS, SPANS = "classifier", "classifier_terms", "classifier_spans"
BATCH_TEXTS, BATCH_CHARACTERS = 256, 400_000
LEAST_UNDERSTOOD = 1 / 3  # of a text's weight. Below it, the text is gibberish or in another language.


@dataclass
class Prediction:
    label: str | None  # None where the classifier abstains
    probability: float | None  # of the likeliest label; None for a text that was not understood
    probabilities: dict[str, float]  # the likeliest first; empty for a text that was not understood
    span: str | None  # the part of the text that was judged; None if that was all of it


@dataclass
class Labelled(Prediction):
    id: str
    text: str


@dataclass
class Classifier:
    encoder: TextEncoder  # of the word model
    labels: list[str]
    scorer: Scorer
    terms: Words  # those of the examples
    tuned: Array  # their vectors; no rows if those were frozen
    spans: SpanFinder | None = None  # Without it, texts are judged whole.
    counts: Array | None = None  # of each label's examples
    made: list[dict[str, Any]] = field(default_factory=list)

    def label(
        self, texts: Iterable[tuple[str, str]], min_probability: float = 0, k: int | None = None
    ) -> Iterator[Labelled]:
        """Label any number of (id, text) pairs, with the probabilities of the `k` likeliest labels."""
        pairs, ahead = tee(track("Labelling", texts, "texts"))
        for batch in batches((text for _, text in ahead), BATCH_TEXTS, BATCH_CHARACTERS):
            for found, text in zip(self.predict(batch, min_probability, k), batch, strict=True):
                yield Labelled(**vars(found), id=next(pairs)[0], text=excerpt(text))

    def predict(
        self, texts: Sequence[str], min_probability: float = 0, k: int | None = None
    ) -> list[Prediction]:
        """Each text is judged whole or by one of its spans, whichever the classifier is surer of."""
        texts = list(map(cell_text, texts))  # An email may be HTML.
        parts = self.spans.find(texts, self.encoder) if self.spans else [[]] * len(texts)
        choices = [[Span(text), *spans] for text, spans in zip(texts, parts, strict=True)]
        means, understood = self.means([span.text for spans in choices for span in spans])
        probabilities, confidences = self.scorer.scores(*self.scorer.logits(means))
        confidences *= understood * [span.discount for spans in choices for span in spans]
        ranks = confidences * [span.preference for spans in choices for span in spans]
        predictions, whole = [], 0
        for spans in choices:
            best = whole + int(ranks[whole : whole + len(spans)].argmax())
            sure = understood[best] and confidences[best] >= self.scorer.least_confidence
            if sure or understood[whole]:
                order = top_k(probabilities[best], k or len(self.labels))
                labels = [self.labels[number] for number in order.tolist()]
                values = probabilities[best, order].astype(float).round(6).tolist()
                label = labels[0] if sure and values[0] >= min_probability else None
                span = spans[best - whole].text if best > whole else None
                predictions.append(Prediction(label, values[0], dict(zip(labels, values, strict=True)), span))
            else:
                predictions.append(Prediction(None, None, {}, None))
            whole += len(spans)
        return predictions

    def means(self, texts: Sequence[str]) -> tuple[list[Floats], Array]:
        """The texts' plain and weighted means, and whether enough of each one's weight is in real words."""
        read = Features(texts, self.encoder)
        places = np.fromiter(map(self.terms.find, read.terms), np.intp, len(read.terms))
        if len(self.tuned):
            read.vectors[places >= 0] = self.tuned[places[places >= 0]]
        parts = shares(read.starts, read.counts, read.weights[read.columns])
        plausible = np.maximum(read.plausibility, places >= 0)[:, None]
        means = [weighted_sums(read.vectors, read.columns, part, read.starts) for part in parts]
        return means, weighted_sums(plausible, read.columns, parts[1], read.starts)[:, 0] >= LEAST_UNDERSTOOD

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model that needs no other file. A label's vector is the mean of its examples.

        Labels that were given as numbers are stored as text.
        """
        scorer, network, labels = self.scorer, self.scorer.network, list(map(str, self.labels))
        arrays = network.layers._asdict() | {"centre": network.centre, "scale": network.scale}
        arrays |= {"examples": scorer.examples.astype(np.float16), "starts": scorer.starts.astype(np.uint32)}
        settings = {"temperature": scorer.temperature, "least_confidence": scorer.least_confidence}
        sections = reader_sections(self.encoder.space) | {
            CLASSIFIER: Section(pack_words(labels) | arrays, settings),
            TERMS: Section(pack_words(list(self.terms)) | {"tuned": self.tuned.astype(np.float16)}),
        }
        if spans := self.spans:
            odds = {"log_odds": spans.log_odds, "weights": spans.weights}
            sections[SPANS] = Section(pack_words(list(spans.terms)) | odds)
        parts = np.split(scorer.examples, scorer.starts[1:-1])
        vectors = np.array([part.sum(axis=0) / max(1, len(part)) for part in parts])
        contents = Contents(labels, vectors, self.counts, items=True, sections=sections, made=self.made)
        save(Path(path), contents, WriteSettings(index="none"))


def classifier_of(space: Space) -> Classifier:
    """Get it with `space.part(classifier_of)`."""
    if CLASSIFIER not in space.file:
        raise InputError(
            "This model is not a classifier. Make one with: firth classify EXAMPLES -o topics.firth"
        )
    section, terms = space.file.section(CLASSIFIER), space.file.section(TERMS).arrays
    arrays, settings = section.arrays, section.settings
    budget.spend(budget.ELEMENT * arrays["examples"].size)
    examples = dequantize(arrays["examples"]), arrays["starts"].astype(np.intp)
    scorer = Scorer(network_in(arrays), *examples, settings["temperature"], settings["least_confidence"])
    classifier = Classifier(word_encoder(space), list(Words(arrays)), scorer, Words(terms), terms["tuned"])
    if SPANS in space.file:
        odds = space.file.section(SPANS).arrays
        classifier.spans = SpanFinder(Words(odds), odds["log_odds"], odds["weights"])
    return classifier


def word_encoder(space: Space) -> TextEncoder:
    """For a collection or a classifier, that of the word model inside it, in that model's own space."""
    return space.part(TextEncoder).space.part(TextEncoder)


def network_in(arrays: Mapping[str, Array]) -> Network:
    return Network(Layers(*(arrays[name] for name in Layers._fields)), arrays["centre"], arrays["scale"])
