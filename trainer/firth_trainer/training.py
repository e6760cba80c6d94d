"""From a corpus to a model's file, by any method."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.errors import InputError
from firth.io.atomic import check_model_output
from firth.numerics.arrays import Floats
from firth.runtime.settings import keywords_of
from firth.runtime.threads import usable_cores
from firth_trainer.corpus.inputs import Source
from firth_trainer.counting.settings import PRESETS, recipe_of
from firth_trainer.predictive.checkpoint import checkpoint_path
from firth_trainer.settings import TrainSettings


class TrainOptions(WriteSettings, TrainSettings):
    """All the options of `firth train`."""


@keywords_of(TrainOptions)
def train(corpus: Source, output: str | os.PathLike[str], settings: TrainOptions) -> firth.Model:
    """Learn from `corpus`, write the model to `output`, and open it.

    `corpus` is a path or paths, or any iterable of texts or of lists of tokens; it is read once. For doc2vec
    it may be a mapping from key to text. The summary of the run is `model.info().made[-1]`.
    """
    train_to_file(corpus, Path(output), settings, settings)
    return firth.open(output)


def infer(model: firth.Model | str | os.PathLike[str], texts: Iterable[str | Sequence[str]]) -> Floats:
    """A row for each new text, or list of tokens, in the space of a doc2vec model."""
    from firth_trainer.predictive.documents import infer_vectors

    if isinstance(texts, str):
        raise InputError("texts is one string. Pass a list of texts.")
    return infer_vectors((model if isinstance(model, firth.Model) else firth.open(model)).space, texts)


def train_to_file(
    corpus: Source, output: Path, settings: TrainSettings, writing: WriteSettings
) -> dict[str, Any]:
    """Returns the summary of the run."""
    check_model_output(output)
    contents = _on_spark(corpus, settings) if settings.spark else _on_this_machine(corpus, output, settings)
    if settings.init:
        writing = writing.like(firth.open(settings.init).space)
    save(output, contents, writing.model_copy(update={"threads": settings.threads}))
    if not settings.spark and settings.method not in PRESETS:
        checkpoint_path(output).unlink(missing_ok=True)
    return contents.made[-1]


# numba, scipy and pyspark are slow to import, so each way to train imports its own.


def _on_this_machine(corpus: Source, output: Path, settings: TrainSettings) -> Contents:
    threads = settings.threads or usable_cores()
    if settings.method not in PRESETS:
        from firth_trainer.predictive.train import train_predictive

        return train_predictive(corpus, output, settings, threads)

    from firth_trainer.corpus.loading import read_corpus
    from firth_trainer.counting.train import needs_of, train_counting
    from firth_trainer.items.model import with_companions

    recipe = recipe_of(settings)
    needs = replace(needs_of(settings, recipe), folder=output.parent, threads=threads)
    read = read_corpus(corpus, settings, needs)
    contents = train_counting(read, recipe)
    return with_companions(contents, read, settings, threads) if read.items else contents


def _on_spark(corpus: Source, settings: TrainSettings) -> Contents:
    from firth_trainer.spark.train import train_on_spark

    paths = [corpus] if isinstance(corpus, str | os.PathLike) else list(corpus)
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError("Spark reads files. Write the texts to a file, and pass its path.")
    return train_on_spark([os.fspath(path) for path in paths], settings)
