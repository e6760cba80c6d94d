from typing import Annotated

from pydantic import Field

from firth.build.writing import WriteSettings
from firth_cli.arguments import Json, Output
from firth_cli.output import show
from firth_trainer.corpus.inputs import Paths
from firth_trainer.distillation.settings import DistillSettings

Teacher = Annotated[
    str, Field(description="A transformer: its name on the Hugging Face Hub, or a folder that holds it.")
]
Corpus = Annotated[
    list[str],
    Field(
        description="Files or folders of text, JSON Lines or CSV, which give the words and the sentences "
        "to fit. Without any, the words are those of --words, or else the teacher's own."
    ),
]


def distill(
    teacher: Teacher,
    corpus: Corpus = [],  # noqa: B006
    *,
    output: Output,
    settings: DistillSettings,
    writing: WriteSettings,
    as_json: Json = False,
) -> None:
    """Distil a transformer into word vectors. If it is interrupted, the same command resumes it."""
    from firth_trainer.distillation.pipeline import distill_to_file

    show(distill_to_file(teacher, Paths(corpus) if corpus else None, output, settings, writing), as_json)
