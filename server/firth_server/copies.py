"""The last good copy of each model, which the workers share.

A mapped file that is overwritten gives wrong answers or SIGBUS, so the server maps a copy. A new copy is
renamed over the old, whose space the kernel frees when its last mapping goes.
"""

import fcntl
import hashlib
import logging
import os
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import orjson

import firth
from firth.runtime import budget
from firth_server import metrics
from firth_server.cache import locked
from firth_server.lanes import MILLISECOND
from firth_server.settings import ServeSettings

log = logging.getLogger(__name__)
FICLONE = 0x40049409  # Linux's request for a reflink
BRIEF_WARMING = 500 * MILLISECOND
RETRY = 10.0  # seconds until a file is tried again that failed through no fault in its bytes


@dataclass
class Verdict:
    """What the first worker to try a file found, for the others to read."""

    stamp: str = ""  # the state of the file that was tried last
    good: str = ""  # the state that last passed
    outline: tuple[str, int, int, int] | None = None  # of the one that last passed
    expires: float | None = None

    @property
    def rejected(self) -> bool:
        return self.stamp != self.good

    def covers(self, stamp: str) -> bool:
        return stamp == self.stamp and (self.expires is None or time.monotonic() < self.expires)


class Copy:
    def __init__(self, name: str, source: Path, folder: Path, settings: ServeSettings) -> None:
        self.name, self.source, self._settings = name, source, settings
        self._folder = folder / hashlib.sha256(os.fsencode(source)).hexdigest()[:32]
        self._path = source if settings.in_place else self._folder / "model.firth"

    def verdict(self) -> Verdict:
        try:
            return Verdict(**orjson.loads((self._folder / "verdict.json").read_bytes()))
        except FileNotFoundError:
            return Verdict()

    def latest(self, stamp: str, have: str, settled: bool) -> tuple[firth.Model | None, Verdict]:
        """The last good model, ready to serve, unless the caller has it.

        Until a file has `settled` it may be half written, and a failure is not held against it.
        """
        self._folder.mkdir(exist_ok=True)
        with locked(self._folder):
            verdict, model, hurry = self.verdict(), None, not (have or self._settings.preload)
            if not verdict.covers(stamp) and stamp == stamp_of(self.source):
                try:
                    model = self._take(hurry)
                    outline = model.version, len(model), model.dim, model.space.file.size
                    verdict = self._record(Verdict(stamp, stamp, outline))
                    metrics.LOADS.labels(self.name, "accepted").inc()
                except Exception as error:  # whatever one file does, the others are served
                    if settled and stamp == stamp_of(self.source):
                        verdict = self._reject(verdict, stamp, error)
            gone = self._settings.in_place and verdict.good != stamp
            if model or verdict.good in ("", have) or gone:
                return model, verdict
            return self._open(self._path, hurry), verdict

    def remove(self) -> None:
        with suppress(FileNotFoundError), locked(self._folder):
            for path in self._folder.iterdir():
                path.unlink()

    def _take(self, hurry: bool) -> firth.Model:
        if self._settings.in_place:
            return self._open(self.source, hurry)
        draft = self._folder / "draft.firth"
        try:
            _clone(self.source, draft)
            model = self._open(draft, hurry)
            draft.replace(self._path)
            return model
        finally:
            draft.unlink(missing_ok=True)

    def _open(self, path: Path, hurry: bool) -> firth.Model:
        model = firth.open(path, unknown=self._settings.unknown, sets=self.source.with_suffix(".sets"))
        token = budget.allowance.set(None)
        try:
            model.verify()
            # A request is waiting, and may need none of what a file without an index takes long to load.
            budget.allowance.set(BRIEF_WARMING if hurry else None)
            with suppress(budget.OverBudget):
                model.warm()
        except Exception:
            model.close()
            raise
        finally:
            budget.allowance.reset(token)
        return model

    def _reject(self, last: Verdict, stamp: str, error: Exception) -> Verdict:
        reason = str(error).replace(str(self._folder / "draft.firth"), str(self.source)) or repr(error)
        log.error("model rejected", extra={"fields": {"model": self.name, "reason": reason}})
        metrics.LOADS.labels(self.name, "rejected").inc()
        expires = None if isinstance(error, firth.ModelFileError) else time.monotonic() + RETRY
        return self._record(Verdict(stamp, last.good, last.outline, expires))

    def _record(self, verdict: Verdict) -> Verdict:
        draft = self._folder / "draft.json"
        draft.write_bytes(orjson.dumps(verdict))
        draft.replace(self._folder / "verdict.json")
        return verdict


def stamp_of(path: Path) -> str:
    """Changes whenever the file does, even if its size and its modification time are kept."""
    try:
        status = path.stat()
    except OSError:
        return "missing"
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _clone(source: Path, target: Path) -> None:
    with source.open("rb") as original, target.open("wb") as copy, suppress(OSError):
        fcntl.ioctl(copy, FICLONE, original.fileno())
        return
    shutil.copyfile(source, target)
