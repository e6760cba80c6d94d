"""From a teacher and some text to a model's file."""

import logging
import os
import unicodedata
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

import firth
from firth.build.writing import WriteSettings, save
from firth.errors import InputError, option, quoted
from firth.io.atomic import check_model_output
from firth.numerics.arrays import Floats, Ints, unit
from firth.oov.pieces import PIECES
from firth.space import Space
from firth.text.fitting import POOLING
from firth.text.weighting import pooling_section
from firth.tokenization.tokenizer import IMPORTED, TOKENIZERS
from firth_trainer.corpus.encoded import Vocabulary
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
FEW_SENTENCES = 50  # In the mean that centres the sentences, the words' own mean weighs as this many.
MOST_ALIKE = 20  # So many words may share a vector because the teacher ignores case and accents.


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
    kept = _readable(material.vocabulary, lesson.alone[: len(words)])
    full = fit_rows([lesson.alone, *([completed(blend, lesson.alone)] if blend else ())], lesson)
    rows, projection = fit_texts(reduced(unit(full), blend, dim), full, lesson)

    sections = {POOLING: pooling_section(projection)}
    if subwords:
        sections[PIECES] = subwords.section(rows[len(words) :], rows[: len(words)])
    made = {"command": "distill", "teacher": teacher.name, "dim": dim, "sentences": len(lesson.targets)}
    stored = Vocabulary([words[row] for row in kept], material.vocabulary.counts[kept])
    material = replace(material, vocabulary=stored)
    contents = material.contents(rows[kept], made | {"blended": other is not None}, sections)
    save(output, contents, writing)
    cache_path(output).unlink()
    return contents.made[-1]


def take_lesson(teacher: Teacher, material: Material, pieces: list[str], cache: Path) -> Lesson:
    """The `pieces` follow the words through every step, as rare words that no sentence has."""
    words, counts = material.vocabulary.words, material.vocabulary.counts
    entries = [*map(spelled_out, words), *pieces]
    alone, targets = np.split(teacher_vectors(teacher, entries + material.sentences, cache), [len(entries)])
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
    """The model's dimensions. Impossible settings are refused here, before the teacher's slow work."""
    most = teacher.embed(["word"]).shape[1]
    if dim and dim > most:
        raise InputError(f"The teacher has only {most} dimensions. Lower {option('dim', dim)}.")
    needed = 4 * (entries * (7 * most + 5 * (other.vectors.dim if other else 0)) + sentences * 5 * most)
    advice = f"Lower {option('max_words')} or {option('max_sentences')}."
    require_memory(needed, f"{entries:,} words and pieces, and {sentences:,} sentences,", advice)
    return dim or min(DIM, most)


def _readable(vocabulary: Vocabulary, vectors: Floats) -> Ints:
    """The rows of the words that the teacher can read. It gives one vector to all whose letters it lacks."""
    hashes = [hash(row.tobytes()) for row in vectors]
    _, groups, sizes = np.unique(hashes, return_inverse=True, return_counts=True)
    unread = sizes[groups] > MOST_ALIKE
    if unread.any():
        example = quoted(vocabulary.words[int(unread.argmax())])
        problem = f"The teacher cannot tell {unread.sum():,} words apart, such as {example}"
        if 2 * vocabulary.counts[unread].sum() > vocabulary.counts.sum():
            raise InputError(f"{problem}. Use one that knows their language.")
        log.warning("%s, so they are left out. Use one that knows their language.", problem)
    return np.flatnonzero(~unread)
