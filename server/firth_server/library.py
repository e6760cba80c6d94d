"""The models of one worker: opened at their first use, and kept in step with their files."""

import asyncio
import gc
import logging
import math
import threading
import time
import weakref
from collections import deque
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread

import firth
from firth.errors import InputError, quoted
from firth.remote.problems import UnavailableError, UnknownModelError, VersionError
from firth.storage.peek import Outline, peek
from firth_server.copies import Copy, Verdict, stamp_of
from firth_server.settings import ServeSettings
from firth_server.sources import Sources

log = logging.getLogger(__name__)
SETTLE = 1.0  # seconds for which a file must stay damaged, or stay away, to be believed
PATIENCE = 30.0  # seconds for which a first request waits for a file that is being written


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
    """One name, and the state of its file."""

    def __init__(self, copy: Copy) -> None:
        self.copy, self.verdict = copy, copy.verdict()
        self.served: Served | None = None
        self.outline: Outline | None = None
        self.stamp, self._changed_at = "", 0.0
        self.lock = threading.Lock()
        self.opening: asyncio.Future[None] | None = None

    def look(self) -> None:
        if (stamp := stamp_of(self.copy.source)) != self.stamp:
            self.outline, self._changed_at = peek(self.copy.source), time.monotonic()
            self.stamp = stamp

    @property
    def settled(self) -> bool:
        return time.monotonic() - self._changed_at >= SETTLE

    @property
    def usable(self) -> bool:
        """As far as is known without opening it."""
        verdict = self.verdict
        refused = verdict.rejected and verdict.stamp == self.stamp
        return bool(self.served or verdict.good or (self.outline and not refused))


class Library:
    def __init__(self, sources: Sources, folder: Path, settings: ServeSettings) -> None:
        self._sources, self._folder, self._settings = sources, folder, settings
        self.entries: dict[str, Entry] = {}  # replaced, never changed, since threads read it
        self.default = settings.default
        self.preloaded = not settings.preload
        self._retired: deque[firth.Model] = deque()
        self._scanning, self._scanned_at, self._unreadable = threading.Lock(), 0.0, False
        self.scan()

    async def get(self, name: str | None) -> Served:
        """A name is only ever a key among the files that were found, never part of a path."""
        entry = self.entries.get(self.default or "" if name is None else name)
        if entry is None:
            await to_thread.run_sync(self.scan, time.monotonic())  # another worker may have listed it
            entry = self._entry(name)
        if entry.served is None and not (entry.verdict.covers(entry.stamp) and self._unchanged(entry)):
            if entry.opening is None or entry.opening.done():
                opening = to_thread.run_sync(self._open, entry, abandon_on_cancel=True)
                entry.opening = asyncio.ensure_future(opening)
            await asyncio.shield(entry.opening)
        if entry.served is None:
            raise UnavailableError(f"{quoted(entry.copy.name)} cannot be opened. The server's log says why.")
        return entry.served

    def scan(self, since: float = math.inf) -> None:
        """Notice the files that came, changed and went, unless a scan has begun `since`."""
        with self._scanning:
            if self._scanned_at > since:
                return
            self._scanned_at = time.monotonic()
            try:
                found, self._unreadable = self._sources.find(), False
            except OSError as error:
                if not self._unreadable:
                    log.error("folder unreadable", extra={"fields": {"reason": str(error)}})
                self._unreadable = True
                return
            entries, gone = {}, []
            for name, entry in self.entries.items():
                entry.look()
                if entry.stamp == "missing":  # perhaps only between `rm` and `cp`
                    stays = found.get(name) == entry.copy.source or not entry.settled
                else:  # even against a newcomer of its name in another folder
                    stays = name in found or not entry.settled
                if stays:
                    entries[name] = entry
                else:
                    gone.append(entry)
            for name in found.keys() - entries.keys():
                entries[name] = Entry(Copy(name, found[name], self._folder, self._settings))
                entries[name].look()
            self.entries = dict(sorted(entries.items()))
            self._choose_default()
        for entry in gone:
            entry.copy.remove()
            log.info("model removed", extra={"fields": {"model": entry.copy.name}})

    def refresh(self) -> None:
        """One round of watching. It blocks while new files are verified."""
        self.scan()
        for entry in self.entries.values():
            if self._settings.preload and not self.preloaded:
                self._open(entry)
            elif entry.served or self._settings.preload or entry.outline is None:
                self._update(entry, wanted=self._settings.preload)
            elif self._alone_in_use() and entry.copy.name != self.default:
                self._update(entry)
                with self._scanning:
                    self._choose_default()
            else:
                entry.verdict = entry.copy.verdict()
        self.preloaded = True
        if self._retired:  # here, since unmapping a large file would hold up the event loop
            while self._retired:
                self._retired.pop().close()
            gc.collect()

    def _entry(self, name: str | None) -> Entry:
        entries = self.entries
        names = ", ".join(list(entries)[:20]) + (", …" if len(entries) > 20 else "")
        name = self.default if name is None else name
        if name is None and not entries:
            raise UnavailableError("No model is served yet. Put a .firth file in the server's folder.")
        if name is None:
            raise InputError(
                f"Several models are served, and none is the default. Set model to one of: {names}."
            )
        if name not in entries:
            raise UnknownModelError(f"There is no model {quoted(name)}. Served: {names or 'none'}.")
        return entries[name]

    def _choose_default(self) -> None:
        names = [name for name, entry in self.entries.items() if entry.usable] or list(self.entries)
        if self._alone_in_use():
            names = [name for name in names if self.entries[name].verdict.good]
        self.default = self._settings.default or (names[0] if len(names) == 1 else None)

    def _alone_in_use(self) -> bool:
        """Callers may rely on the only model being the default. A file must prove good to end that."""
        only = self.entries.get(self.default or "")
        return bool(only and only.verdict.good and not self._settings.default)

    def _unchanged(self, entry: Entry) -> bool:
        return not entry.verdict.good and entry.stamp == stamp_of(entry.copy.source)

    def _open(self, entry: Entry) -> None:
        deadline = time.monotonic() + PATIENCE
        while not self._update(entry, wanted=True) and entry.served is None and time.monotonic() < deadline:
            time.sleep(0.05)

    def _update(self, entry: Entry, wanted: bool = False) -> bool:
        """Move to the last good state of the file. False if the file may still be being written."""
        with entry.lock:
            entry.look()
            stamp, have = entry.stamp, entry.served.stamp if entry.served else ""
            settled = entry.settled
            if entry.verdict.covers(stamp) and (entry.verdict.good == have or not (have or wanted)):
                return True
            if not (entry.outline or settled or (wanted and entry.copy.verdict().good)):
                return False
            try:
                model, verdict = entry.copy.latest(stamp, have, settled)
            except Exception as error:  # the cache itself is full, or was tampered with
                log.error(
                    "model rejected", extra={"fields": {"model": entry.copy.name, "reason": str(error)}}
                )
                entry.verdict = Verdict(stamp, have, expires=time.monotonic() + SETTLE)
                return True
            if model is not None:
                entry.served = Served(entry.copy.name, model, verdict.good)
                weakref.finalize(entry.served, self._retired.append, model)
                log.info(
                    "model opened", extra={"fields": {"model": entry.copy.name, "version": model.version}}
                )
            entry.verdict = verdict
            return verdict.covers(stamp)
