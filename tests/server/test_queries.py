import io
import json
import socket

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth.queries.answers import to_json
from firth.queries.catalog import QUERIES

NPY = {"accept": "application/x-npy"}


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()


def test_the_first_thing_a_newcomer_tries(server, builtin):
    assert server.url.startswith("http://127.0.0.1:")
    answer = server.http.get("/analogy?a=man&b=king&c=woman").json()
    assert (answer["model"], answer["version"]) == ("builtin", builtin.version)
    assert answer["inputs"][0] == {"word": "man", "source": "exact", "based_on": []}
    assert [len(answer["results"]), answer["results"][0]["word"]] == [10, "queen"]


@pytest.mark.parametrize("name", QUERIES)
def test_get_post_and_python_agree(server, builtin, example, name):
    path, given = QUERIES[name].path, example(name)
    single, (batched,) = server.get(path, **given), server.post(path, [given]).json()["answers"]
    assert batched == (single.json() if single.is_success else {"error": single.json()})
    (local,) = builtin.batch(name, [given])
    if isinstance(local, firth.FirthError):
        assert single.json()["detail"] == str(local)
    else:
        assert single.json() == {"model": "builtin", "version": builtin.version, **json.loads(to_json(local))}


def test_a_list_repeats_its_name(server):
    answer = server.http.get("/neighbors?positive=king&positive=woman&negative=man&k=1").json()
    assert answer["results"][0]["word"] == "queen"


@pytest.mark.parametrize("word", ["a&b=c", "c++ /x", "100%", "नमस्ते", "<script>", "a\nb", "a\0"])
def test_words_arrive_as_typed(server, word):
    answer = server.get("/vector", word=word, unknown="error").json()
    assert (answer["inputs"][0] if "inputs" in answer else answer)["word"] == word


@pytest.mark.parametrize(
    ("word", "expected"),
    [
        ("naïve+café".encode(), '"word":"naïve café"'),
        (b"caf\xe9", "not UTF-8"),
        (b"x" * 200_000, '"status":414'),
    ],
    ids=["as curl sends it", "Latin-1", "too long"],
)
def test_urls_that_no_client_library_would_send(server, word, expected):
    with socket.create_connection(("127.0.0.1", server.http.base_url.port)) as connection:
        connection.sendall(b"GET /vector?word=%s HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n" % word)
        assert expected in connection.makefile("rb").read().decode()


def test_a_caller_that_waits_for_100_continue_gets_it_and_then_a_whole_reply(server):
    body = b'{"queries": []}'
    with socket.create_connection(("127.0.0.1", server.http.base_url.port), timeout=60) as connection:
        connection.sendall(b"POST /vector HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 15\r\n\r\n")
        assert connection.recv(4096).startswith(b"HTTP/1.1 100 ")
        connection.sendall(body)
        assert connection.recv(4096).endswith(b'{"answers":[]}')


def test_an_unknown_word_is_404_with_suggestions(server):
    found = problem(server.get("/vector", word="governmentt", unknown="error"), 404)
    assert (found["type"], found["word"]) == ("urn:firth:unknown-word", "governmentt")
    assert "government" in found["suggestions"]


