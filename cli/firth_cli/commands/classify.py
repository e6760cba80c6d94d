from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from pydantic import Field

import firth
from firth.io.atomic import check_outputs
from firth.io.tables import write_csv
from firth.model import BUILTIN
from firth_cli.arguments import Json, ModelPath
from firth_cli.output import show
from firth_trainer.classifier.settings import ClassifySettings
from firth_trainer.corpus.sources import read_documents

if TYPE_CHECKING:
    from firth_trainer.classifier.classifier import Labelled


def classify(
    file: Annotated[
        Path, Field(description="Examples, as CSV or JSON Lines with text and label; or texts, with --using.")
    ],
    *,
    output: Annotated[
        Path | None, Field(description="Where to save the classifier; or, with --using, the labels as CSV.")
    ] = None,
    using: Annotated[Path | None, Field(description="Label the texts with this saved classifier.")] = None,
    model: ModelPath = None,
    settings: ClassifySettings,
    as_json: Json = False,
) -> None:
    """Learn labels from examples, or put them on new texts.

    firth classify examples.csv -o topics.npz      trains, and reports held-out accuracy
    firth classify new.txt --using topics.npz      labels, with probabilities
    """
    from firth_trainer.classifier.classifier import Classifier
    from firth_trainer.classifier.examples import read_examples
    from firth_trainer.classifier.training import train_classifier

    settings.check(labelling=using is not None)
    check_outputs([output], [file, using, model or BUILTIN])
    space = firth.open(model).space
    if using is None:
        examples = read_examples(file, settings.field or "text", settings.label_field or "label")
        classifier, report = train_classifier(examples, space, settings.frozen, settings.seed or 0)
        if output:
            classifier.save(output)
        show(report, as_json)
        return
    classifier = Classifier.load(using, space)
    labelled = classifier.label(read_documents([file], settings), settings.min_probability or 0)
    if output:
        tally: Counter[str | None] = Counter()
        write_csv(output, _rows(classifier.labels, labelled, tally))
        show({"texts": tally.total(), "abstained": tally.pop(None, 0), "labels": dict(tally)}, as_json)
    elif as_json:
        show({"results": list(labelled)}, as_json)
    else:
        brief = [vars(one) | {"label": one.label or "(abstains)"} for one in labelled]
        show(
            {"results": [{key: row[key] for key in ("id", "label", "probability", "text")} for row in brief]}
        )


def _rows(
    labels: list[str], labelled: Iterable["Labelled"], tally: Counter[str | None]
) -> Iterator[list[str | float | None]]:
    yield ["id", "label", "probability", *(f"p({label})" for label in labels), "text"]
    for one in labelled:
        tally[one.label] += 1
        yield [one.id, one.label, one.probability, *map(one.probabilities.get, labels), one.text]
