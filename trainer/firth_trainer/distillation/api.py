"""`firth_trainer.distill`."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, cast

import firth
from firth.build.writing import WriteSettings
from firth.runtime.settings import keywords_of
from firth_trainer.corpus.inputs import Source
from firth_trainer.distillation.settings import DistillSettings
from firth_trainer.distillation.teacher import Teacher

P = ParamSpec("P")
FilePath = str | os.PathLike[str]


class DistillOptions(WriteSettings, DistillSettings):
    """All the options of `firth distill`."""


def _keywords_of(
    kind: Callable[P, DistillOptions],
) -> Callable[[Any], Callable[Concatenate[FilePath | Teacher, Source | None, FilePath, P], firth.Model]]:
    """`keywords_of` is typed for two leading parameters, and `distill` has three."""
    return cast(Any, keywords_of(kind))  # type: ignore[no-any-return]


@_keywords_of(DistillOptions)
def distill(
    teacher: FilePath | Teacher,
    corpus: Source | None,
    output: FilePath,
    settings: DistillOptions,
) -> firth.Model:
    """Distil a transformer into word vectors, write the model to `output`, and open it.

    `teacher` is a name on the Hugging Face Hub, or a folder. `corpus` is a path or paths, or any iterable of
    texts; it is read once. With None, the words are those of `words`, or else the teacher's own.
    """
    from firth_trainer.distillation.pipeline import distill_to_file  # scipy and numba are slow to import

    distill_to_file(teacher, corpus, Path(output), settings, settings)
    return firth.open(output)
