"""Real `firth serve` processes, each on a free port and with a cache folder of its own."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import firth


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.01)
    return result


class Server:
    def __init__(self, folder, *arguments, env=None, program=(sys.executable, "-m", "firth_cli")):
        self.cache, self._log = folder / "cache", folder / "log"
        clean = {name: value for name, value in os.environ.items() if not name.startswith("FIRTH_")}
        environment = clean | {"FIRTH_PORT": "0", "FIRTH_CACHE": str(self.cache)} | (env or {})
        with self._log.open("wb") as log:
            command = [*map(str, program), "serve", *map(str, arguments)]
            self.process = subprocess.Popen(command, stderr=log, env=environment, cwd=folder, process_group=0)
        self.url = eventually(self._listening)
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def _listening(self):
        assert self.process.poll() is None, self.log_text()
        return next((line["url"] for line in self.log("listening")), None)

    def get(self, path, headers=None, **parameters):
        return self.http.get(path, params=parameters or None, headers=headers)

    def post(self, path, queries, headers=None, **shared):
        return self.http.post(path, json={"queries": queries, **shared}, headers=headers)

    def log_text(self):
        return self._log.read_text()

    def log(self, event):
        """Also proves that every line is JSON."""
        lines = map(json.loads, self.log_text().split("\n")[:-1])
        return [line for line in lines if line["event"] == event]

    def metric(self, name, **labels):
        families = text_string_to_metric_families(self.get("/metrics").raise_for_status().text)
        samples = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in samples if labels.items() <= sample.labels.items())

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()


def _servers(tmp_path_factory):
    started = []

    def start(*arguments, **options):
        started.append(Server(tmp_path_factory.mktemp("server"), *arguments, **options))
        return started[-1]

    yield start
    for server in started:
        server.http.close()
        server.kill()
    for server in started:
        assert not server.log("fault"), server.log("fault")


@pytest.fixture
def serve(tmp_path_factory):
    """`serve(*arguments, env=…)` starts a server that lasts for the test."""
    yield from _servers(tmp_path_factory)


@pytest.fixture(scope="module")
def serve_for_module(tmp_path_factory):
    yield from _servers(tmp_path_factory)


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """`firth serve` with no arguments."""
    for start in _servers(tmp_path_factory):
        yield start()


@pytest.fixture(scope="session", name="eventually")
def eventually_fixture():
    """Waits until a function gives something true, and returns that."""
    return eventually


@pytest.fixture(scope="session")
def publish():
    """Writes a model of the words w0, w1, …, whose vectors depend on the seed, and returns its version."""

    def write(path, seed=0, words=50, dim=8):
        vectors = np.random.default_rng(seed).standard_normal((words, dim), np.float32)
        firth.write(path, [f"w{row}" for row in range(words)], vectors, index="none")
        return firth.open(path).version

    return write
