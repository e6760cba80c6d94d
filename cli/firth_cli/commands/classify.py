import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from pydantic import Field

import firth
from firth.build.contents import history
from firth.errors import InputError, option, quoted
from firth.io.atomic import MODEL, OutputKind, check_output
from firth.io.reports import report_kind, write_csv
from firth.labels.classifier import CLASSIFIER, Classifier, Labelled, classifier_of
from firth.labels.examples import read_examples
from firth.labels.released import NPZ, read_npz
from firth.queries.catalog import QUERIES
from firth.space import BUILTIN
from firth_cli.arguments import Json
from firth_cli.commands import query
from firth_cli.output import show, show_inputs
from firth_trainer.classifier.settings import ClassifySettings
from firth_trainer.corpus.sources import read_documents

SAVED = OutputKind("a classifier", lambda path: MODEL.recognises(path) or NPZ.recognises(path))
COLUMNS = ("id", "label", "probability")
FILE_NAME = re.compile(r"-|\S+\.(txt|csv|tsv|jsonl?|gz|bz2|xz|zst)", re.IGNORECASE)
ABSTAINS = "(abstains)"
SHOWN = 5  # The shell shows so many of one text's probabilities; JSON has them all.


def classify(
    source: Annotated[
        str,
        Field(description="Examples, as CSV or JSON Lines with text and label; or what is to be labelled."),
    ],
    *,
    output: Annotated[
        Path | None, Field(description="Where to save the classifier; or, when labelling, the labels as CSV.")
    ] = None,
    using: Annotated[Path | None, Field(description="Label a file's texts with this classifier.")] = None,
    model: Annotated[
        Path | None,
        Field(description="A classifier to label with, or the word model to train on. Default: built in."),
    ] = None,
    settings: ClassifySettings,
    as_json: Json = False,
) -> None:
    """Learn labels from examples, or put them on new texts.

    firth classify examples.csv -o topics.firth      trains, and reports held-out accuracy
    firth classify "my card is late" -m topics.firth labels one text
    firth classify new.txt --using topics.firth      labels a file of texts
    """
    file = Path(source)
    if using is None and model and CLASSIFIER in firth.open(model).space.file:
        named = FILE_NAME.fullmatch(source)  # A mistyped name must not be labelled as if it were a text.
        if not (named or os.path.isfile(source)):  # noqa: PTH113 (a text may be too long for a Path)
            _label_text(source, model, output, settings, as_json)
            return
        using, model = model, None
    settings.check(labelling=using is not None)
    if using is None:
        _train(file, model, output, settings, as_json)
        return
    if output and output.suffix == ".firth":
        raise InputError(f"{using} is a classifier, so {option('output')} gets labels, as CSV. Name a .csv.")
    check_output(output, report_kind(*COLUMNS), file, using, model or BUILTIN)
    classifier = _saved(using, model)
    labelled = classifier.label(read_documents([file], settings), settings.min_probability or 0, settings.k)
    if output:
        tally: Counter[str | None] = Counter()
        write_csv(output, _rows(classifier.labels, labelled, tally))
        show({"texts": tally.total(), "abstained": tally.pop(None, 0), "labels": dict(tally)}, as_json)
    elif as_json:
        show({"results": list(labelled)}, as_json)
    else:
        brief = (vars(one) | {"label": one.label or ABSTAINS} for one in labelled)
        show({"results": [{key: row[key] for key in (*COLUMNS, "text")} for row in brief]})


def _train(
    file: Path, model: Path | None, output: Path | None, settings: ClassifySettings, as_json: bool
) -> None:
    check_output(output, SAVED, file, model or BUILTIN)
    if not (str(file) == "-" or os.path.exists(file)):  # noqa: PTH110
        raise InputError(
            f"There is no file {quoted(str(file))} to learn from. "
            f"To label a text, name a classifier with {option('model')}."
        )
    from firth_trainer.classifier.training import train_classifier  # Only this needs the train extra.

    examples = read_examples(file, settings.fields, settings.label_field)
    classifier, report = train_classifier(examples, firth.open(model), settings.frozen, settings.seed or 0)
    if output:
        classifier.save(output)
    show(report, as_json)


def _label_text(
    text: str, model: Path, output: Path | None, settings: ClassifySettings, as_json: bool
) -> None:
    if output:
        raise InputError(
            f"There is no file {quoted(text)}. To label that text, leave out {option('output')}."
        )
    settings.refuse(ClassifySettings.model_fields.keys() - {"min_probability", "k"}, "on one text")
    least = settings.min_probability or 0
    if as_json:
        valid = QUERIES["classify"].validate({"text": text, "min_probability": least, "k": settings.k})
        query.command("classify").function(model=model, as_json=True, **valid)
        return
    found = firth.open(model).classify(text, settings.k or SHOWN, min_probability=least)
    show_inputs(found.inputs)
    likeliest = [{"label": k, "probability": p} for k, p in found.probabilities.items()]
    show({"label": found.label or ABSTAINS, "probabilities": likeliest})


def _saved(path: Path, model: Path | None) -> Classifier:
    """Its kind is told by its content, since a classifier may have any name."""
    if not MODEL.recognises(path):
        return read_npz(path, firth.open(model).space)
    classifier = (space := firth.open(path).space).part(classifier_of)
    if model and firth.open(model).version != history(space)[0].get("model_version"):
        raise InputError(
            f"{path} holds its own word model, which is not {model}. Leave out {option('model')}."
        )
    return classifier


def _rows(
    labels: list[str], labelled: Iterable[Labelled], tally: Counter[str | None]
) -> Iterator[list[str | float | None]]:
    yield [*COLUMNS, *(f"p({label})" for label in labels), "text"]
    for one in labelled:
        tally[one.label] += 1
        yield [one.id, one.label, one.probability, *map(one.probabilities.get, labels), one.text]
