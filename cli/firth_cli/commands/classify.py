import os
import re
from collections import Counter
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from pydantic import Field

import firth
from firth.build.contents import history
from firth.documents.collection import excerpt
from firth.errors import InputError, option, quoted
from firth.io.atomic import MODEL, OutputKind, check_output
from firth.labels.classifier import BATCH_TEXTS, CLASSIFIER, Classifier, classifier_of
from firth.labels.examples import read_examples
from firth.labels.released import NPZ, read_npz
from firth.queries.catalog import QUERIES
from firth.space import BUILTIN
from firth_cli import bulk
from firth_cli.answer_files import Batch, is_nested
from firth_cli.arguments import Json
from firth_cli.commands import query
from firth_cli.output import show, show_inputs
from firth_trainer.classifier.settings import ClassifySettings
from firth_trainer.corpus.sources import read_documents

SAVED = OutputKind("a classifier", lambda path: MODEL.recognises(path) or NPZ.recognises(path))
BRIEF = ("id", "label", "probability", "text")
FILE_NAME = re.compile(r"-|\S+\.(txt|csv|tsv|jsonl?|parquet|gz|bz2|xz|zst)", re.IGNORECASE)
ABSTAINS = "(abstains)"
SHOWN = 5  # The shell shows so many of one text's probabilities; JSON has them all.


def classify(
    source: Annotated[
        str | None, Field(description="Examples, as a table with text and label; or what is to be labelled.")
    ] = None,
    *,
    input: bulk.InputFile = None,
    output: Annotated[
        Path | None,
        Field(description="Where to save the classifier; or the labels, as .csv, .jsonl or .parquet."),
    ] = None,
    using: Annotated[Path | None, Field(description="Label the file SOURCE with this classifier.")] = None,
    model: Annotated[
        Path | None,
        Field(description="A classifier to label with, or the word model to train on. Default: built in."),
    ] = None,
    settings: ClassifySettings,
    as_json: Json = False,
) -> None:
    """Learn labels from examples, or put them on new texts.

    firth classify examples.csv -o topics.firth                   trains, and reports held-out accuracy
    firth classify "my card is late" -m topics.firth              labels one text
    firth classify --input new.csv -m topics.firth -o labels.csv  labels a file of texts
    """
    if (source is None) == (input is None):
        raise InputError(
            "Give examples to learn from, a text to label, or --input FILE to label, and only one."
        )
    file = input or Path(source or "")
    if using is None and (input or (model and CLASSIFIER in firth.open(model).space.file)):
        # A mistyped name must not be labelled as if it were a text.
        if source is not None and not (FILE_NAME.fullmatch(source) or os.path.isfile(source)):  # noqa: PTH113
            _label_text(source, model, output, settings, as_json)
            return
        using, model = model or BUILTIN, None
    settings.check(labelling=using is not None)
    if using is None:
        _train(file, model, output, settings, as_json)
    else:
        _label_file(file, using, model, output, settings, as_json)


def _label_file(
    file: Path,
    using: Path,
    model: Path | None,
    output: Path | None,
    settings: ClassifySettings,
    as_json: bool,
) -> None:
    classifier, tally = _saved(using, model), Counter[str | None]()
    nested = is_nested(output)
    details: dict[str, type] = {"probabilities": object, "span": str}
    details = details if nested else {f"p({label})": float for label in classifier.labels}
    schema = {"label": str, "probability": float, **details, "text": str}

    def answer(texts: list[str]) -> Batch:
        found = classifier.predict(texts, settings.min_probability or 0, settings.k)
        tally.update(one.label for one in found)
        batch = {name: [vars(one)[name] for one in found] for name in vars(found[0]) if name in schema}
        for label in () if nested else classifier.labels:
            batch[f"p({label})"] = [one.probabilities.get(label) for one in found]
        return batch | {"text": list(map(excerpt, texts))}

    job = bulk.Job(schema, answer, BATCH_TEXTS)
    with (
        nullcontext(bulk.Source({"id": str}, read_documents([file], settings)))
        if settings.document or file.is_dir()
        else bulk.rows_of(file, settings.fields, settings.id_field, output)
    ) as rows:
        if output:
            bulk.run(job, rows, output, file, using, model)
            show({"texts": tally.total(), "abstained": tally.pop(None, 0), "labels": dict(tally)}, as_json)
            return
        batches = bulk.answered(job, bulk.Source({"id": str}, ((str(key), text) for key, text in rows.rows)))
        results = [dict(zip(b, row, strict=True)) for b in batches for row in zip(*b.values(), strict=True)]
    if not as_json:
        results = [{key: row[key] for key in BRIEF} | {"label": row["label"] or ABSTAINS} for row in results]
    show({"results": results}, as_json)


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
    text: str, model: Path | None, output: Path | None, settings: ClassifySettings, as_json: bool
) -> None:
    if output:
        raise InputError(
            f"There is no file {quoted(text)}. To label that text, leave out {option('output')}."
        )
    settings.refuse(ClassifySettings.model_fields.keys() - {"min_probability", "k"}, "on one text")
    least = settings.min_probability or 0
    if as_json:
        valid = QUERIES["classify"].validate({"text": text, "min_probability": least, "k": settings.k})
        query.show_answer(firth.open(model), model, QUERIES["classify"], valid, as_json)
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
