"""The routes that let an OpenAI client fetch text vectors."""

import itertools
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import FastAPI
from pydantic import BeforeValidator, Field
from starlette.types import Receive, Scope, Send

from firth.errors import InputError, UnknownWordError
from firth.formats.numbers import listed
from firth.queries.answers import to_json
from firth.queries.parameters import check_size
from firth.queries.texts import check_length
from firth.runtime import budget
from firth.runtime.settings import Settings
from firth.text.encoder import TextEncoder
from firth.text.terms import signatures
from firth_server.http.requests import MODEL, declared_size, parse_json, read_body
from firth_server.http.responses import JSON, reply
from firth_server.models.registry import Served
from firth_server.runtime.metrics import WORDS
from firth_server.service import Service

PREFIX = "/v1/"
EMBEDDINGS = "/v1/embeddings"
NUMBERS = b'{"object":"embedding","index":%d,"embedding":[%b],"coverage":%r},'
BASE64 = NUMBERS.replace(b"[%b]", b'"%b"')
A_MODEL = {"object": "model", "created": 0, "owned_by": "firth"}
Texts = Annotated[list[str], Field(min_length=1, max_length=2048, fail_fast=True)]  # OpenAI has that limit.


def _texts(given: Any) -> Any:
    if isinstance(given, list) and given and isinstance(given[0], int | list):
        raise ValueError("Token ids are of no use. Send text (LangChain: check_embedding_ctx_length=False)")
    return [given] if isinstance(given, str) else given


class EmbeddingsRequest(Settings):
    input: Annotated[Texts, BeforeValidator(_texts, json_schema_input_type=str | Texts)]
    model: Annotated[str | None, Field(description="The name of a served model.")] = None
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Annotated[int | None, Field(description="If given, it must be the model's own.")] = None
    user: Annotated[str | None, Field(description="Accepted, since clients send it, and never kept.")] = None


@dataclass(eq=False)
class EmbeddingsEndpoint:
    service: Service

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        service, executor = self.service, self.service.executor
        executor.admit(kind := (EMBEDDINGS, declared_size(scope).bit_length()))
        async with read_body(scope, receive, service.settings.max_body, executor) as data:
            if not isinstance(body := parse_json(data), dict):
                raise InputError('The body must be {"model": …, "input": …}.')
            asked = EmbeddingsRequest(**body)
            served = await service.registry.get(asked.model)
            scope[MODEL], dim = served.name, served.model.dim
            if asked.dimensions not in (None, dim):
                raise InputError(f"This model has {dim} dimensions. They cannot be cut: leave that out.")
            check_size(len(asked.input) * dim)
            check_length(asked.input, "inputs", "Ask in parts.")
            try:
                pieces, sources = await executor.run(lambda: _embed(served, asked), kind, receive)
            except UnknownWordError as error:  # To this client, 404 would mean a missing model.
                raise InputError(str(error)) from None
        for source in set(sources):
            service.metrics.count(WORDS, served.name, EMBEDDINGS, source, amount=sources.count(source))
        await reply(send, pieces, [(b"content-type", JSON)], executor)


def _embed(served: Served, asked: EmbeddingsRequest) -> tuple[list[bytes], list[str]]:
    """The reply's body, and the source of each word that was estimated."""
    budget.foresee(budget.ELEMENT * served.model.dim * len(asked.input))
    items: list[bytes] = []
    sources: list[str] = []
    tokens, as_text = 0, asked.encoding_format == "base64"
    for bags in served.model.space.part(TextEncoder).read_all(asked.input):
        vectors, coverage = bags.vectors(), bags.coverage.tolist()
        if not all(coverage):  # A vector store would refuse a blank text's zeros, or rank them first.
            vectors[~vectors.any(axis=1)] = signatures([""], served.model.dim)
        budget.spend(budget.ELEMENT * vectors.size)
        item, rows = (BASE64, map(b64encode, vectors)) if as_text else (NUMBERS, listed(vectors))
        items += map(item.__mod__, zip(itertools.count(len(items)), rows, coverage, strict=False))
        tokens, sources = tokens + sum(bags.tokens.tolist()), sources + bags.sources()
    items[-1] = items[-1].removesuffix(b",")
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    rest = {"object": "list", "model": served.name, "version": served.model.version, "usage": usage}
    return [b'{"data":[', *items, b"],", to_json(rest)[1:]], sources


def add_routes(app: FastAPI, service: Service) -> None:
    @app.get("/v1/models", tags=["OpenAI"])
    async def openai_models() -> dict[str, Any]:
        """The served models, as an OpenAI client lists them."""
        names = [name for name, entry in service.registry.entries.items() if entry.usable()]
        return {"object": "list", "data": [{"id": name, **A_MODEL} for name in names]}

    @app.get("/v1/models/{model}", tags=["OpenAI"])
    async def openai_model(model: str) -> dict[str, Any]:
        """One served model, as an OpenAI client asks for it."""
        return {"id": (await service.registry.get(model)).name, **A_MODEL}


def error_of(problem: Mapping[str, Any]) -> dict[str, Any]:
    kind = "server_error" if problem["status"] >= 500 else "invalid_request_error"
    code = problem["title"].lower().replace(" ", "_")
    return {"error": {"message": problem["detail"], "type": kind, "param": None, "code": code}}
