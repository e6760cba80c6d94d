"""`firth_trainer.distill`."""

import os
from pathlib import Path

import firth
from firth.build.writing import WriteSettings
from firth.runtime.settings import keywords_of
from firth_trainer.corpus.inputs import Source
from firth_trainer.distillation.settings import DistillSettings
from firth_trainer.distillation.teacher import Teacher


class DistillOptions(WriteSettings, DistillSettings):
    """All the options of `firth distill`."""


@keywords_of(DistillOptions)
def distill(
    teacher: str | os.PathLike[str] | Teacher,
    corpus: Source | None,
    output: str | os.PathLike[str],
    settings: DistillOptions,
) -> firth.Model:
    """Distil a transformer into word vectors, write the model to `output`, and open it.

    `teacher` is a name on the Hugging Face Hub, or a folder. `corpus` is a path or paths, or any iterable of
    texts; it is read once. With None, the words are those of `words`, or else the teacher's own.
    """
    from firth_trainer.distillation.pipeline import distill_to_file  # scipy and numba are slow to import

    distill_to_file(teacher, corpus, Path(output), settings, settings)
    return firth.open(output)
