"""The application in other people's programs."""

import gc
import logging
import re
import shutil
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest
from fastapi import FastAPI
from fastapi.testclient import TestClient

import firth
from firth.queries.catalog import QUERIES
from firth.text.encoder import TextEncoder
from firth_server import create_app
from firth_server.models.registry import Entry, Registry
from firth_server.runtime.cache import Cache
from firth_server.runtime.metrics import Metrics
from firth_server.settings import AppSettings

KEY = {"authorization": "Bearer secret"}


def test_it_is_a_fastapi_application_with_every_route(builtin):
    app = create_app()
    assert type(app) is FastAPI
    assert {query.path for query in QUERIES.values()} < {route.path for route in app.routes}
    assert "/neighbors" in app.openapi()["paths"]
    queries = [{"word": word, "exact": True} for word in list(builtin)[:100]]
    for _ in range(2):  # Each time has an event loop and a lifespan of its own.
        with TestClient(app) as client:
            assert len(client.post("/neighbors", json={"queries": queries}).json()["answers"]) == 100
            assert client.get("/similarity?a=cat&b=dog").json()["version"] == builtin.version


def test_a_mounted_application_checks_keys_swaps_and_tidies_up(tmp_path, publish, eventually, caplog):
    caplog.set_level(logging.INFO)
    publish(path := tmp_path / "small.firth")
    parent = FastAPI()
    parent.mount("/words", create_app(str(path), api_keys=["secret"], cache=tmp_path / "cache", poll=0.01))
    client = TestClient(parent)
    statuses = [client.get(f"/words{path}").status_code for path in ("/info", "/readyz", "/docs", "/")]
    assert statuses == [401, 200, 200, 200]
    assert client.get("/words/v1/models/other", headers=KEY).json()["error"]["code"] == "unknown_model"
    for seed in (1, 2):
        version = publish(path, seed)
        eventually(lambda v=version: client.get("/words/info", headers=KEY).json()["version"] == v)
    metrics = client.get("/words/metrics", headers=KEY).text
    assert {'route="/info"', 'route="/v1/models/{model}"'} < set(re.findall('route=".*?"', metrics))
    assert "model opened" in caplog.text
    parent = client = None
    eventually(lambda: gc.collect() >= 0 and not list((tmp_path / "cache").iterdir()))


def test_stopping_waits_for_the_threads_that_write_in_the_cache(tmp_path, monkeypatch):
    """A worker's process ends as soon as it has stopped, so nothing can be tidied later."""
    begun, ended = threading.Event(), threading.Event()

    def refresh(registry):
        begun.set()
        time.sleep(0.2)
        registry.entries[registry.default].snapshots.mark_bad("a stamp")
        ended.set()

    monkeypatch.setattr(Registry, "refresh", refresh)
    with TestClient(create_app(cache=tmp_path)):
        assert begun.wait(60)
    assert ended.is_set()
    assert not list(tmp_path.iterdir())


def test_the_tables_for_texts_are_loaded_only_where_texts_are_asked(tmp_path, publish):
    publish(path := tmp_path / "m.firth")
    entry = Entry("m", path, cache := Cache(tmp_path), AppSettings(), Metrics(cache, shared=False))
    loaded = []
    for seed in (1, 2, 3):
        version = publish(path, seed)
        entry.update()
        assert entry.served.model.version == version
        loaded.append(entry.served.model.space.has_loaded(TextEncoder))
        entry.served.model.neighbors("w1") if seed == 1 else entry.served.model.encode("w1 w2")
    assert loaded == [False, False, True]


def test_options_come_from_the_environment_unless_they_are_given(monkeypatch):
    monkeypatch.setenv("FIRTH_API_KEYS", "other,secret")
    monkeypatch.setenv("FIRTH_UNKNOWN", "estimate")
    client = TestClient(create_app(unknown="error"))
    assert [client.get("/vector?word=catz1", headers=key).status_code for key in ({}, KEY)] == [401, 404]
    with pytest.raises(firth.InputError, match="port: There is no such parameter"):
        create_app(port=80)


def test_the_guides_example_runs(tmp_path):
    guide = (
        (Path(__file__).parents[2] / "docs/http.md").read_text().partition("## In your own application")[2]
    )
    example = re.search(r"```python\n(.*?)```", guide, re.S)[1]
    subprocess.run([sys.executable, "-c", example], check=True, cwd=tmp_path)


@pytest.mark.system
def test_swagger_ui_needs_no_other_host(server):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        foreign = []
        page.route(
            lambda url: not url.startswith(server.url), lambda r: (foreign.append(r.request.url), r.abort())
        )
        page.goto(f"{server.url}/docs")
        page.click("#operations-Operations-models button")
        page.click("text=Try it out")
        page.click("text=Execute")
        page.wait_for_selector(".live-responses-table >> text=builtin")
        assert foreign == []
