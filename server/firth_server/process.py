"""Starts the server: checks the command line, takes the port, and runs the workers."""

import logging
import os
import socket
from contextlib import suppress
from functools import partial
from pathlib import Path

import uvicorn
from starlette.types import ASGIApp
from uvicorn.config import STARTUP_FAILURE
from uvicorn.supervisors import Multiprocess

from firth.errors import FirthError, InputError
from firth.queries.catalog import QUERIES
from firth_server import cache, logs
from firth_server.protocol import Protocol
from firth_server.settings import ServeSettings
from firth_server.sources import Sources

log = logging.getLogger(__name__)
KEEP_ALIVE = 75  # seconds: longer than a proxy's 60, so that it never reuses a connection as it closes
GRACE = 20  # seconds that requests in progress get to finish


def run(settings: ServeSettings) -> None:
    sources = Sources(settings)
    _check_prefix(settings.root_path)
    with _listen(settings.host, settings.port) as listener:
        folder = cache.new_folder(settings.cache)
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
        logs.capture()
        config = uvicorn.Config(
            partial(_worker, settings, sources, folder),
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
        with cache.holding(folder), logs.writing(settings.workers):
            host, port = listener.getsockname()[:2]
            url = f"http://{f'[{host}]' if ':' in host else host}:{port}{settings.root_path}"
            log.info("listening", extra={"fields": {"url": url, "models": list(sources.find())}})
            if settings.workers == 1:
                with suppress(KeyboardInterrupt):  # uvicorn raises the signal again once it has drained
                    uvicorn.Server(config).run([listener])
            else:
                supervisor = Multiprocess(config, [listener])
                supervisor.run()
                if any(worker.exitcode == STARTUP_FAILURE for worker in supervisor.processes):
                    raise FirthError("A worker could not start. The log above says why.")
            log.info("stopped")


def _worker(settings: ServeSettings, sources: Sources, folder: Path) -> ASGIApp:
    logs.capture()
    from firth_server.app import create_app  # only now is prometheus_client's variable set

    return create_app(settings, sources, folder)


def _check_prefix(prefix: str) -> None:
    for path in ("/v1/models", *(query.path for query in QUERIES.values())):
        if prefix and path.startswith(f"{prefix}/"):
            raise InputError(f"Under --root-path {prefix}, {path} would mean two routes. Choose another.")


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (while")[0]
        raise InputError(
            f"Cannot listen on {host}:{port}: {reason}. Choose another --host or --port."
        ) from None
