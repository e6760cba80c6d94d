"""The model that is distilled, and its answers, which are kept on disk so that no run asks twice."""

import contextlib
import importlib.util
import os
import pickle
import random
import sqlite3
import subprocess
import sys
import time
import weakref
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np

from firth.errors import InputError, option, printable, quoted
from firth.numerics.arrays import Floats, unit
from firth.runtime.progress import Progress
from firth.runtime.threads import allowed_threads

PROBE = "Is this the same teacher as before?"
LEAST_STEP, MOST_STEP = 64, 50_000  # texts
STEP_SECONDS = 5  # Vectors are saved about this often, so an interruption loses no more work.


@runtime_checkable
class Teacher(Protocol):
    """Anything that gives texts their vectors."""

    name: str
    tokenizer_json: str | None  # its subword tokeniser, as the `tokenizers` library saves it

    def embed(self, texts: Sequence[str]) -> Floats: ...


class Transformer:
    """A model that sentence-transformers runs, in a process of its own. A plain encoder is mean-pooled."""

    def __init__(self, source: str, trust_code: bool = False, cpu_type: str = "float32") -> None:
        if Path(source).is_file():
            raise InputError(
                f"The teacher {quoted(source)} is a file. Name a model on the Hugging Face Hub or a folder "
                "first, and the corpus after it."
            )
        if not importlib.util.find_spec("sentence_transformers"):
            raise ModuleNotFoundError("Distilling needs firth[distill].", name="sentence_transformers")
        self.name, revision = Path(source).absolute().name, ""
        if not Path(source).exists():
            self.name = source.removeprefix("hf://")
            source, _, revision = self.name.partition("@")
        self._worker = subprocess.Popen(
            [sys.executable, "-P", Path(__file__).with_name("worker.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OMP_NUM_THREADS": str(allowed_threads())},
            start_new_session=True,  # Ctrl-C reaches only this process, which then ends the worker.
        )
        self.close = weakref.finalize(self, _end, self._worker)
        options = {"revision": revision or None, "trust_remote_code": trust_code}
        advice = "Check the name and the network, run `hf auth login` if it is gated, or name a folder."
        self.tokenizer_json: str | None = self._ask((source, cpu_type, options), "be loaded", advice)

    def embed(self, texts: Sequence[str]) -> Floats:
        return np.asarray(self._ask(list(texts), "embed texts", "Free some memory, or use another teacher."))

    def _ask(self, request: object, task: str, advice: str) -> Any:
        assert self._worker.stdin and self._worker.stdout
        try:
            self._worker.stdin.write(pickle.dumps(request))
            self._worker.stdin.flush()
            answer = pickle.load(self._worker.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            answer = RuntimeError(f"its process ended with status {self._worker.wait()}")
        if not isinstance(answer, RuntimeError):
            return answer
        reason = printable(str(answer).strip().partition("\n")[0][:300].rstrip("."))
        if "trust_remote_code" in str(answer):
            reason = "it comes with Python code of its own"
            advice = f"If you trust its authors to run it on this machine, pass {option('trust_code', True)}."
        raise InputError(f"The teacher {quoted(self.name)} cannot {task}: {reason}. {advice}")


def _end(worker: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(BrokenPipeError), worker:
        worker.kill()


def teacher_vectors(teacher: Teacher, texts: Sequence[str], path: Path, shuffle: bool = True) -> Floats:
    """A unit row for each text. They pass through float16, so a resumed run gives the very same model."""
    try:
        with closing(sqlite3.connect(path)) as database:
            database.execute("CREATE TABLE IF NOT EXISTS vectors (text TEXT PRIMARY KEY, vector BLOB)")
            now, before = unit(teacher.embed([PROBE]))[0], _stored(database, PROBE)
            if before.shape != now.shape or not np.allclose(before, now, atol=1e-3):
                database.execute("DELETE FROM vectors")  # They are another teacher's, whatever its name.
                _store(database, [PROBE], now[None])
            lacking = [text for text in dict.fromkeys(texts) if not _stored(database, text).size]
            if shuffle:  # The first texts are then a fair sample, from which the rest are timed.
                random.Random(0).shuffle(lacking)
            _ask(teacher, lacking, database)
            return np.fromiter((_stored(database, text) for text in texts), ("f", len(now)), len(texts))
    except sqlite3.Error as error:
        raise InputError(
            f"The teacher's vectors cannot be kept in {path}: {error}. Free some space if the disk is "
            "full, and otherwise delete that file."
        ) from None


def _ask(teacher: Teacher, texts: list[str], database: sqlite3.Connection) -> None:
    done, step = 0, LEAST_STEP
    with Progress("Asking the teacher", len(texts), "texts") as progress:
        while some := texts[done : done + step]:
            started = time.monotonic()
            _store(database, some, teacher.embed(some))
            speed = len(some) / max(time.monotonic() - started, 1e-3)
            done, step = done + len(some), max(LEAST_STEP, min(int(speed * STEP_SECONDS), MOST_STEP))
            progress.advance(len(some))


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
