"""Trains a classifier, and measures and calibrates it on examples that are held out."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from firth.errors import InputError, LimitError, option
from firth.io.markup import cell_text
from firth.labels.classifier import Classifier, word_encoder
from firth.labels.features import Features
from firth.labels.network import Scorer
from firth.labels.spans import SpanFinder
from firth.model import Model
from firth.numerics.arrays import Ints, unit
from firth.space import Space
from firth.storage.words import Words, pack_words
from firth_trainer.classifier.boilerplate import without_boilerplate
from firth_trainer.classifier.calibration import best_temperature, least_confidence
from firth_trainer.classifier.learning import Learner

log = logging.getLogger(__name__)
MOST_LABELS = 2000
# Each label's examples are dealt out into folds. Fold 0 is never held out, so every label is learnt. The
# others are held out in turn, until there are enough right answers to set the threshold by.
FOLDS, ENOUGH_RIGHT = 5, 500
LEAST_EXAMPLES = 4
MOST_KEPT = 20_000  # Each text that is labelled is compared with the examples that the model keeps.


@dataclass
class LabelScore:
    label: str
    examples: int
    precision: float | None  # on the held-out examples; None where there are none to go by
    recall: float | None


@dataclass
class Report:
    examples: int
    held_out: int
    accuracy: float  # of the likeliest label, before any abstention
    commonest_label_accuracy: float  # of always giving that one
    labels: list[LabelScore]


def train_classifier(
    examples: Iterable[tuple[str, str]], model: Model | Space, frozen: bool = False, seed: int = 0
) -> tuple[Classifier, Report]:
    """From (text, label) pairs. After it is measured, the network is trained afresh on them all."""
    if hasattr(examples, "columns"):
        raise InputError("examples is a whole table. Pass pairs, as zip(table.text, table.label) gives.")
    examples = list(examples)
    for place, (text, label) in enumerate(examples, 1):
        if not isinstance(text, str):
            raise InputError(
                f"Example {place:,} has {text!r:.40} for its text. Give a string, or leave it out."
            )
        # Only NaN, as in a gap of a data frame, differs from itself.
        if label in (None, "") or label != label:
            raise InputError(f"Example {place:,} has no label. Give it one, or leave it out.")
    names = sorted({label for _, label in examples})
    if len(names) > MOST_LABELS:
        raise LimitError(
            f"There are {len(names):,} labels, and the limit is {MOST_LABELS:,}. Is that the right column?"
        )
    encoder = word_encoder(model.space if isinstance(model, Model) else model)
    numbers = {name: number for number, name in enumerate(names)}
    labels = np.array([numbers[label] for _, label in examples], np.intp)
    texts = without_boilerplate([cell_text(text) for text, _ in examples], labels)
    features = Features(texts, encoder)
    usable = np.flatnonzero(np.diff(features.starts))
    if len(usable) < len(examples):
        log.warning("Examples with no words, left out: %d.", len(examples) - len(usable))
    folds = _stratify(features, labels, usable, seed)
    if len(np.unique(labels[usable[folds == LEAST_EXAMPLES - 1]])) < 2:
        raise InputError(
            f"There are {len(usable):,} examples of {len(names):,} labels, too few to learn from and "
            f"test on. Give at least two labels {LEAST_EXAMPLES} different texts each."
        )
    if not features.plausibility.any():
        raise InputError(
            f"The model has no word of these examples. Give {option('model')} a model in their language."
        )
    trials, right = [], 0
    with threadpool_limits(1):  # The matrices are too small to share out.
        for fold in range(1, folds.max() + 1):
            training, held_out = usable[folds != fold], usable[folds == fold]
            learner = Learner(features, labels, training, frozen, seed).trained("Cross-validating")
            logits, cosines = _scorer(learner, labels, training, len(names)).logits(learner.means(held_out))
            trials.append((labels[held_out], logits, cosines))
            if (right := right + (logits.argmax(axis=1) == labels[held_out]).sum()) >= ENOUGH_RIGHT:
                break
        learner = Learner(features, labels, usable, frozen, seed).trained("Training on all examples")
    truth, logits, cosines = map(np.concatenate, zip(*trials, strict=True))
    scorer, guesses = _scorer(learner, labels, usable, len(names)), logits.argmax(axis=1)
    scorer.temperature = best_temperature(logits, truth)
    _, confidences = scorer.scores(logits, cosines)
    scorer.least_confidence = least_confidence(confidences[guesses == truth], len(features.terms))
    report = _report(names, labels[usable], truth, guesses)
    file = encoder.space.file
    made: dict[str, object] = {"method": "classify", "model": file.path.name, "model_version": file.version}
    made |= {"examples": report.examples, "held_out_accuracy": report.accuracy}
    terms, tuned = Words(pack_words(features.terms)), learner.vectors[: 0 if frozen else None]
    counts = np.array([score.examples for score in report.labels])
    # Spans are told by comparing the examples' frequencies with the word model's.
    spans = SpanFinder.fit(texts, encoder) if encoder.space.frequency.known else None
    return Classifier(encoder, names, scorer, terms, tuned, spans, counts, [made]), report


def _stratify(features: Features, labels: Ints, rows: Ints, seed: int) -> Ints:
    """Each example's fold. Copies stay together, since they would flatter the accuracy."""
    dealt = np.zeros(labels.max(initial=0) + 1, np.intp)
    folds = np.empty(len(rows), np.intp)
    fold_of: dict[bytes, int] = {}
    for place in np.random.default_rng(seed).permutation(len(rows)).tolist():
        row = rows[place]
        words = np.sort(features.columns[features.starts[row] : features.starts[row + 1]]).tobytes()
        if words not in fold_of:
            fold_of[words] = dealt[labels[row]] % FOLDS
            dealt[labels[row]] += 1
        folds[place] = fold_of[words]
    return folds


def _scorer(learner: Learner, labels: Ints, rows: Ints, size: int) -> Scorer:
    """It keeps the examples at `rows`. If those are too many, the commonest labels keep a sample."""
    rows = np.random.default_rng(0).permutation(rows)
    rows = rows[np.argsort(labels[rows], kind="stable")]
    places = np.arange(len(rows)) - labels[rows].searchsorted(labels[rows])
    rows = rows[np.sort(np.argsort(places, kind="stable")[:MOST_KEPT])]
    starts = labels[rows].searchsorted(np.arange(size + 1))
    return Scorer(learner.network, unit(learner.means(rows)[1]), starts)


def _report(names: list[str], labels: Ints, truth: Ints, guesses: Ints) -> Report:
    total, due, given, right = (
        np.bincount(these, minlength=len(names)).tolist()
        for these in (labels, truth, guesses, truth[truth == guesses])
    )
    scores = [
        LabelScore(
            name, total[n], right[n] / given[n] if given[n] else None, right[n] / due[n] if due[n] else None
        )
        for n, name in enumerate(names)
    ]
    return Report(len(labels), len(truth), sum(right) / len(truth), max(due) / len(truth), scores)
