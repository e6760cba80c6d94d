import json

import numpy as np
import openai
import pytest

TEXTS = ["The cat sat on the mat.", "Prices rose in March"]


@pytest.fixture(scope="module")
def client(server):
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused", max_retries=0) as client:
        yield client


@pytest.mark.parametrize("options", [{}, {"encoding_format": "float"}], ids=["base64", "float"])
def test_embeddings_are_the_text_vectors(client, builtin, options):
    reply = client.embeddings.create(model="builtin", input=TEXTS, **options)
    assert (reply.model, [item.index for item in reply.data]) == ("builtin", [0, 1])
    assert reply.usage.prompt_tokens == sum(builtin.ask("text_vector", text).tokens for text in TEXTS)
    for item, text in zip(reply.data, TEXTS, strict=True):
        np.testing.assert_array_equal(np.float32(item.embedding), builtin.text_vector(text))
        assert np.linalg.norm(item.embedding) == pytest.approx(1, abs=1e-5)


def test_an_odd_text_fails_nothing(server, builtin):
    texts = ["my card was stolen", "INV-88123", "ᚠᚢᚦ", "", "👍?!", "a\0b", "\\ud83d", "cat " * 60_000]
    texts += ["dog"] * 200
    body = json.dumps({"input": [*texts, "cut \ud83d"]})
    data = server.http.post("/v1/embeddings", content=body).raise_for_status().json()["data"]
    assert [item["index"] for item in data] == list(range(len(texts) + 1))
    assert [data[index]["coverage"] for index in (0, 2, 3)] == [1, 0, 0]
    vectors = np.float32([item["embedding"] for item in data])
    np.testing.assert_array_equal(np.delete(vectors, 3, 0), builtin.encode([*filter(None, texts), "cut "]))
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1, abs=1e-5)


def test_blank_texts_share_one_vector_that_is_near_no_other(client):
    data = client.embeddings.create(model="builtin", input=["", " \n", *TEXTS]).data
    vectors = np.float32([item.embedding for item in data])
    assert vectors @ vectors[0] == pytest.approx([1, 1, 0, 0], abs=0.25)
    assert data[0].embedding == data[1].embedding


def test_half_an_emoji_fails_no_batch(server, builtin):
    texts = ["help \ud83d", "\ude00 help \\ud83d \\\ud83d", "help 😀"]
    body = json.dumps({"queries": [{"text": text} for text in texts]})
    answers = server.http.post("/text/vector", content=body).raise_for_status().json()["answers"]
    np.testing.assert_array_equal(np.float32([one["vector"] for one in answers]), builtin.encode(texts))


def test_one_string(client, builtin):
    (item,) = client.embeddings.create(model="builtin", input="cat", dimensions=builtin.dim, user="u").data
    assert len(item.embedding) == builtin.dim


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input": [1, 2]}, "Token ids"),
        ({"input": [[1, 2]]}, "Token ids"),
        ({"input": []}, "at least 1"),
        ({"input": ["cat " * 300_000] * 2}, "the limit is 2,000,000"),
        ({"input": "cat", "dimensions": 3}, "cannot be cut"),
    ],
)
def test_bad_input(client, options, message):
    with pytest.raises(openai.BadRequestError) as caught:
        client.embeddings.create(model="builtin", **options)
    assert message in caught.value.body["message"]


def test_another_models_name_is_not_answered_by_this_one(client):
    with pytest.raises(openai.NotFoundError, match="Served: builtin") as caught:
        client.embeddings.create(model="text-embedding-3-small", input="cat")
    assert caught.value.code == "unknown_model"


def test_models_are_listed(client):
    assert [model.id for model in client.models.list()] == ["builtin"]
    assert client.models.retrieve("builtin").id == "builtin"
    with pytest.raises(openai.NotFoundError, match="Served: builtin"):
        client.models.retrieve("other")
