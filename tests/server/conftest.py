"""Real `firth serve` processes, each on a free port and with a cache folder of its own."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import firth
from firth.queries.catalog import QUERIES


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "It did not happen in time."
        time.sleep(0.01)
    return result


class Server:
    def __init__(self, folder, *arguments, env=None, cwd=None, program=(sys.executable, "-m", "firth_cli")):
        self.cache, self._log = folder / "cache", folder / "log"
        clean = {name: value for name, value in os.environ.items() if not name.startswith("FIRTH_")}
        environment = clean | {"FIRTH_PORT": "0", "FIRTH_CACHE": str(self.cache)} | (env or {})
        with self._log.open("wb") as log:
            command = [*map(str, program), "serve", *map(str, arguments)]
            self.process = subprocess.Popen(
                command, stderr=log, env=environment, cwd=cwd or folder, process_group=0
            )
        self.url = eventually(self._listening)
        self.http = httpx.Client(base_url=self.url, timeout=120, trust_env=False)

    def _listening(self):
        assert self.process.poll() is None, self.log_text()
        return '"listening"' in self.log_text() and self.log("listening")[0]["url"]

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

    def write(path, seed=0, words=50, dim=8, **options):
        vectors = np.random.default_rng(seed).standard_normal((words, dim), np.float32)
        firth.write(path, [f"w{row}" for row in range(words)], vectors, index="none", **options)
        return firth.open(path).version

    return write


@pytest.fixture(scope="session")
def example():
    """Plausible parameters for any query, from its declaration."""

    def parameters(name):
        words = iter(["king", "woman", "paris", "river", "music", "red", "cat", "war", "salt"] * 3)
        schema = QUERIES[name].parameters.model_json_schema()
        needed = schema.get("required") or list(schema["properties"])[:1]
        needed = [key for key in needed if schema["properties"][key].get("type") != "integer"]
        listed = {key for key in needed if schema["properties"][key].get("type") == "array"}
        return {key: [next(words) for _ in range(3)] if key in listed else next(words) for key in needed}

    return parameters


class Load:
    """Threads that each call `ask(http)` without pause, on a connection of their own."""

    def __init__(self, url, ask, threads=4):
        self.results, self._stop = [], threading.Event()
        self._pool = ThreadPoolExecutor(threads)
        self._callers = [self._pool.submit(self._call, url, ask) for _ in range(threads)]

    def _call(self, url, ask):
        with httpx.Client(base_url=url, timeout=120, trust_env=False) as http:
            while not self._stop.is_set():
                self.results.append(ask(http))

    def wait_for(self, more):
        goal = len(self.results) + more
        eventually(lambda: len(self.results) >= goal or any(caller.done() for caller in self._callers))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._pool.shutdown()
        for caller in self._callers:
            caller.result()


@pytest.fixture(scope="session")
def load():
    return Load
