"""Keeps the teacher's vectors on disk as they come, so that an interrupted run never asks twice."""

import logging
import math
import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from firth.errors import InputError, option, quoted
from firth.numerics.arrays import Floats, unit
from firth.runtime.progress import Progress
from firth_trainer.distillation.teacher import Teacher

log = logging.getLogger(__name__)
PROBE = "Is this the same teacher as before?"
FIRST_STEP = 256  # texts
STEP_SECONDS = 5  # Vectors are saved about this often, so an interruption loses no more work.


def cache_path(output: Path) -> Path:
    return output.with_name(f"{output.name}.teacher.checkpoint")


def teacher_vectors(teacher: Teacher, texts: Sequence[str], path: Path) -> Floats:
    """A unit row for each text. They pass through float16, so a resumed run gives the very same model."""
    try:
        with closing(sqlite3.connect(path)) as database:
            dim = _prepare(database, teacher)
            distinct = dict.fromkeys(texts)
            lacking = [text for text in distinct if not _stored(database, text).size]
            if len(lacking) < len(distinct):
                log.info("Resuming from %s: %s texts are left.", path, f"{len(lacking):,}")
            _ask(teacher, lacking, database)
            vectors = np.empty((len(texts), dim), np.float32)
            for place, text in enumerate(texts):
                vectors[place] = _stored(database, text)
            return vectors
    except sqlite3.Error as error:
        raise InputError(
            f"The teacher's vectors cannot be kept in {path}: {error}. Free some space if the disk is "
            "full, and otherwise delete that file."
        ) from None


def _prepare(database: sqlite3.Connection, teacher: Teacher) -> int:
    """Forgets another teacher's vectors, even one of the same name. Gives the teacher's dimensions."""
    database.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
    now, before = unit(teacher.embed([PROBE]))[0], _stored(database, PROBE)
    if before.shape != now.shape or not np.allclose(before, now, atol=1e-3):
        database.execute("DELETE FROM vectors")
        _store(database, [PROBE], now[None])
    return len(now)


def _ask(teacher: Teacher, texts: list[str], database: sqlite3.Connection) -> None:
    # Shuffled, so that the first step is a fair sample of the work.
    texts = [texts[place] for place in np.random.default_rng(0).permutation(len(texts))]
    done, step = 0, FIRST_STEP
    with Progress("Asking the teacher", len(texts), "texts") as progress:
        while some := texts[done : done + step]:
            started = time.monotonic()
            _store(database, some, teacher.embed(some))
            speed = len(some) / max(time.monotonic() - started, 1e-3)
            if not done:
                _announce(len(texts), speed)
            done, step = done + len(some), max(FIRST_STEP // 4, min(int(speed * STEP_SECONDS), 50_000))
            progress.advance(len(some))


def _announce(texts: int, speed: float) -> None:
    minutes = math.ceil(texts / speed / 60)
    log.info(
        "The teacher reads about %s texts a second here, so %s will take up to %s.%s",
        f"{speed:,.0f}",
        f"{texts:,}",
        f"{minutes:,} minutes" if minutes > 1 else "a minute",
        f" Lower {option('max_sentences')} or {option('max_words')} to be done sooner." * (minutes > 10),
    )


def _store(database: sqlite3.Connection, texts: Sequence[str], vectors: Floats) -> None:
    if not (finite := np.isfinite(vectors).all(axis=1)).all():
        raise InputError(
            f"The teacher gave NaN or infinity for {quoted(texts[int(finite.argmin())])}. Use another one."
        )
    with database:
        rows = map(bytes, unit(vectors).astype("<f2"))
        database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", zip(texts, rows, strict=True))


def _stored(database: sqlite3.Connection, text: str) -> Floats:
    (found,) = database.execute("SELECT vector FROM vectors WHERE text = ?", (text,)).fetchone() or (b"",)
    return np.frombuffer(found, "<f2").astype(np.float32)
