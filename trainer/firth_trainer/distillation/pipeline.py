"""From a teacher and some text to a model's file."""

import logging
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import firth
from firth.build.writing import WriteSettings, save
from firth.errors import InputError, option, quoted
from firth.io.atomic import check_model_output
from firth.numerics.arrays import Floats, unit
from firth.oov.pieces import PIECES
from firth.space import Space
from firth.text.fitting import POOLING
from firth.text.weighting import pooling_section
from firth.tokenization.tokenizer import IMPORTED, TOKENIZERS
from firth_trainer.corpus.inputs import Source
from firth_trainer.distillation.cache import cache_path, teacher_vectors
from firth_trainer.distillation.fitting import Lesson, bags_of, fit_rows, frequency_weights, typical_length
from firth_trainer.distillation.reduction import blend_of, centred, completed, reduced, text_projection
from firth_trainer.distillation.refining import refined
from firth_trainer.distillation.settings import DIM, DistillSettings
from firth_trainer.distillation.sources import Material, of_list, read_material
from firth_trainer.distillation.subwords import Subwords, whole_words
from firth_trainer.distillation.teacher import Teacher, Transformer
from firth_trainer.memory import require_memory

log = logging.getLogger(__name__)
FEW_SENTENCES = 50  # with so few, half of their mean is taken from the words


def distill_to_file(
    teacher: str | os.PathLike[str] | Teacher,
    corpus: Source | None,
    output: Path,
    settings: DistillSettings,
    writing: WriteSettings,
) -> dict[str, Any]:
    """Gives the summary of the run."""
    check_model_output(output, settings.blend, settings.words)
    other = firth.open(settings.blend).space if settings.blend else None
    teacher = teacher if isinstance(teacher, Teacher) else Transformer(teacher)
    material = read_material(corpus, settings, output.parent)
    if material is None:
        listed = dict.fromkeys(whole_words(teacher.tokenizer_json) if teacher.tokenizer_json else (), 0)
        material = of_list(listed, settings.tokenizer or IMPORTED, settings.max_words)
    words, fold = material.vocabulary.words, TOKENIZERS[material.tokenizer].fold
    subwords = Subwords(teacher.tokenizer_json, words, fold) if teacher.tokenizer_json else None
    pieces = subwords.texts if subwords else []
    blend = blend_of(other, words, len(words) + len(pieces)) if other else None
    dim = _checked_dim(teacher, settings.dim, len(words) + len(pieces), len(material.sentences), other)

    lesson = take_lesson(teacher, material, pieces, cache_path(output))
    full = fit_rows([lesson.alone, *([completed(blend, lesson.alone)] if blend else ())], lesson)
    rows, projection = fit_texts(reduced(unit(full), blend, dim), full, lesson)

    sections = {POOLING: pooling_section(projection)}
    if subwords:
        sections[PIECES] = subwords.section(rows[len(words) :], rows[: len(words)])
    made = {"command": "distill", "teacher": teacher.name, "dim": dim, "sentences": len(lesson.targets)}
    contents = material.contents(rows[: len(words)], made | {"blended": other is not None}, sections)
    save(output, contents, writing)
    cache_path(output).unlink()
    return contents.made[-1]


def take_lesson(teacher: Teacher, material: Material, pieces: list[str], cache: Path) -> Lesson:
    """The `pieces` follow the words through every step, as rare words that no sentence has."""
    words, counts = material.vocabulary.words, material.vocabulary.counts
    entries = [*map(spelled_out, words), *pieces]
    alone, targets = np.split(teacher_vectors(teacher, entries + material.sentences, cache), [len(entries)])
    _warn_of_unread(words, alone)
    mean = (targets.sum(axis=0) + FEW_SENTENCES * alone.mean(axis=0)) / (len(targets) + FEW_SENTENCES)
    bags = bags_of(material.sentences, words, len(entries), TOKENIZERS[material.tokenizer])
    useful = np.flatnonzero(np.diff(bags.indptr))
    weights = frequency_weights(np.pad(counts / counts.sum(), (0, len(pieces))))
    return Lesson(centred(alone), weights, bags[useful], unit(targets[useful] - mean))


def fit_texts(directions: Floats, full: Floats, lesson: Lesson) -> tuple[Floats, Floats]:
    """The model's rows, near these unit `directions`, and the projection that its texts get."""
    lengths = np.linalg.norm(full, axis=1, keepdims=True)
    projection = text_projection(directions * lengths, full, lesson.bags)
    rows = directions * (lengths / (np.linalg.norm(directions @ projection, axis=1, keepdims=True) + 1e-9))
    rows = refined(rows, projection, lesson.bags, lesson.targets)
    return rows / typical_length(rows @ projection), projection


def spelled_out(word: str) -> str:
    """What the teacher is asked. Most cannot read an emoji, but all can read its name."""
    if "\U0001f1e6" <= word[0] <= "\U0001f1ff":
        return "flag emoji " + "".join(unicodedata.name(letter, " ")[-1].lower() for letter in word)
    if unicodedata.category(word[0]) == "So":
        return f"{unicodedata.name(word[0], word).lower()} emoji"
    return word.replace("_", " ")


def _checked_dim(teacher: Teacher, dim: int | None, entries: int, sentences: int, other: Space | None) -> int:
    """Refuses what cannot work before the teacher's time is spent."""
    most = teacher.embed(["word"]).shape[1]
    if dim and dim > most:
        raise InputError(f"The teacher has only {most} dimensions. Lower {option('dim', dim)}.")
    needed = 4 * (entries * (7 * most + 5 * (other.vectors.dim if other else 0)) + sentences * 5 * most)
    advice = f"Lower {option('max_words')} or {option('max_sentences')}."
    require_memory(needed, f"{entries:,} words and pieces, and {sentences:,} sentences,", advice)
    return dim or min(DIM, most)


def _warn_of_unread(words: Sequence[str], vectors: Floats) -> None:
    """A teacher gives one vector to all the words whose letters its tokeniser lacks."""
    keys = (vectors[: len(words), :16] @ np.arange(1, min(17, vectors.shape[1] + 1))).round(4)
    values, counts = np.unique(keys, return_counts=True)
    if counts.max() > max(20, len(words) // 200):
        example = words[int((keys == values[counts.argmax()]).argmax())]
        log.warning(
            "The teacher cannot tell %s words apart, such as %s. Use one that knows their language.",
            f"{counts.max():,}",
            quoted(example),
        )
