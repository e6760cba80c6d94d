"""Trains a classifier, and measures it on examples that had no part in any choice."""

import copy
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from firth.errors import InputError, LimitError, option
from firth.labels.classifier import Classifier, word_encoder
from firth.labels.features import Features
from firth.labels.scoring import Scorer
from firth.labels.spans import SpanFinder
from firth.model import Model
from firth.numerics.arrays import Floats, Ints, unit
from firth.runtime.progress import Progress
from firth.space import Space
from firth.storage.words import Words, pack_words
from firth.text.bags import Bags
from firth.text.encoder import TextEncoder
from firth_trainer.classifier.boilerplate import without_boilerplate
from firth_trainer.classifier.calibration import best_temperature, least_confidence
from firth_trainer.classifier.learning import BATCH, Learner

log = logging.getLogger(__name__)
MOST_LABELS = 2000
TRAIN, VALIDATION, TEST = range(3)
# Each label's examples are dealt out in this order: 70% to learn from, 10% to choose by, 20% to measure on.
SPLIT = (TRAIN, TEST, TRAIN, VALIDATION, TRAIN, TRAIN, TEST, TRAIN, TRAIN, TRAIN)
# While the right answers are too few to set the threshold by, these turns of the split are held out too.
FOLDS, ENOUGH_RIGHT = ((0, 5, 7, 9), (2, 4, 8)), 500
# Training may always take LEAST_EPOCHS. A small set may take up to MOST_EPOCHS, within MOST_STEPS.
LEAST_STEPS, MOST_STEPS, LEAST_EPOCHS, MOST_EPOCHS = 100, 2000, 30, 150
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
    texts = without_boilerplate([text for text, _ in examples], labels)
    features = Features.of(_read(texts, encoder), encoder)
    usable = np.flatnonzero(np.diff(features.starts))
    if len(usable) < len(examples):
        log.warning("Examples with no words, left out: %d.", len(examples) - len(usable))
    turns = _stratify(features, labels, usable, seed)
    train, validation, test = (usable[np.take(SPLIT, turns) == part] for part in (TRAIN, VALIDATION, TEST))
    if len(np.unique(labels[validation])) < 2:
        raise InputError(
            f"There are {len(usable):,} examples of {len(names):,} labels, too few to learn from and "
            f"test on. Give at least two labels {SPLIT.index(VALIDATION) + 1} different texts each."
        )
    if not features.plausibility.any():
        raise InputError(
            f"The model has no word of these examples. Give {option('model')} a model in their language."
        )

    def retrained(rows: Ints, title: str) -> Learner:
        """Trained afresh on these examples, for as many epochs as were best."""
        learner, due = Learner(features, labels, rows, frozen, seed), steps * len(rows) // len(train)
        with Progress(title, due) as progress:
            for _ in range(due):
                learner.step()
                progress.advance()
        return learner

    def evaluate(learner: Learner, training: Ints, rows: Ints) -> tuple[Ints, Floats]:
        """The likeliest labels of the examples at `rows`, and the confidences of those that are right."""
        trial = replace(_scorer(learner, labels, training, len(names)), temperature=temperature)
        probabilities, confidences = trial.scores(learner.means(rows))
        guesses = probabilities.argmax(axis=1)
        return guesses, confidences[guesses == labels[rows]]

    with threadpool_limits(1):  # The matrices are too small to share out.
        steps, best = _stop_early(
            Learner(features, labels, train, frozen, seed), labels, validation, len(train)
        )
        logits, _ = _scorer(best, labels, train, len(names)).logits(best.means(validation))
        _, temperature = best_temperature(logits, labels[validation])
        guesses, right = evaluate(best, train, np.append(test, validation))
        for fold in (np.isin(turns, held_out) for held_out in FOLDS):
            training = usable[~fold]
            if len(right) < ENOUGH_RIGHT and fold.any():
                _, more = evaluate(retrained(training, "Cross-validating"), training, usable[fold])
                right = np.append(right, more)
        learner = retrained(usable, "Training on all examples")
    scorer = _scorer(learner, labels, usable, len(names))
    scorer.temperature, scorer.least_confidence = temperature, least_confidence(right, len(features.terms))
    report = _report(names, labels[usable], labels[test], guesses[: len(test)])
    file = encoder.space.file
    made: dict[str, object] = {"method": "classify", "model": file.path.name, "model_version": file.version}
    made |= {"examples": report.examples, "held_out_accuracy": report.accuracy}
    terms, tuned = Words(pack_words(features.terms)), learner.vectors[: 0 if frozen else None]
    counts = np.array([score.examples for score in report.labels])
    # Spans are told by comparing the examples' frequencies with the word model's.
    spans = SpanFinder.fit(texts, encoder) if encoder.space.frequency.known else None
    return Classifier(encoder, names, scorer, terms, tuned, spans, counts, [made]), report


def _read(texts: list[str], encoder: TextEncoder) -> Iterator[Bags]:
    with Progress("Reading examples", len(texts)) as progress:
        for bags in encoder.read_all(texts, "estimate"):
            yield bags
            progress.advance(len(bags.texts))


def _stratify(features: Features, labels: Ints, rows: Ints, seed: int) -> Ints:
    """Each example's turn in `SPLIT`. Copies stay together, since they would flatter the accuracy."""
    dealt = np.zeros(labels.max(initial=0) + 1, np.intp)
    turns = np.empty(len(rows), np.intp)
    turn_of: dict[bytes, int] = {}
    for place in np.random.default_rng(seed).permutation(len(rows)).tolist():
        row = rows[place]
        words = np.sort(features.columns[features.starts[row] : features.starts[row + 1]]).tobytes()
        if words not in turn_of:
            turn_of[words] = dealt[labels[row]] % len(SPLIT)
            dealt[labels[row]] += 1
        turns[place] = turn_of[words]
    return turns


def _stop_early(learner: Learner, labels: Ints, validation: Ints, size: int) -> tuple[int, Learner]:
    """Train until `validation` stops gaining. Gives its best step, and the learner as it was then."""
    epoch = size // BATCH + 1
    limit = max(LEAST_EPOCHS * epoch, min(MOST_STEPS, MOST_EPOCHS * epoch))
    steps, best, least_loss, goal = 0, learner, np.inf, LEAST_STEPS
    with Progress("Training", unit="steps") as progress:
        while goal <= min(limit, 1.5 * steps + max(300, epoch)):
            while learner.steps < goal:
                learner.step()
                progress.advance()
            loss, _ = best_temperature(learner.network.logits(learner.means(validation)), labels[validation])
            if loss < least_loss:
                steps, best, least_loss = goal, copy.copy(learner), loss
                best.network, best.vectors = copy.deepcopy(learner.network), learner.vectors.copy()
            goal += max(50, goal // 6)
    return steps, best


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
