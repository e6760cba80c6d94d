"""A trained classifier: labelling with it, and its file, which holds arrays and JSON and no pickle."""

import itertools
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
import orjson

from firth.documents.collection import excerpt
from firth.errors import InputError, quoted
from firth.io.atomic import replacing
from firth.numerics.arrays import Floats
from firth.runtime.progress import Progress
from firth.space import Space
from firth.storage.words import Words, pack_words
from firth.text.encoder import Estimates, TextEncoder
from firth_trainer.classifier.bags import Bags, averages
from firth_trainer.classifier.learning import Network
from firth_trainer.classifier.network import Layers, softmax

FORMAT = "firth classifier 1"
LEAST_UNDERSTOOD = 1 / 3  # of a text's weight; below it, the text is gibberish or in another language
TEXTS_AT_ONCE = 4096


@dataclass
class Labelled:
    id: str
    label: str | None  # None where the classifier abstains
    probability: float | None  # of the likeliest label; None for a text that was not understood
    probabilities: dict[str, float]
    text: str


@dataclass
class Classifier:
    model: Space
    labels: list[str]
    network: Network
    temperature: float
    terms: list[str]  # those of the examples
    tuned: Floats  # their vectors; no rows if those were frozen

    def label(self, texts: Iterable[tuple[str, str]], min_probability: float = 0) -> Iterator[Labelled]:
        """Label (id, text) pairs. It abstains on what it cannot read, or is less sure of than asked."""
        reader, taught = self.model.part(TextEncoder), Words(pack_words(self.terms))
        remaining = iter(texts)
        seen = Estimates(most=np.inf)
        with Progress("Labelling", unit="texts") as progress:
            while batch := list(itertools.islice(remaining, TEXTS_AT_ONCE)):
                bags = Bags.of((text for _, text in batch), reader, seen)
                places = np.fromiter(map(taught.find, bags.terms), np.intp, len(bags.terms))
                if len(self.tuned):
                    bags.vectors[places >= 0] = self.tuned[places[places >= 0]]
                understood = averages(bags.counts, bags.weights)[1] @ np.maximum(bags.credit, places >= 0)
                chances = softmax(
                    self.network.logits(bags.counts, bags.weights, bags.vectors) / self.temperature
                )
                for (key, text), share, row in zip(
                    batch, understood, chances.astype(float).round(6).tolist(), strict=True
                ):
                    if share < LEAST_UNDERSTOOD:
                        yield Labelled(key, None, None, {}, excerpt(text))
                        continue
                    best = max(row)
                    label = self.labels[row.index(best)] if best >= min_probability else None
                    yield Labelled(key, label, best, dict(zip(self.labels, row, strict=True)), excerpt(text))
                progress.advance(len(batch))

    def save(self, path: Path) -> None:
        about = {
            "format": FORMAT,
            "model": self.model.file.path.name,
            "version": self.model.file.version,
            "labels": self.labels,
            "temperature": self.temperature,
            "terms": self.terms,
        }
        with replacing(path) as draft, draft.open("wb") as file:
            np.savez(
                file,
                about=np.frombuffer(orjson.dumps(about), np.uint8),
                tuned=self.tuned.astype(np.float16),
                centre=self.network.centre,
                scale=self.network.scale,
                **vars(self.network.layers),
            )

    @classmethod
    def load(cls, path: Path, model: Space) -> "Classifier":
        try:
            with path.open("rb") as file, np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays:
                about = orjson.loads(arrays["about"].tobytes())
                layers = Layers(*(arrays[field.name] for field in fields(Layers)))
                network, tuned = Network(layers, arrays["centre"], arrays["scale"]), arrays["tuned"]
            kind, name, version = about["format"], str(about["model"]), about["version"]
            classifier = cls(model, about["labels"], network, about["temperature"], about["terms"], tuned)
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError):
            kind = None
        if kind != FORMAT:
            raise InputError(
                f"{path} is not a classifier, or is damaged. Make one with: firth classify EXAMPLES -o FILE"
            )
        if version != model.file.version:
            raise InputError(
                f"{path} was trained on the model {quoted(name)}, version {version}, and not on "
                f"{model.file.path.name}, version {model.file.version}. Pass that one with -m, or retrain."
            )
        return classifier
