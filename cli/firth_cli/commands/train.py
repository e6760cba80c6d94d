from pathlib import Path
from typing import Annotated

from pydantic import Field

import firth_trainer
from firth.build.writing import WriteSettings
from firth_cli.arguments import Json, Output
from firth_cli.output import show
from firth_trainer.corpus.inputs import Paths
from firth_trainer.settings import TrainSettings
from firth_trainer.training import train_to_file

Corpus = Annotated[
    list[str],
    Field(description="Files or folders of text, JSON Lines or CSV, compressed or not. - is standard input."),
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
