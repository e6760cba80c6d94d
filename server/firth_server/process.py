"""`firth serve`: takes the port, runs the workers under uvicorn, and tunes each one's interpreter."""

import gc
import logging
import multiprocessing
import os
import resource
import signal
import socket
import sys
import threading
from contextlib import suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from threadpoolctl import threadpool_limits
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from firth.errors import FirthError, InputError
from firth.queries.catalog import QUERIES
from firth_server.app import build_app
from firth_server.http.protocol import Protocol
from firth_server.models.sources import Sources
from firth_server.runtime import logs
from firth_server.runtime.cache import Cache
from firth_server.service import Service
from firth_server.settings import ServeSettings

KEEP_ALIVE = 75  # seconds: longer than a proxy's 60, so that it never reuses a connection as it closes
GRACE = 20  # seconds that requests in progress get to finish
# A small query releases the GIL several times, and beside a batch waits this long to get it back.
SWITCH_INTERVAL = 0.0001


class _Supervisor(Multiprocess):
    def keep_subprocess_alive(self) -> None:
        # While this end stays open here, a check on a worker that has just died waits out its whole timeout.
        for worker in self.processes:
            worker.child_conn.close()
        super().keep_subprocess_alive()


def run(settings: ServeSettings) -> None:
    sources = Sources(settings)
    for path in ("/v1/models", *(query.path for query in QUERIES.values())):
        if (prefix := settings.root_path) and path.startswith(f"{prefix}/"):
            raise InputError(f"Under --root-path {prefix}, {path} would mean two routes. Choose another.")
    with suppress(OSError, ValueError):  # Each connection takes a descriptor, and the usual limit is 1,024.
        resource.setrlimit(resource.RLIMIT_NOFILE, resource.getrlimit(resource.RLIMIT_NOFILE)[1:] * 2)
    # Closing `running` tells every worker at the same instant, even one that is still starting.
    stopping, running = multiprocessing.Pipe(duplex=False)
    alone = running if settings.workers == 1 else None
    with _listen(settings.host, settings.port) as listener:
        config = uvicorn.Config(
            partial(_worker, settings, sources, Cache(settings.cache), stopping, alone),
            factory=True,
            workers=settings.workers,
            http=Protocol,
            ws="none",
            lifespan="on",
            log_config=None,
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=KEEP_ALIVE,
            timeout_graceful_shutdown=GRACE,
            timeout_lame_duck=settings.drain,
            timeout_worker_healthcheck=60,
        )
        logs.capture(settings.workers)
        host, port = listener.getsockname()[:2]
        url = f"http://{f'[{host}]' if ':' in host else host}:{port}{settings.root_path}"
        logs.event(logging.INFO, "listening", url=url, models=list(sources.find()))
        if settings.workers == 1:
            with suppress(KeyboardInterrupt):  # uvicorn raises the signal again once it has drained.
                uvicorn.Server(config).run([listener])
        else:
            supervisor = _Supervisor(config, [listener])
            _close_at_sigterm(running)
            supervisor.run()
            if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
                raise FirthError("A worker could not start. The log above says why.")
        logs.event(logging.INFO, "stopped")


def _worker(
    settings: ServeSettings, sources: Sources, cache: Cache, stopping: Connection, running: Connection | None
) -> ASGIApp:
    if running:
        _close_at_sigterm(running)
    else:
        logs.capture(settings.workers)
        threading.Thread(target=_stop_with, args=[stopping], daemon=True).start()
    app = build_app(Service(settings, sources, cache, stopping.poll))
    threadpool_limits(1)  # More cores are for more workers.
    sys.setswitchinterval(SWITCH_INTERVAL)
    gc.freeze()  # Otherwise each full collection walks every imported module, for tens of milliseconds.
    gc.set_threshold(10_000)  # This is more objects than a burst of small requests keeps alive.
    logs.event(logging.INFO, "worker started")
    return app


def _close_at_sigterm(running: Connection) -> None:
    """Call once uvicorn has set its own handler, which still runs."""

    def handle(*details: Any) -> None:
        running.close()
        uvicorns(*details)

    uvicorns: Any = signal.signal(signal.SIGTERM, handle)


def _stop_with(stopping: Connection) -> None:
    """The pipe also closes if the supervisor is killed, whose workers would otherwise keep the port."""
    stopping.poll(None)
    os.kill(os.getpid(), signal.SIGTERM)


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(f"Cannot listen on {host}:{port}: {reason}. Try another --host or --port.") from None
