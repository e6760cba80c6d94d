from pathlib import Path
from typing import Annotated

from pydantic import Field

import firth_trainer
from firth.build.writing import WriteSettings
from firth_cli.arguments import Json, Output
from firth_cli.output import show
from firth_trainer.corpus.inputs import Paths
from firth_trainer.distillation.settings import DistillSettings
from firth_trainer.settings import ClusterSettings, TrainSettings
from firth_trainer.training import train_to_file

Corpus = Annotated[
    list[str],
    Field(description="Files or folders of text, JSON Lines or CSV, compressed or not. - is standard input."),
]
Teacher = Annotated[
    str, Field(description="A transformer: its name on the Hugging Face Hub, or a folder that holds it.")
]
DistillCorpus = Annotated[
    list[str],
    Field(
        description="Files or folders of text, JSON Lines or CSV, which give the words and the sentences "
        "to fit. Without any, the words are those of --words, or else the teacher's own."
    ),
]


def train(
    corpus: Corpus, *, output: Output, settings: TrainSettings, writing: WriteSettings, as_json: Json = False
) -> None:
    """Learn vectors from text, and write them as a model. No option is needed but -o."""
    show(train_to_file(Paths(corpus), output, settings, writing), as_json)


def infer(
    model: Annotated[Path, Field(description="A .firth file that --method doc2vec made.")],
    texts: Annotated[list[str], Field(description="The new texts.")],
    *,
    as_json: Json = False,
) -> None:
    """Learn a vector for each new text, in the space of a doc2vec model's documents."""
    show({"vectors": firth_trainer.infer(model, texts)}, as_json)


def distill(
    teacher: Teacher,
    corpus: DistillCorpus = [],  # noqa: B006
    *,
    output: Output,
    settings: DistillSettings,
    writing: WriteSettings,
    as_json: Json = False,
) -> None:
    """Distil a transformer into word vectors. If it is interrupted, the same command resumes it."""
    from firth_trainer.distillation.pipeline import distill_to_file

    show(distill_to_file(teacher, Paths(corpus) if corpus else None, output, settings, writing), as_json)


def cluster(corpus: Corpus, *, output: Output, settings: ClusterSettings, as_json: Json = False) -> None:
    """Group words by what comes before and after them (Brown clusters).

    The output is the usual paths file: a line for each word, with its bit string and its count.
    """
    from firth_trainer.brown.paths import cluster

    show(cluster(Paths(corpus), output, **settings.model_dump(exclude_unset=True)), as_json)
