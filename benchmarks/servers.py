"""Starts firth's server, or a peer's, and gives an httpx client for it."""

import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

from harness import FIRTH, HERE


@contextmanager
def running(*command):
    """A server on a free port. Its log goes to a file, as in production."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (
        tempfile.NamedTemporaryFile() as log,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=300) as http,
    ):
        began = time.perf_counter()
        process = subprocess.Popen([*map(str, command), "--port", str(port)], stderr=log)
        try:
            while True:
                if process.poll() is not None:
                    sys.exit(f"The server ended at its start:\n{Path(log.name).read_text()}")
                with suppress(httpx.TransportError):
                    if http.get("/readyz").status_code != 503:
                        break
                time.sleep(0.01)
            http.url, http.pid, http.started_in = str(http.base_url), process.pid, time.perf_counter() - began
            http.log = Path(log.name)
            yield http
        finally:
            process.terminate()
            process.wait()


def serving(*arguments):
    return running(*FIRTH, "serve", *arguments)


def serving_peer(name):
    options = ["--app-dir", HERE, "--factory", f"serving_peers:{name}", "--no-access-log"]
    return running(sys.executable, "-m", "uvicorn", *options)
