"""One suite for a local model, the client and the asynchronous client."""

import asyncio
import json
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

import firth
from firth.queries.answers import to_json
from firth.queries.catalog import QUERIES


class Awaited:
    def __init__(self, client, runner):
        self._client, self._runner = client, runner

    def __getattr__(self, name):
        return lambda *args, **kwargs: self._runner.run(getattr(self._client, name)(*args, **kwargs))


@pytest.fixture(scope="module", params=["local", "client", "async"])
def model(request, server, builtin):
    if request.param == "local":
        yield builtin
    elif request.param == "client":
        with firth.connect(server.url) as client:
            yield client
    else:
        with asyncio.Runner() as runner:
            client = Awaited(firth.connect(server.url, asynchronous=True), runner)
            yield client
            client.close()


def cosine(a, b):
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def test_analogy(model):
    results = model.analogy("man", "king", "woman", 3)
    assert (len(results), results[0].word, type(results[0])) == (3, "queen", firth.Hit)
    assert [asked.word for asked in results.inputs] == ["man", "king", "woman"]


def test_vectors_arrive_bit_for_bit(model, builtin):
    vector = model.vector("cat")
    assert vector.dtype == np.float32
    assert vector.tobytes() == builtin.vector("cat").tobytes()


def test_similarity_is_the_cosine(model):
    expected = cosine(model.vector("cat"), model.vector("dog"))
    assert model.similarity("cat", "dog") == pytest.approx(expected, abs=1e-5)


def test_neighbors_take_an_array_and_any_sequence(model):
    assert model.neighbors(model.vector("cat"), k=1)[0].word == "cat"
    found = model.neighbors("cat", within=("dog", "treaty", "qzxvkj"))
    assert ([hit.word for hit in found], found.missing) == (["dog", "treaty"], ["qzxvkj"])
    assert model.neighbors("cat", within=[]) == []


def test_an_answer_too_large_to_write_at_once(model, builtin):
    words = list(builtin)[:400]
    padded = model.vectors([words, words[:2]])
    assert padded.lengths.tolist() == [400, 2]
    np.testing.assert_array_equal(padded.vectors[0], [builtin.vector(word) for word in words])
    assert not padded.vectors[1, 2:].any()


def test_an_unknown_word_is_a_key_error_with_suggestions(model, builtin):
    with pytest.raises(KeyError) as local:
        builtin.vector("goverment!", unknown="error")
    with pytest.raises(firth.UnknownWordError) as caught:
        model.vector("goverment!", unknown="error")
    assert vars(caught.value) == vars(local.value)


@pytest.mark.parametrize(
    ("arguments", "kind"),
    [
        ({"word": "cat", "k": 0}, firth.InputError),
        ({"word": "cat", "k": 1001}, firth.LimitError),
        ({"word": 7.5}, firth.InputError),
        ({"word": "\ud800"}, firth.InputError),
        ({"word": "cat", "min_score": float("nan")}, firth.InputError),
        ({"word": "cat", "colour": "red"}, firth.InputError),
        ({"vector": [1, 2]}, firth.InputError),
        ({"positive": ["cat"], "negative": ["cat"]}, firth.ZeroVectorError),
    ],
)
def test_errors_keep_their_class(model, arguments, kind):
    with pytest.raises(firth.FirthError) as caught:
        model.neighbors(**arguments)
    assert type(caught.value) is kind


def test_a_batch_keeps_its_order(model):
    queries = [{"word": "cat"}, {"word": "qzxvkj"}, {"k": -1}, "cat", {"word": "king", "k": 2, "exact": True}]
    cat, unknown, invalid, malformed, king = model.batch("neighbors", iter(queries))
    assert (cat.results, king.value) == (model.neighbors("cat"), model.neighbors("king", 2, exact=True))
    assert [type(error) for error in (unknown, invalid, malformed)] == [
        firth.UnknownWordError,
        firth.InputError,
        firth.InputError,
    ]
    assert model.batch("vector", []) == []


def test_info(model, builtin):
    assert to_json(model.info()) == to_json(builtin.info())


@pytest.mark.parametrize("name", QUERIES)
def test_every_query_answers_alike(model, builtin, example, name):
    def outcome(asker):
        try:
            answer = asker.ask(name, **example(name))
            return type(answer), type(answer.value), to_json(answer)
        except firth.FirthError as error:
            return type(error), str(error)

    assert outcome(model) == outcome(builtin)


