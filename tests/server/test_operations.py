"""Keys, logs, metrics, prefixes, starting and stopping."""

import os
import signal
import socket
import time
from urllib.parse import urljoin, urlsplit

import httpx
import pytest

import firth
from firth_server import create_app
from firth_server.models.sources import Sources
from firth_server.runtime.cache import Cache
from firth_server.settings import ServeSettings

KEY = {"authorization": "Bearer second-secret"}
SITE = "https://example.com"


@pytest.fixture(scope="module")
def guarded(serve_for_module, tmp_path_factory, publish):
    publish(path := tmp_path_factory.mktemp("models") / "small.firth")
    options = ["--root-path", "vectors/", "--unknown", "error", "--log-queries"]
    return serve_for_module(
        "--cors-origins", f"{SITE}/", path, *options, env={"FIRTH_API_KEYS": "first-secret, second-secret"}
    )


def test_every_route_but_the_probes_needs_a_key(guarded):
    paths = guarded.get("/openapi.json").json()["paths"]
    for path, operations in paths.items():
        for method, operation in operations.items():
            response = guarded.http.request(method, path)
            assert response.status_code == (200 if path in ("/healthz", "/readyz") else 401), path
            assert ("security" in operation) == ("www-authenticate" in response.headers)
    assert {"/metrics", "/models", "/v1/models", "/v1/embeddings", "/vector"} < set(paths)
    public = ("/", "/explorer/app.js", "/docs", "/docs/swagger-ui-bundle.js")
    assert {guarded.get(path).status_code for path in public} == {200}


@pytest.mark.parametrize(
    "path", ["/models%0A", "/models/", "//models", "/docs/%2E%2E/models", "/docs%0A", "/new"]
)
def test_a_path_that_is_not_listed_as_public_needs_a_key(guarded, path):
    assert httpx.get(guarded.url + path).status_code == 401


@pytest.mark.parametrize("keys", ["", " ", ","])
def test_a_missing_secret_stops_the_server_from_starting(shell, monkeypatch, keys):
    monkeypatch.setenv("FIRTH_API_KEYS", keys)
    with pytest.raises(firth.InputError, match=r"FIRTH_API_KEYS|api_keys"):
        create_app()
    if not keys:
        assert "FIRTH_API_KEYS is set but empty" in shell("serve", "--port", 0, code=1).stderr


@pytest.mark.parametrize(
    ("header", "status"),
    [
        (b"Bearer first-secret", 200),
        (b"bearer second-secret", 200),
        (b"Bearer first-secre", 401),
        (b"Bearer", 401),
        (b"Basic first-secret", 401),
        (b"Bearer \xff", 401),
    ],
)
def test_keys(guarded, header, status):
    assert guarded.get("/vector", {b"authorization": header}, word="w0").status_code == status


def test_the_client_sends_its_key(guarded):
    assert firth.connect(guarded.url, api_key="first-secret\n").info().words == 50
    with pytest.raises(firth.UnauthorizedError):
        firth.connect(guarded.url).vector("w0")


def test_a_prefix_works_whether_or_not_the_proxy_strips_it(guarded):
    bare = guarded.url.removesuffix("/vectors")
    for base in (guarded.url, bare):
        assert httpx.get(f"{base}/vectors?sequences=w0", headers=KEY).json()["lengths"] == [1]
        assert httpx.get(f"{base}/models", headers=KEY).json()["models"][0]["name"] == "small"
        assert httpx.get(f"{base}/openapi.json").json()["servers"] == [{"url": "/vectors"}]
        assert httpx.get(f"{base}/explorer/app.js").status_code == 200
    assert httpx.get(f"{guarded.url}/vectors/models", headers=KEY).status_code == 404


def test_the_document_finds_its_server_behind_an_undeclared_prefix(server):
    (entry,) = server.get("/openapi.json").json()["servers"]
    assert urljoin(f"{SITE}/words/openapi.json", entry["url"]) == f"{SITE}/words/"


@pytest.mark.parametrize("path", ["/readyz", "/vector?word=cat", "/explorer/app.js"])
def test_head_is_a_get_with_no_body(server, path):
    head, whole = server.http.head(path), server.http.get(path)
    assert (head.status_code, head.content) == (200, b"")
    assert head.headers["content-type"] == whole.headers["content-type"]
    assert int(head.headers["content-length"]) == len(whole.content)


def test_cors_is_off_unless_asked_for(server, guarded):
    allowed = "access-control-allow-origin"
    assert allowed not in server.get("/models", {"origin": SITE}).headers
    assert allowed not in guarded.get("/models", {"origin": "https://example.org"}).headers
    assert guarded.get("/models", {"origin": SITE}).headers[allowed] == SITE
    asks = {"access-control-request-method": "POST", "access-control-request-headers": "authorization"}
    assert guarded.http.options("/vector", headers={"origin": SITE, **asks}).status_code == 200


