"""How often a classifier gives a held-out text its label, and abstains where it has none to give."""

import logging
from collections.abc import Sequence
from pathlib import Path

from firth.errors import InputError, option, quoted
from firth.evaluation.scores import Comparison
from firth.io.streams import label_of
from firth.labels.classifier import classifier_of
from firth.labels.examples import label_key, labelled_rows
from firth.model import Model

log = logging.getLogger(__name__)
FIRTH, FORCED, COMMONEST = "firth", "firth, never abstaining", "commonest label"


def score_labels(
    model: Model, path: Path, fields: Sequence[str] = (), label_field: str | None = None
) -> Comparison:
    """A text with no label, or with one that the classifier lacks, is out of scope.

    `accuracy` is on the other texts, where abstaining is wrong. `rejected` is the share of those out of
    scope on which a method abstains.
    """
    classifier = model.space.part(classifier_of)
    own = {label_key(label): label for label in classifier.labels}
    rows = list(labelled_rows(path, fields, label_field))
    due = [own.get(label_key(label)) for _, _, label in rows]
    if not (outside := due.count(None)) < len(due):
        raise InputError(
            f"No text in {label_of(path)} has one of the classifier's labels, such as "
            f"{quoted(classifier.labels[0])}. Name the column that holds them with {option('label_field')}."
        )
    if others := [label for _, _, label in rows if label and label_key(label) not in own]:
        log.warning(
            "Texts whose label the classifier lacks, scored as out of scope: %d, the first labelled %s.",
            len(others),
            quoted(others[0]),
        )
    given: dict[str, list[str | None]] = {FIRTH: [], FORCED: []}
    for found in classifier.label(("", text) for _, text, _ in rows):
        given[FIRTH].append(found.label)
        given[FORCED].append(next(iter(found.probabilities), classifier.labels[0]))
    given[COMMONEST] = [model.space.words[int(model.space.frequency.most_frequent(1)[0])]] * len(rows)
    scores = {}
    for method, labels in given.items():
        right = [truth for truth, label in zip(due, labels, strict=True) if truth == label]
        scores[method] = {"accuracy": (len(right) - right.count(None)) / (len(due) - outside)}
        if outside:
            scores[method]["rejected"] = right.count(None) / outside
    return Comparison(path.name, "labels", len(rows), len(rows) - given[FIRTH].count(None), scores)
