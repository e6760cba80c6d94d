"""From a teacher and some text to a model's file."""

import logging
import os
import unicodedata
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

import firth
from firth.build.contents import Contents
from firth.build.writing import WriteSettings, save
from firth.errors import InputError, option, quoted
from firth.io.atomic import check_model_output
from firth.numerics.arrays import Floats, Ints, unit
from firth.oov.pieces import PIECES
from firth.runtime.threads import thread_limit
from firth.text.fitting import POOLING
from firth.text.weighting import pooling_section
from firth.tokenization.tokenizer import TOKENIZERS
from firth_trainer.corpus.encoded import Vocabulary
from firth_trainer.corpus.inputs import Source
from firth_trainer.distillation.fitting import blend_of, examples_of, fit_rows, reduced
from firth_trainer.distillation.refining import adapted, fit_texts
from firth_trainer.distillation.settings import DIM, DistillSettings
from firth_trainer.distillation.sources import Material, read_material
from firth_trainer.distillation.subwords import Subwords
from firth_trainer.distillation.teacher import Teacher, Transformer, teacher_vectors
from firth_trainer.memory import require_memory
from firth_trainer.predictive.continuing import Start
from firth_trainer.settings import TrainSettings

log = logging.getLogger(__name__)
WHITENING = 0.15  # A direction of the texts is divided by its variance to this power.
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
    cache = output.with_name(f"{output.name}.teacher.checkpoint")
    if settings.init:
        settings.refuse(["blend"], f"with {option('init')}")
    inherited = TrainSettings(dim=settings.dim, tokenizer=settings.tokenizer)
    start = Start(settings.init, inherited) if settings.init else None
    with thread_limit(writing.threads), ExitStack() as stack:
        if not isinstance(teacher, Teacher):
            teacher = Transformer(os.fspath(teacher), settings.trust_code)
            stack.callback(teacher.close)
        material = read_material(corpus, settings, start, teacher.tokenizer_json, output.parent)
        contents = _distilled(teacher, material, settings, start, cache)
    save(output, contents, writing.like(start.space) if start else writing)
    cache.unlink()
    return contents.made[-1]


def _distilled(
    teacher: Teacher, material: Material, settings: DistillSettings, start: Start | None, cache: Path
) -> Contents:
    seen, sentences, tokenizer, phrases, summary = material
    words, own = seen.words, teacher.tokenizer_json if not start else None
    subwords = Subwords(own, words, TOKENIZERS[tokenizer].fold) if own else None
    # The pieces follow the words through every step, as rare words that no sentence has.
    entries = [*map(spelled_out, words), *(subwords.texts if subwords else ())]
    blend = blend_of(firth.open(settings.blend).space, words, len(entries)) if settings.blend else None

    # Impossible settings are refused before the teacher's slow work.
    most = teacher.embed(["word"]).shape[1]
    if (dim := start.space.vectors.dim if start else settings.dim or min(DIM, most)) > most and not start:
        raise InputError(f"The teacher has only {most} dimensions. Lower {option('dim', dim)}.")
    needed = len(entries) * (7 * most + 5 * (blend.rows.shape[1] if blend else 0)) + len(sentences) * 5 * most
    advice = f"Lower {option('max_words')} or {option('max_sentences')}."
    require_memory(4 * needed, f"{len(entries):,} words and {len(sentences):,} sentences", advice)

    texts = [settings.prompt + text for text in entries + sentences]
    alone, targets = np.split(teacher_vectors(teacher, texts, cache), [len(entries)])
    examples = examples_of(seen, alone, [phrases.join(TOKENIZERS[tokenizer](s)) for s in sentences], targets)
    kept = _readable(seen, alone[: len(words)])
    made = {"command": "distill", "teacher": teacher.name, "dim": dim, "sentences": len(examples.targets)}
    made |= summary | {"words": len(kept), "blended": blend is not None}
    if start:
        return adapted(start, seen, kept, examples, made)
    full = fit_rows([examples.alone, *([blend.completed(examples.alone)] if blend else ())], examples)
    rows, gains = fit_texts(reduced(unit(full), blend, dim), full, examples, WHITENING)
    sections = {POOLING: pooling_section(np.diag(gains))}
    if subwords:
        sections[PIECES] = subwords.section(rows[len(words) :], rows[: len(words)])
    stored, counts = [words[row] for row in kept], seen.counts[kept]
    return Contents(stored, rows[kept], counts, tokenizer=tokenizer, sections=sections, made=[made])


def spelled_out(word: str) -> str:
    """What the teacher is asked. Most cannot read an emoji, but all can read its name."""
    if "\U0001f1e6" <= word[0] <= "\U0001f1ff":
        return "flag emoji " + "".join(unicodedata.name(letter, " ")[-1].lower() for letter in word)
    if unicodedata.category(word[0]) == "So":
        return f"{unicodedata.name(word[0], word).lower()} emoji"
    return word.replace("_", " ")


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