def test_the_log_has_request_ids_and_no_words_or_keys(server, guarded, eventually):
    def line_of(server, response):
        wanted = response.headers["x-request-id"]
        return eventually(lambda: [line for line in server.log("request") if line["request_id"] == wanted])[0]

    server.get("/zyzzyva")
    server.post("/vector", [{"word": "zyzzyva"}], KEY)
    line = line_of(
        server, server.get("/vector", {"x-request-id": "trace-1"}, word="zyzzyva", unknown="error")
    )
    assert [line[key] for key in ("request_id", "route", "status", "model")] == [
        "trace-1",
        "/vector",
        404,
        "builtin",
    ]
    assert "zyzzyva" not in server.log_text() + server.get("/metrics").text
    assert server.get("/healthz", {"x-request-id": 'a" b'}).headers["x-request-id"].isalnum()
    assert line_of(guarded, guarded.get("/vector", KEY, word="w1"))["query"] == "word=w1"
    assert "secret" not in server.log_text() + guarded.log_text()


def test_metrics_count_requests_and_words(server, builtin):
    def counts():
        requests = server.metric(
            "firth_request_seconds_count", route="/similarity", method="GET", status="200"
        )
        sources = ("exact", "normalized", "unknown")
        return [requests, *(server.metric("firth_words_total", model="builtin", source=s) for s in sources)]

    before = counts()
    server.get("/similarity", a="cat", b="DOG")
    server.get("/vector", word="qzxvkj")
    server.post("/neighbors", [{"word": "cat", "exact": True}] * 50 + [{"word": "qzxvkj"}])
    assert [after - earlier for after, earlier in zip(counts(), before, strict=True)] == [1, 51, 1, 2]
    assert server.metric("firth_model_info", model="builtin", version=builtin.version) == 1


def test_the_age_is_the_served_files_until_a_good_one_replaces_it(serve, tmp_path, publish, eventually):
    publish(path := tmp_path / "nightly.firth")
    os.utime(path, (0, time.time() - 90_000))
    server = serve(tmp_path)

    def age():
        return server.metric("firth_model_age_seconds", model="nightly")

    assert age() == pytest.approx(90_000, abs=100)
    server.get("/info").raise_for_status()
    path.write_bytes(b"half a file")
    eventually(lambda: server.metric("firth_model_rejected"))
    assert age() == pytest.approx(90_000, abs=100)
    path.unlink()
    publish(path, seed=1)
    eventually(lambda: 0 < age() < 100)


def test_sigterm_drains_and_a_crash_is_tidied_up_after(serve, tmp_path, publish, eventually):
    publish(tmp_path / "small.firth")
    options = [tmp_path, "--cache", shared := tmp_path / "cache"]
    crashed = serve(*options)
    crashed.get("/info")
    crashed.kill()
    assert list(shared.rglob("*.firth"))

    server, body = serve(*options, "--drain", 1), b'{"queries": [{"word": "w0"}]}'
    assert not list(shared.rglob("*.firth"))
    assert server.get("/readyz").status_code == 200
    with socket.create_connection(("127.0.0.1", urlsplit(server.url).port)) as slow:
        slow.sendall(b"POST /vector HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % len(body))
        server.process.terminate()
        eventually(lambda: server.get("/readyz").status_code == 503)
        assert server.get("/healthz").status_code == 200
        with pytest.raises(httpx.TransportError):
            eventually(lambda: not server.get("/healthz"))
        slow.sendall(body)
        assert b'"vector":[' in slow.makefile("rb").read()
    assert (server.process.wait(60), list(shared.iterdir())) == (0, [])


def test_no_worker_is_ready_again_after_sigterm(serve, tmp_path, publish, eventually):
    publish(tmp_path / "small.firth")
    server, fresh = serve(tmp_path, "--workers", 2, "--drain", 2), {"connection": "close"}
    eventually(lambda: len(server.log("worker started")) == 2 and server.get("/readyz", fresh).is_success)
    first, _ = (line["pid"] for line in server.log("worker started"))
    os.kill(first, signal.SIGSTOP)  # The supervisor now waits for this worker, and passes on no signal.
    time.sleep(0.6)
    server.process.terminate()
    eventually(lambda: server.get("/readyz", fresh).status_code == 503, 10)
    os.kill(first, signal.SIGCONT)
    assert {server.get("/readyz", fresh).status_code for _ in range(20)} == {503}


def test_tidying_spares_live_servers_and_other_folders(tmp_path):
    (mine := tmp_path / "firth-serve-notes").mkdir()
    (live := Cache(tmp_path)).hold()
    Cache(tmp_path)
    assert live.folder.exists()
    live.release()
    assert list(tmp_path.iterdir()) == [mine]


def test_a_port_in_use_is_named(server, shell):
    port = urlsplit(server.url).port
    assert f"Cannot listen on 127.0.0.1:{port}" in shell("serve", "--port", port, code=1).stderr


def test_a_command_line_that_could_never_serve_is_refused(tmp_path, publish):
    (tmp_path / "other").mkdir()
    (tmp_path / "glove.txt").write_text("cat 0.1 0.2\n" * 9)
    for path in (tmp_path / "a.firth", tmp_path / "other" / "a.firth"):
        publish(path)
    for options, message in [
        ({"models": [tmp_path / "absent"]}, "no file or folder"),
        ({"models": [tmp_path / "glove.txt"]}, "firth convert"),
        ({"models": [tmp_path, tmp_path / "other"]}, "would both be called"),
        ({"models": [tmp_path], "default": "b"}, "Choose from: a"),
        ({"api_keys": ["key", ""]}, "api_keys"),
        ({"cors_origins": ["example.com"]}, "cors_origins"),
        ({"log_queries": True, "access_log": False}, "--log-queries"),
    ]:
        with pytest.raises(firth.FirthError, match=message):
            Sources(ServeSettings(**options))
