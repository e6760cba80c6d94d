"""The state that one worker's routes share, and the threads that keep it current."""

import logging
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from firth_server.models.registry import Registry
from firth_server.models.sources import Sources
from firth_server.runtime import logs
from firth_server.runtime.cache import Cache
from firth_server.runtime.executor import Executor
from firth_server.runtime.metrics import SHARE_INTERVAL, Metrics
from firth_server.settings import AppSettings, ServeSettings

LAST_ROUND = 5.0  # seconds for which stopping waits for a thread to finish its task


class Service:
    def __init__(self, settings: AppSettings, sources: Sources, cache: Cache, stopping: Callable[[], bool]):
        self.settings, self.stopping, self._cache = settings, stopping, cache
        self.metrics = Metrics(cache, shared=isinstance(settings, ServeSettings) and settings.workers > 1)
        self.registry = Registry(sources, cache, settings, self.metrics)
        self.executor = Executor(settings.max_queue, settings.max_body)
        self._stopped = threading.Event()
        self._stopped.set()
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        """Start watching the files, unless that has begun. A mounted application does so at a request."""
        if self._stopped.is_set():
            self._stopped = threading.Event()
            self._repeat(self.registry.refresh, self.settings.poll)
            if self.metrics.shared:
                self._repeat(self.metrics.share, SHARE_INTERVAL)

    def stop(self) -> None:
        self._stopped.set()
        # The threads write in the cache, so they must end before it is removed.
        while self._threads:
            if (thread := self._threads.pop()) is not threading.current_thread():
                thread.join(LAST_ROUND)
        self._cache.release()

    @asynccontextmanager
    async def lifespan(self, _app: object) -> AsyncIterator[None]:
        self.start()
        yield
        self.stop()

    def _repeat(self, task: Callable[[], None], interval: float) -> None:
        def repeat(stopped: threading.Event) -> None:
            while not stopped.is_set():
                try:
                    task()
                except Exception as error:
                    logs.event(logging.ERROR, "fault", error)
                stopped.wait(interval)

        thread = threading.Thread(target=repeat, args=[self._stopped], name=task.__name__, daemon=True)
        thread.start()
        self._threads.append(thread)
