"""The models of one worker: opened at their first use, and kept in step with their files."""

import asyncio
import gc
import logging
import math
import shutil
import threading
import time
import weakref
from collections import deque
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread

import firth
from firth.errors import InputError, quoted
from firth.io.watching import MISSING, WatchedFile, stamp_of
from firth.remote.problems import UnavailableError, UnknownModelError, VersionError
from firth.runtime import budget
from firth.spelling.speller import model_speller
from firth.storage.reader import Outline, peek
from firth.text.encoder import TextEncoder
from firth_server.models.sources import Sources
from firth_server.runtime import logs
from firth_server.runtime.cache import Cache, Snapshots
from firth_server.runtime.metrics import LOADS, Metrics
from firth_server.settings import AppSettings

OPEN_TIMEOUT = 30.0  # seconds for which a first request waits for a file that is being written
RETRY = 5.0  # seconds until a file is tried again that failed through no fault in its bytes
BRIEF_WARMING = 500 * budget.MILLISECOND
_retired: deque[firth.Model] = deque()  # old versions that no request uses any more


@dataclass
class Served:
    """One version of a model. A request holds it from start to end."""

    name: str
    model: firth.Model
    stamp: str

    def require(self, version: str | None) -> None:
        if version is not None and version != self.model.version:
            raise VersionError(
                f"{quoted(self.name)} is at version {self.model.version}, not {quoted(version)}. "
                "Ask for that one, or leave version out."
            )


class Entry:
    """A model's name, the state of its file, and the version that is served."""

    def __init__(self, name: str, source: Path, cache: Cache, settings: AppSettings, metrics: Metrics):
        self.name, self.source, self._settings, self._metrics = name, source, settings, metrics
        self.snapshots, self._lock = Snapshots(source, cache), threading.Lock()
        self.served: Served | None = None
        self.outline: Outline | None = None
        self.opening: asyncio.Future[None] | None = None
        self.file, self.stamp, self._failed_stamp, self._retry_at = WatchedFile(source), "", "", 0.0
        self.check_file()

    def check_file(self) -> None:
        self.file.changed()
        if (stamp := self.file.stamp) != self.stamp:  # Another thread may have noticed the change first.
            self.outline, self.stamp = peek(self.source), stamp

    def verified(self) -> bool:
        return bool(self.served or self.snapshots.last_good())

    def rejected(self) -> bool:
        current = self.served and self.served.stamp == self.stamp
        return not current and (self._failed_stamp == self.stamp or self.snapshots.is_bad(self.stamp))

    def usable(self) -> bool:
        """Whether the model can answer, as far as is known without opening it."""
        return bool(self.outline and not self.rejected()) or self.verified()

    def current(self) -> tuple[str, tuple[str, int, int, int] | None]:
        """The stamp and outline of the file that a query would get now, which a rejected one is not."""
        if served := self.served:
            model = served.model
            return served.stamp, (model.version, len(model), model.dim, model.space.file.size)
        if self.outline and not self.rejected():
            return self.stamp, self.outline
        return (path.stem, peek(path)) if (path := self.snapshots.last_good()) else (MISSING, None)

    def open(self) -> None:
        deadline = time.monotonic() + OPEN_TIMEOUT
        while not self.update() and time.monotonic() < deadline:
            time.sleep(0.05)

    def update(self) -> bool:
        """Move to the last good state of the file. False if there is none yet, but there may soon be."""
        with self._lock:
            self.check_file()
            stamp, settled = self.stamp, self.file.settled()
            if self.served and self.served.stamp == stamp:
                return True
            due = stamp != self._failed_stamp or time.monotonic() > self._retry_at
            if due and (self.outline or settled):
                try:
                    copied = not self._settings.in_place
                    model = self.snapshots.take(stamp, self._load) if copied else self._load(self.source)
                    self._serve(stamp, model)
                except Exception as error:  # Whatever one file does, the others are served.
                    if settled and stamp == stamp_of(self.source):  # Until then it may be half written.
                        self._reject(stamp, error)
            if not self.served and (path := self.snapshots.last_good()):
                with suppress(firth.ModelFileError):
                    self._serve(path.stem, self._load(path))
            return bool(self.served) or stamp == self._failed_stamp

    def _load(self, path: Path) -> firth.Model:
        model = firth.open(path, unknown=self._settings.unknown, sets=self.source.with_suffix(".sets"))
        model.space.file.close_descriptor()  # Otherwise a thousand models would use up the usual limit.
        model.verify()
        # A request may be waiting, and need none of what a file without an index takes long to build.
        context = Context()
        context.run(budget.allowance.set, None if self.served or self._settings.preload else BRIEF_WARMING)
        used = self.served and any(map(self.served.model.space.has_loaded, (TextEncoder, model_speller)))
        with suppress(budget.OverBudget):
            context.run(model.warm, texts=self._settings.preload or bool(used))
        if path != self.snapshots.last_good():  # Otherwise the worker that made the snapshot has counted it.
            self._metrics.count(LOADS, self.name, "accepted")
        return model

    def _serve(self, stamp: str, model: firth.Model) -> None:
        self.served = Served(self.name, model, stamp)
        weakref.finalize(self.served, _retired.append, model)
        logs.event(logging.INFO, "model opened", model=self.name, version=model.version)

    def _reject(self, stamp: str, error: Exception) -> None:
        damaged = isinstance(error, firth.ModelFileError) and not isinstance(error.__cause__, OSError)
        first = stamp != self._failed_stamp and not self.snapshots.is_bad(stamp)
        self._failed_stamp, self._retry_at = stamp, math.inf if damaged else time.monotonic() + RETRY
        self.snapshots.mark_bad(stamp)
        if first:
            self._metrics.count(LOADS, self.name, "rejected")
            self._metrics.share()  # An alert may rest on this count, so it must outlast a crash.
            reason = str(error).replace(f"{self.snapshots.folder}/draft ", f"{self.source} ") or repr(error)
            logs.event(logging.ERROR, "model rejected", model=self.name, reason=reason)


