"""The life of one worker process: its settings for a busy interpreter, its watching, and its draining."""

import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from types import FrameType

from threadpoolctl import threadpool_limits

from firth_server import cache, logs
from firth_server.library import Library
from firth_server.settings import ServeSettings

log = logging.getLogger(__name__)
# A small query gives up the interpreter several times, and beside a batch waits this long to get it back.
SWITCH_INTERVAL = 0.0001


class Worker:
    def __init__(self, library: Library, folder: Path, settings: ServeSettings) -> None:
        self.library, self.folder, self._settings = library, folder, settings
        self.draining = False
        self._stop = threading.Event()

    @asynccontextmanager
    async def lifespan(self, _app: object) -> AsyncIterator[None]:
        threadpool_limits(1)  # more cores are for more workers
        sys.setswitchinterval(SWITCH_INTERVAL)
        gc.freeze()  # or each full collection walks every imported module, for tens of milliseconds
        gc.set_threshold(10_000)  # more than the requests of one turn keep alive
        self._notice(signal.SIGTERM)
        with cache.holding(self.folder), logs.writing(self._settings.workers):
            threading.Thread(target=self._watch, name="watcher", daemon=True).start()
            log.info("worker started")
            yield
            self._stop.set()

    def not_ready(self) -> str | None:
        """Why requests should go elsewhere."""
        if self.draining:
            return "The server is stopping."
        if not self.library.preloaded:
            return "The models are being opened."
        if not any(entry.usable for entry in self.library.entries.values()):
            return "There is no model to serve."
        return None

    def _notice(self, number: signal.Signals) -> None:
        uvicorns = signal.getsignal(number)

        def handle(number: int, frame: FrameType | None) -> None:
            self.draining = True
            if callable(uvicorns):
                uvicorns(number, frame)

        signal.signal(number, handle)

    def _watch(self) -> None:
        parent = multiprocessing.parent_process()
        while True:
            try:
                self.library.refresh()
            except Exception:
                log.exception("fault")
            if parent and not parent.is_alive() and not self.draining:  # or it would keep the port for ever
                os.kill(os.getpid(), signal.SIGTERM)
            if self._stop.wait(self._settings.poll):
                return
