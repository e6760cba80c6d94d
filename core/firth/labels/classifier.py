"""Labels texts. A classifier's file is a model whose items are its labels, with the word model inside."""

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from itertools import tee
from pathlib import Path
from typing import Any

import numpy as np

from firth.build.carrying import reader_sections
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.documents.collection import excerpt
from firth.errors import InputError
from firth.labels.features import Features, shares
from firth.labels.network import Layers, Network
from firth.labels.scoring import Scorer
from firth.numerics.arrays import Array, Floats
from firth.numerics.sums import weighted_sums
from firth.runtime import budget
from firth.runtime.progress import Progress
from firth.space import Space
from firth.storage.layout import Section
from firth.storage.vectors import dequantize
from firth.storage.words import Words, pack_words
from firth.text.bags import Bags
from firth.text.encoder import TextEncoder

CLASSIFIER, TERMS = "classifier", "classifier_terms"
LEAST_UNDERSTOOD = 1 / 3  # of a text's weight. Below it, the text is gibberish or in another language.


@dataclass
class Prediction:
    label: str | None  # None where the classifier abstains
    probability: float | None  # of the likeliest label; None for a text that was not understood
    probabilities: dict[str, float]  # the likeliest first; empty for a text that was not understood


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
    counts: Array | None = None  # of each label's examples
    made: list[dict[str, Any]] = field(default_factory=list)

    def label(self, texts: Iterable[tuple[str, str]], min_probability: float = 0) -> Iterator[Labelled]:
        """Label any number of (id, text) pairs."""
        pairs, ahead = tee(texts)
        with Progress("Labelling", unit="texts") as progress:
            for bags in self.encoder.read_all((text for _, text in ahead), "estimate"):
                for found, text in zip(self.predict(bags, min_probability), bags.texts, strict=True):
                    yield Labelled(**vars(found), id=next(pairs)[0], text=excerpt(text))
                progress.advance(len(bags.texts))

    def predict(self, bags: Bags, min_probability: float = 0) -> list[Prediction]:
        """For a batch that `encoder` has read."""
        means, understood = self.means(bags)
        probabilities, confidences = self.scorer.scores(means)
        orders, rows = np.argsort(-probabilities, kind="stable"), probabilities.astype(float).round(6)
        predictions = []
        for order, row, confidence, share in zip(orders, rows, confidences, understood, strict=True):
            if share < LEAST_UNDERSTOOD:
                predictions.append(Prediction(None, None, {}))
                continue
            labels, chances = [self.labels[number] for number in order.tolist()], row[order].tolist()
            sure = confidence >= self.scorer.least_confidence and chances[0] >= min_probability
            by_label = dict(zip(labels, chances, strict=True))
            predictions.append(Prediction(labels[0] if sure else None, chances[0], by_label))
        return predictions

    def means(self, bags: Bags) -> tuple[list[Floats], Floats]:
        """The texts' plain and weighted means, and the share of each one's weight that is in real words."""
        read = Features.of([bags], self.encoder)
        places = np.fromiter(map(self.terms.find, read.terms), np.intp, len(read.terms))
        if len(self.tuned):
            read.vectors[places >= 0] = self.tuned[places[places >= 0]]
        parts = shares(read.starts, read.counts, read.weights[read.columns])
        credit = np.maximum(read.credit, places >= 0)[:, None]
        means = [weighted_sums(read.vectors, read.columns, part, read.starts) for part in parts]
        return means, weighted_sums(credit, read.columns, parts[1], read.starts)[:, 0]

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model that needs no other file. A label's vector is the mean of its examples.

        Labels that were given as numbers are stored as text.
        """
        scorer, network, labels = self.scorer, self.scorer.network, list(map(str, self.labels))
        arrays = vars(network.layers) | {"centre": network.centre, "scale": network.scale}
        arrays |= {"examples": scorer.examples.astype(np.float16), "starts": scorer.starts.astype(np.uint32)}
        settings = {"temperature": scorer.temperature, "least_confidence": scorer.least_confidence}
        sections = reader_sections(self.encoder.space) | {
            CLASSIFIER: Section(pack_words(labels) | arrays, settings),
            TERMS: Section(pack_words(list(self.terms)) | {"tuned": self.tuned.astype(np.float16)}),
        }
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
    budget.spend(10 * arrays["examples"].size)
    examples = dequantize(arrays["examples"]), arrays["starts"].astype(np.intp)
    scorer = Scorer(network_in(arrays), *examples, settings["temperature"], settings["least_confidence"])
    return Classifier(word_encoder(space), list(Words(arrays)), scorer, Words(terms), terms["tuned"])


def word_encoder(space: Space) -> TextEncoder:
    """For a collection or a classifier, that of the word model inside it, in that model's own space."""
    return space.part(TextEncoder).space.part(TextEncoder)


def network_in(arrays: Mapping[str, Array]) -> Network:
    return Network(Layers(*(arrays[one.name] for one in fields(Layers))), arrays["centre"], arrays["scale"])