class Registry:
    def __init__(self, sources: Sources, cache: Cache, settings: AppSettings, metrics: Metrics) -> None:
        self._sources, self._settings, self._shared = sources, settings, (cache, settings, metrics)
        self.entries: dict[str, Entry] = {}  # Threads read this, so it is replaced and never changed.
        self.default, self.preloaded = settings.default, not settings.preload
        self._scanning, self._scanned_at, self._unreadable = threading.Lock(), 0.0, False
        self.scan()

    async def get(self, name: str | None) -> Served:
        """A name is only ever a key among the files that were found, never part of a path."""
        if (entry := self.entries.get(self.default or "" if name is None else name)) is None:
            await to_thread.run_sync(self.scan, time.monotonic())  # The file may be new.
            entry = self._entry(self.default if name is None else name)
        if entry.served is None:
            if entry.opening is None or entry.opening.done():
                entry.opening = asyncio.ensure_future(to_thread.run_sync(entry.open, abandon_on_cancel=True))
            await asyncio.shield(entry.opening)
        if entry.served is None:
            raise UnavailableError(f"{quoted(entry.name)} cannot be opened. The server's log says why.")
        return entry.served

    def scan(self, since: float = math.inf) -> None:
        """Notice new, changed and removed files, unless another scan has begun after the time `since`."""
        with self._scanning:
            if self._scanned_at > since:
                return
            self._scanned_at = time.monotonic()
            try:
                found, self._unreadable = self._sources.find(), False
            except OSError as error:
                if not self._unreadable:
                    logs.event(logging.ERROR, "folder unreadable", reason=str(error))
                self._unreadable = True
                return
            entries = dict(self.entries)
            for name, entry in self.entries.items():
                entry.check_file()
                # A file keeps its name even if another folder gains one of that name. It may also be
                # missing only between `rm` and `cp`.
                listed = found.get(name) == entry.source if entry.stamp == MISSING else name in found
                if not listed and entry.file.settled():
                    shutil.rmtree(entries.pop(name).snapshots.folder, ignore_errors=True)
                    logs.event(logging.INFO, "model removed", model=name)
            for name in found.keys() - entries.keys():
                entries[name] = Entry(name, found[name], *self._shared)
            self.entries = dict(sorted(entries.items()))
            if not self._settings.default:
                counts = Entry.verified if self._default_is_implied() else Entry.usable
                names = [name for name, entry in entries.items() if counts(entry)] or list(entries)
                self.default = names[0] if len(names) == 1 else None

    def refresh(self) -> None:
        """Bring every model up to date with its file. This blocks while new files are verified."""
        self.scan()
        for entry in self.entries.values():
            if not self.preloaded:
                entry.open()
            elif self._settings.preload or entry.served or not entry.outline or entry.rejected():
                entry.update()
            elif self._default_is_implied() and entry.update():
                self.scan()
        self.preloaded = True
        if _retired:  # Unmapping a large file would hold up the event loop, so it is done here.
            while _retired:
                _retired.pop().close()
            gc.collect()

    def _default_is_implied(self) -> bool:
        """Callers may rely on the only model being the default. Only a verified second file ends that."""
        only = self.entries.get(self.default or "")
        return bool(not self._settings.default and only and only.verified())

    def _entry(self, name: str | None) -> Entry:
        entries = self.entries
        names = ", ".join(list(entries)[:20]) + (", …" if len(entries) > 20 else "")
        if name is None and not entries:
            raise UnavailableError("No model is served yet. Put a .firth file in the server's folder.")
        if name is None:
            raise InputError(f"Several models are served, with no default. Set model to one of: {names}.")
        if name not in entries:
            raise UnknownModelError(f"There is no model {quoted(name)}. Served: {names or 'none'}.")
        return entries[name]