def test_the_model_the_version_and_the_policy_go_with_each_request(server, builtin):
    with firth.connect(server.url + "/", model="builtin", version=builtin.version, unknown="error") as client:
        with pytest.raises(firth.UnknownWordError):
            client.vector("goverment!")
        assert client.ask("vector", "cat", unknown="estimate").inputs[0].source == "exact"
    with pytest.raises(firth.VersionError, match=builtin.version):
        firth.connect(server.url, version="0").vector("cat")
    with pytest.raises(firth.UnknownModelError, match="builtin"):
        firth.connect(server.url, model="other").info()


@pytest.mark.parametrize("url", ["localhost:8000", "", "ftp://localhost", "http://", "http://localhost?k=1"])
def test_a_malformed_url_is_refused(url):
    with pytest.raises(firth.InputError, match="http://localhost:8000"):
        firth.connect(url)


def test_a_local_model_does_not_import_httpx():
    code = "import firth, sys; firth.open().vector('cat'); assert 'httpx' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.fixture(params=[False, True], ids=["client", "async"])
def scripted(request):
    """A client of a server that plays the given replies: a status, "hang up", "stall" or "html"."""
    script, times, ended = [], [], threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.rfile.read(int(self.headers["content-length"]))
            times.append(time.monotonic())
            step = script.pop(0)
            if step == "stall":
                ended.wait()
            if step in ("stall", "hang up"):
                return
            self.send_response(200 if step == "html" else step)
            if step == 429:
                self.send_header("Retry-After", "1")
            self.end_headers()
            answers = {"answers": [{"inputs": [], "score": 0.5, "metric": "cosine"}]}
            self.wfile.write(json.dumps(answers).encode() if step == 200 else b"<html>")

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock, asyncio.Runner() as runner:
        threading.Thread(target=mock.serve_forever, args=(0.01,)).start()

        def connect(*steps, **options):
            script.extend(steps)
            client = firth.connect(
                f"http://127.0.0.1:{mock.server_port}", asynchronous=request.param, **options
            )
            return (Awaited(client, runner) if request.param else client), times

        yield connect
        ended.set()
        mock.shutdown()


def test_retries_wait_as_long_as_they_are_told(scripted):
    client, times = scripted("hang up", 503, 429, 200)
    assert client.similarity("a", "b") == 0.5
    assert times[3] - times[2] >= 1


@pytest.mark.parametrize(
    ("steps", "kind", "message"),
    [
        ((503, 503), firth.UnavailableError, "503"),
        (("hang up", 429), firth.OverloadedError, "429"),
        ((500,), firth.ServerError, "500"),
        (("html",), firth.ServerError, "does not answer as firth"),
    ],
)
def test_retries_end(scripted, steps, kind, message):
    client, times = scripted(*steps, retries=1)
    with pytest.raises(kind, match=message):
        client.similarity("a", "b")
    assert len(times) == len(steps)


def test_a_silent_server_times_out(scripted):
    client, _ = scripted("stall", timeout=0.1)
    with pytest.raises(firth.ServerError, match=r"did not answer in 0\.1 s"):
        client.similarity("a", "b")


def test_a_client_has_a_models_size_version_and_indexing(server, builtin):
    with firth.connect(server.url) as client:
        assert (client.dim, client.version, len(client)) == (builtin.dim, builtin.version, len(builtin))
        assert [word in client for word in ("cat", "Cat", "missispi", "", None)] == [True] + [False] * 4
        for key in ("cat", ["cat", "dog"], []):
            np.testing.assert_array_equal(client[key], builtin[key], strict=True)


def test_a_list_of_integers_is_ids_or_a_vector_as_for_a_local_model(serve, make_model, tmp_path):
    local = make_model(list(range(40)), dim=8, items=True)
    with firth.connect(serve(tmp_path / "model.firth").url) as client:
        for name, values in [("positive", [1, 2]), ("vector", [1.0] + [0] * 7)]:
            assert client.neighbors(values) == local.neighbors(values) == local.neighbors(**{name: values})
        with pytest.raises(firth.InputError, match="ids or a vector"):
            client.neighbors([*range(8)])
