import io
import json
import random
from pathlib import Path

import numpy as np
import pytest

import firth
from firth.model import BUILTIN
from firth.queries.answers import to_json
from firth.queries.catalog import QUERIES
from firth_trainer.classifier.training import train_classifier

NPY = {"accept": "application/x-npy"}
RELEASED = Path(__file__).parents[1] / "core/released/format-1"
# The queries that the built-in model cannot answer, with a model that can, and parameters that suit it.
SPECIAL = {
    "classify": ("topics", {"text": "soup and bread"}),
    "search": ("documents", {}),
    "relations": ("words", {"word": "large"}),
    "contexts": ("columns", {"words": ["king", "queen"]}),
}


def problem(response, status):
    assert response.status_code == status, response.text
    assert response.headers["content-type"] == "application/problem+json"
    assert response.json()["status"] == status
    return response.json()


def test_the_first_thing_a_newcomer_tries(server, builtin):
    assert server.url.startswith("http://127.0.0.1:")
    answer = server.http.get("/analogy?a=man&b=king&c=woman").json()
    assert (answer["model"], answer["version"]) == ("builtin", builtin.version)
    assert answer["inputs"][0] == {"word": "man", "source": "exact", "based_on": [], "confidence": 1}
    assert [len(answer["results"]), answer["results"][0]["word"]] == [10, "queen"]


@pytest.fixture(scope="module")
def answerable(serve_for_module, example, builtin, tmp_path_factory):
    """For a query's name: a server, the name and the file of a model that can answer it, and parameters."""
    paths = {path.stem: path for path in [BUILTIN, *sorted(RELEASED.glob("*.firth"))]}
    topics = {"food": ["bread", "soup", "rice", "cake"], "sport": ["golf", "rugby", "tennis", "hockey"]}
    examples = [(f"{a} {b}", label) for label, words in topics.items() for a in words for b in words]
    paths["topics"] = tmp_path_factory.mktemp("models") / "topics.firth"
    train_classifier(examples, builtin)[0].save(paths["topics"])
    server = serve_for_module(*paths.values())

    def find(name):
        model, changes = SPECIAL.get(name, ("builtin", {}))
        return server, model, paths[model], example(name) | changes

    return find


@pytest.mark.parametrize("name", QUERIES)
def test_get_post_and_python_agree(answerable, name):
    server, model, path, given = answerable(name)
    local, route = firth.open(path), QUERIES[name].path
    expected = {"model": model, "version": local.version, **json.loads(to_json(local.ask(name, **given)))}
    assert server.get(route, model=model, **given).raise_for_status().json() == expected
    assert server.post(route, [given], model=model).json() == {"answers": [expected]}


def test_a_list_repeats_its_name(server):
    answer = server.http.get("/neighbors?positive=king&positive=woman&negative=man&k=1").json()
    assert answer["results"][0]["word"] == "queen"


@pytest.mark.parametrize("word", ["a&b=c", "c++ /x", "100%", "नमस्ते", "<script>", "a\nb", "a\0"])
def test_words_arrive_as_typed(server, word):
    answer = server.get("/vector", word=word, unknown="error").json()
    assert (answer["inputs"][0] if "inputs" in answer else answer)["word"] == word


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
        b'{"queries":[{"word":"\\ud80"}]}',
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
    queries = [cat, {"word": 19.9}, {"word": "qzxvkj"}, None, cat | {"model": "other"}, cat | {"model": []}]
    queries += [cat | {"version": "0"}, cat | {"model": "builtin", "version": builtin.version}]
    answers = server.post("/vector", queries).json()["answers"]
    statuses = [answer["error"]["status"] if "error" in answer else 200 for answer in answers]
    assert statuses == [200, 422, 404, 422, 404, 422, 409, 200]


def test_the_model_and_version_of_a_whole_batch(server):
    problem(server.post("/vector", [{"word": "cat"}], version="0"), 409)
    problem(server.post("/vector?model=other", [{"word": "cat"}]), 404)
    problem(server.post("/vector?model=other", [{"word": "cat"}], model="builtin"), 422)
    problem(server.post("/vector?k=3", [{"word": "cat"}]), 422)


def test_a_batch_that_runs_on_a_thread(server, builtin):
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
    headers = server.get("/vector", {"accept": accept}, word="cat").headers
    assert (headers["content-type"], headers["vary"]) == (f"application/{kind}", "Accept")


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


SCALARS = [
    "",
    " ",
    "\0",
    "the",
    "qzxvkj",
    "👍",
    "a b",
    "x" * 2000,
    0,
    -1,
    1,
    1000,
    2**63,
    1e-320,
    -1e30,
    True,
]
ODD = [*SCALARS, None, {}, [], [[]], [[], ["cat"]], [None], [0, 0], ["cat"], ["cat", "cat"], ["cat", 1.5]]
ODD += [[value] * 3 for value in SCALARS[:7]]


@pytest.mark.parametrize("name", QUERIES)
def test_no_input_gives_a_500(answerable, name):
    """Each parameter of a good query takes each odd value, so that most get past the validation."""
    server, model, _, good = answerable(name)
    query, draw = QUERIES[name], random.Random(0).choice
    names = [*query.parameters.model_fields, "model", "version"]
    queries = [good | {key: value} for key in names for value in ODD]
    queries += [draw(queries) | {draw(names): draw(ODD)} for _ in range(100)]
    queries += [{key: value for key, value in good.items() if key != left_out} for left_out in good]
    reply = server.post(query.path, [good, *queries], model=model).raise_for_status()
    statuses = [answer["error"]["status"] if "error" in answer else 200 for answer in reply.json()["answers"]]
    assert (statuses[0], 422 in statuses) == (200, True)
    assert set(statuses) <= {200, 404, 409, 422}
    for key in names:
        single = server.get(query.path, **{"model": model} | good | {key: draw(SCALARS)})
        assert single.status_code in (200, 404, 409, 422), single.text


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
