"""What `serving.py` compares the server with: other libraries, as people put them behind FastAPI."""

from importlib.util import find_spec
from pathlib import Path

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


def model2vec():
    from model2vec import StaticModel
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    package, app = Path(find_spec("wordllama").origin).parent, FastAPI()
    (weights,) = load_file(next(package.rglob("*256.safetensors"))).values()
    tokenizer = Tokenizer.from_file(str(next(package.rglob("*tokenizer_config.json"))))
    model = StaticModel(weights.astype("float32"), tokenizer, normalize=True)

    @app.post("/plain")
    def plain(texts: Texts):
        vectors = model.encode(texts.input).tolist()
        return {"data": [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]}

    @app.post("/tuned")
    async def tuned(texts: Texts) -> list[list[float]]:
        """`async` saves the move to a thread, and the declared type lets pydantic write the JSON."""
        return model.encode(texts.input, use_multiprocessing=False).tolist()

    return app