@pytest.mark.parametrize(
    ("target", "status", "message"),
    [
        ("/vector", 422, "word: Field required"),
        ("/vector?word=", 422, "at least 1 character"),
        ("/vector?word=a&word=b", 422, "given twice"),
        ("/vector?word=%ff", 422, "not UTF-8"),
        ("/vector?word=%ed%a0%80", 422, "not UTF-8"),
        ("/vector?word=" + "x" * 2001, 422, "at most 2000"),
        ("/neighbors?word=cat&topn=5", 422, "topn: There is no such parameter"),
        ("/neighbors?word=cat&k=1001", 422, "1000"),
        ("/neighbors?word=cat&min_score=nan", 422, "finite"),
        ("/vector?word=cat&version=0", 409, "leave version out"),
        ("/vector?word=cat&model=other", 404, "Served: builtin"),
        ("/info?self=1", 422, "no such parameter"),
        ("/info?version=0", 409, "leave version out"),
        ("/vector/cat", 404, "no such route"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_get_says_what_is_wrong(server, target, status, message):
    assert message in problem(server.http.get(target), status)["detail"]


@pytest.mark.parametrize(
    "body",
    [
        b"",
        b"{",
        b"[]",
        b"null",
        b'{"word":"cat"}',
        b'{"queries":{}}',
        b'{"queries":[],"self":1}',
        b"\xff\xfe{\0",
        b'{"queries":[],"model":1}',
        b'{"queries":[{"k":NaN}]}',
        b'{"queries":[{"word":"\\ud800"}]}',
        b"[" * 5000,
    ],
    ids=lambda body: body[:30],
)
def test_a_malformed_body_is_422(server, body):
    problem(server.http.post("/neighbors", content=body), 422)


def test_a_body_may_have_a_byte_order_mark_and_any_content_type(server):
    response = server.http.post("/vector", content='\ufeff{\r\n"queries": [{"word": "cat"}]}\r\n'.encode())
    assert response.json()["answers"] == [server.get("/vector", word="cat").json()]


def test_each_query_of_a_batch_has_its_own_outcome(server, builtin):
    cat = {"word": "cat"}
    queries = [cat, {"word": 1990}, {"word": "qzxvkj"}, None, cat | {"model": "other"}, cat | {"model": []}]
    queries += [cat | {"version": "0"}, cat | {"model": "builtin", "version": builtin.version}]
    answers = server.post("/vector", queries).json()["answers"]
    assert [a["error"]["status"] if "error" in a else 200 for a in answers] == [
        200,
        422,
        404,
        422,
        404,
        422,
        409,
        200,
    ]


def test_the_model_and_version_of_a_whole_batch(server):
    problem(server.post("/vector", [{"word": "cat"}], version="0"), 409)
    problem(server.post("/vector?model=other", [{"word": "cat"}]), 404)
    problem(server.post("/vector?model=other", [{"word": "cat"}], model="builtin"), 422)
    problem(server.post("/vector?k=3", [{"word": "cat"}]), 422)


def test_a_batch_that_runs_in_steps_on_a_thread(server, builtin):
    words = list(builtin)[1000:1100]
    answers = server.post("/neighbors", [{"word": word, "k": 3, "exact": True} for word in words]).json()[
        "answers"
    ]
    assert [[hit["word"] for hit in answer["results"]] for answer in answers] == [
        [hit.word for hit in builtin.neighbors(word, 3, exact=True)] for word in words
    ]


def test_vectors_as_npy(server, builtin):
    words = [*list(builtin)[:999], "CAT"]
    response = server.post("/vector", [{"word": word} for word in words], NPY)
    assert response.headers["content-type"] == "application/x-npy"
    assert (response.headers["firth-version"], response.headers["firth-inexact"]) == (builtin.version, "1")
    array = np.load(io.BytesIO(response.content))
    assert array.dtype == np.float32
    np.testing.assert_array_equal(array, [builtin.vector(word) for word in words])
    assert np.load(io.BytesIO(server.get("/vector", NPY, word="cat").content)).shape == (builtin.dim,)


def test_an_array_never_hides_an_error(server):
    found = problem(server.post("/vector", [{"word": "cat"}, {"word": "qzxvkj"}], NPY), 404)
    assert (found["word"], found["detail"][:10]) == ("qzxvkj", "queries.1:")
    problem(server.post("/vectors", [{"sequences": ["a"]}, {"sequences": ["a cat"]}], NPY), 422)
    problem(server.get("/neighbors", NPY, word="cat"), 406)


@pytest.mark.parametrize(
    ("accept", "kind"),
    [
        ("application/json, application/x-npy;q=0.5", "json"),
        ("application/x-npy;q=0", "json"),
        ("application/json;q=0.1, Application/X-NPY", "x-npy"),
        ("text/html,*/*;q=0.8", "json"),
    ],
)
def test_accept_is_weighed(server, accept, kind):
    assert (
        server.get("/vector", {"accept": accept}, word="cat").headers["content-type"] == f"application/{kind}"
    )


@pytest.mark.parametrize("method", ["PUT", "DELETE", "PATCH"])
@pytest.mark.parametrize("path", ["/vector", "/models"])
def test_no_route_changes_anything(server, method, path):
    response = server.http.request(method, path)
    problem(response, 405)
    assert "GET" in response.headers["allow"]


def test_limits(server):
    assert "10,000" in problem(server.post("/vector", [{}] * 10_001), 422)["detail"]
    assert "adds up" in problem(server.post("/neighbors", [{"word": "a", "k": 1000}] * 1001), 422)["detail"]
    problem(server.http.post("/vector", content=b" " * (8 << 20) + b"{}"), 413)
    problem(server.http.post("/vector", content=(b" " * (1 << 20) for _ in range(9))), 413)


ANYTHING = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just("cat"),
    lambda inner: st.lists(inner, max_size=3),
    max_leaves=4,
)


@given(st.data())
def test_no_input_gives_a_500(server, data):
    query = data.draw(st.sampled_from(list(QUERIES.values())))
    names = st.sampled_from([*query.parameters.model_fields, "model", "version"])
    queries = data.draw(st.lists(st.dictionaries(names, ANYTHING, max_size=4), max_size=5))
    response = server.http.post(query.path, content=json.dumps({"queries": queries}))
    assert response.status_code in (200, 422)


def test_the_openapi_document_has_every_query(server):
    document = server.get("/openapi.json").json()
    for query in QUERIES.values():
        operations = document["paths"][query.path]
        names = [parameter["name"] for parameter in operations["get"]["parameters"]]
        assert (names, list(operations)) == (
            [*query.parameters.model_fields, "model", "version"],
            ["get", "post"],
        )
    assert "url: 'openapi.json'" in server.get("/docs").text
