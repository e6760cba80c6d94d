from pathlib import Path
from typing import Annotated

from pydantic import Field

from firth import editing
from firth.build.writing import WriteSettings
from firth.editing.alignment import AlignSettings
from firth.editing.comparison import DiffSettings
from firth.editing.joining import ConcatSettings
from firth.io.word_lists import read_words
from firth_cli.arguments import Json, Output
from firth_cli.output import show

File = Annotated[Path, Field(description="A .firth file, or builtin.")]


def add(
    model: File,
    vectors: Annotated[
        Path | None, Field(description="New vectors, in any format that convert reads.")
    ] = None,
    *,
    output: Output,
    remove: Annotated[list[str] | None, Field(description="Words to remove.")] = None,
    remove_list: Annotated[Path | None, Field(description="A file of words to remove, one a line.")] = None,
    settings: WriteSettings,
    as_json: Json = False,
) -> None:
    """Write a model with words added, replaced or removed. A word that the model has is replaced."""
    unwanted = (remove or []) + (read_words(remove_list) if remove_list else [])
    show(editing.add(model, output, vectors, remove=unwanted, **settings.model_dump()), as_json)


def concat(
    models: Annotated[list[Path], Field(description="Two .firth files or more.")],
    *,
    output: Output,
    settings: ConcatSettings,
    as_json: Json = False,
) -> None:
    """Join models side by side. A cosine in the result is the mean of the models' own."""
    show(editing.concat(models, output, **settings.model_dump()), as_json)


def align(model: File, *, output: Output, settings: AlignSettings, as_json: Json = False) -> None:
    """Rotate a model onto another, so that vectors from the two can be compared."""
    show(editing.align(model, output, **settings.model_dump()), as_json)


def diff(old: File, new: File, *, settings: DiffSettings, as_json: Json = False) -> int:
    """Show the words gained and lost, how far neighbours agree, and the words that moved most.

    The exit code is 1 if a threshold is missed.
    """
    difference = editing.diff(old, new, **settings.model_dump())
    show(difference, as_json)
    return 1 if difference.failures else 0
