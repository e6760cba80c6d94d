"""Trains a classifier, and measures it on examples that had no part in any choice."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from firth.errors import InputError, LimitError, option
from firth.numerics.arrays import Floats, Ints
from firth.runtime.progress import Progress
from firth.space import Space
from firth.text.encoder import TextEncoder
from firth_trainer.classifier.bags import Bags
from firth_trainer.classifier.classifier import Classifier
from firth_trainer.classifier.learning import BATCH, Learner
from firth_trainer.classifier.network import softmax

log = logging.getLogger(__name__)
MOST_LABELS = 2000
TRAIN, CHECK, TEST = range(3)
# Each label's examples are dealt out in this order: 70% to learn from, 10% to choose by, 20% to measure on.
DEAL = (TRAIN, TEST, TRAIN, CHECK, TRAIN, TRAIN, TEST, TRAIN, TRAIN, TRAIN)
LEAST_STEPS, MOST_STEPS, MOST_EPOCHS = 100, 2000, 30  # the higher of the two limits holds
TEMPERATURES = np.geomspace(0.4, 4, 21).tolist()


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
    accuracy: float
    commonest_label_accuracy: float  # of always giving that one
    labels: list[LabelScore]


def train_classifier(
    examples: Sequence[tuple[str, str]], model: Space, frozen: bool = False, seed: int = 0
) -> tuple[Classifier, Report]:
    """From (text, label) pairs. After it is measured, the network is trained afresh on them all."""
    names = sorted({label for _, label in examples})
    if len(names) > MOST_LABELS:
        raise LimitError(
            f"There are {len(names):,} labels, and the limit is {MOST_LABELS:,}. Is that the right column?"
        )
    bags = Bags.of((text for text, _ in examples), model.part(TextEncoder))
    numbers = {name: number for number, name in enumerate(names)}
    labels = np.array([numbers[label] for _, label in examples], np.intp)
    worded = np.flatnonzero(np.diff(bags.counts.indptr))
    if len(worded) < len(examples):
        log.warning("Examples with no words, left out: %d.", len(examples) - len(worded))
    parts = _deal(bags, labels, worded, seed)
    train, check, test = (worded[parts == part] for part in (TRAIN, CHECK, TEST))
    if len(np.unique(labels[check])) < 2:
        raise InputError(
            f"There are {len(worded):,} examples of {len(names):,} labels, too few to learn from and "
            f"test on. Give at least two labels {DEAL.index(CHECK) + 1} different texts each."
        )
    if not bags.credit.any():
        raise InputError(
            f"The model has no word of these examples. Give {option('model')} a model in their language."
        )
    with threadpool_limits(1):  # the matrices are too small to share out
        learner = Learner(bags, labels, train, frozen, seed)
        steps, temperature, guesses = _search(learner, labels[check], check, test, len(train))
        learner, steps = Learner(bags, labels, worded, frozen, seed), steps * len(worded) // len(train)
        with Progress("Training on all examples", steps) as progress:
            for _ in range(steps):
                learner.step()
                progress.advance()
    tuned = learner.vectors[: 0 if frozen else None]
    classifier = Classifier(model, names, learner.network, temperature, bags.terms, tuned)
    return classifier, _report(names, labels[worded], labels[test], guesses)


def _deal(bags: Bags, labels: Ints, rows: Ints, seed: int) -> Ints:
    """Texts with the same words stay together: a copy of a training text would flatter the accuracy."""
    counts, dealt = bags.counts, np.zeros(labels.max(initial=0) + 1, np.intp)
    parts = np.empty(len(rows), np.intp)
    part_of: dict[bytes, int] = {}
    for place in np.random.default_rng(seed).permutation(len(rows)).tolist():
        row = rows[place]
        words = np.sort(counts.indices[counts.indptr[row] : counts.indptr[row + 1]]).tobytes()
        if words not in part_of:
            part_of[words] = DEAL[dealt[labels[row]] % len(DEAL)]
            dealt[labels[row]] += 1
        parts[place] = part_of[words]
    return parts


def _search(learner: Learner, truth: Ints, check: Ints, test: Ints, size: int) -> tuple[int, float, Ints]:
    """Train until `check` stops gaining. Gives its best step, with the temperature and `test`'s labels."""
    epoch = size // BATCH + 1
    best, least_loss, goal = (0, 1.0, test), np.inf, LEAST_STEPS
    with Progress("Training", unit="steps") as progress:
        while goal <= min(max(MOST_STEPS, MOST_EPOCHS * epoch), 1.5 * best[0] + max(300, epoch)):
            while learner.steps < goal:
                learner.step()
                progress.advance()
            logits = learner.logits(check)
            loss, temperature = min((_loss(logits / t, truth), t) for t in TEMPERATURES)
            if loss < least_loss:
                best, least_loss = (goal, temperature, learner.logits(test).argmax(axis=1)), loss
            goal += max(50, goal // 6)
    return best


def _loss(logits: Floats, truth: Ints) -> float:
    """Cross-entropy against Platt's softened labels, so that a few right answers do not buy certainty."""
    surprises, doubt = -np.log(np.maximum(softmax(logits), 1e-30)), 1 / (len(truth) + 2)
    return float((1 - doubt) * surprises[np.arange(len(truth)), truth].mean() + doubt * surprises.mean())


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
