"""What `serving.py` compares the server with: other libraries, as people put them behind FastAPI."""

import numpy as np
from fastapi import FastAPI, HTTPException
from pydantic import BaseModel

import firth
from inputs import large_model


def gensim():
    from gensim.models import KeyedVectors

    model, app = firth.open(large_model()), FastAPI()
    vectors = KeyedVectors(model.dim)
    vectors.add_vectors(list(model), model.space.vectors[:])

    @app.get("/empty")
    async def empty(word: str) -> dict[str, str]:
        return {}

    @app.get("/neighbors")
    def neighbors(word: str) -> list[tuple[str, float]]:
        if word not in vectors:
            raise HTTPException(404)
        return vectors.most_similar(word)

    return app


class Texts(BaseModel):
    input: list[str]


def wordpiece_model2vec(dim):
    """model2vec with the kind of tokeniser that its published models have. The rows' values cost nothing."""
    from huggingface_hub import hf_hub_download
    from model2vec import StaticModel
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(
        hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json")
    )
    tokenizer.no_padding()
    tokenizer.no_truncation()
    rows = np.random.default_rng(0).standard_normal((tokenizer.get_vocab_size(), dim), np.float32)
    return StaticModel(rows, tokenizer, normalize=True)


def model2vec():
    model, app = wordpiece_model2vec(firth.open().dim), FastAPI()

    @app.post("/plain")
    def plain(texts: Texts):
        vectors = model.encode(texts.input).tolist()
        return {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]}

    @app.post("/tuned")
    async def tuned(texts: Texts) -> list[list[float]]:
        """`async` saves the move to a thread, and the declared type lets pydantic write the JSON."""
        return model.encode(texts.input).tolist()

    return app
