"""The two routes that let an OpenAI client fetch text vectors."""

import base64
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from fastapi import APIRouter
from pydantic import BeforeValidator, Field

from firth.errors import InputError
from firth.queries.answers import to_json
from firth.queries.parameters import MAX_ANSWER_VALUES
from firth.queries.texts import Text, TextVector, text_vector
from firth.runtime import budget
from firth.runtime.settings import Settings
from firth_server import metrics
from firth_server.batches import QUERY_WORK, run_in_steps
from firth_server.exchange import Reply, Request
from firth_server.lanes import Lanes
from firth_server.library import Library, Served
from firth_server.settings import ServeSettings

PREFIX = "/v1/"
EMBEDDINGS = "/v1/embeddings"
MAX_INPUTS = 2048  # as OpenAI's own


def _texts(given: Any) -> Any:
    if isinstance(given, list) and given and isinstance(given[0], int | list):
        raise ValueError(
            "Token ids mean nothing to this model: send the text itself "
            "(in LangChain, set check_embedding_ctx_length=False)"
        )
    return [given] if isinstance(given, str) else given


Texts = Annotated[list[Text], Field(min_length=1, max_length=MAX_INPUTS, fail_fast=True)]


class EmbeddingsRequest(Settings):
    input: Annotated[Texts, BeforeValidator(_texts, json_schema_input_type=Text | Texts)]
    model: Annotated[str | None, Field(description="The name of a served model.")] = None
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Annotated[int | None, Field(description="If given, it must be the model's own.")] = None
    user: Annotated[str | None, Field(description="Accepted, since clients send it, and never kept.")] = None


@dataclass
class Embedding:
    index: int
    embedding: list[float] | str
    coverage: float
    object: Literal["embedding"] = "embedding"


@dataclass
class Usage:
    prompt_tokens: int
    total_tokens: int


@dataclass
class Embeddings:
    data: list[Embedding]
    model: str
    version: str
    usage: Usage
    object: Literal["list"] = "list"


@dataclass
class OpenAIModel:
    id: str
    created: int = 0
    owned_by: str = "firth"
    object: Literal["model"] = "model"


@dataclass
class OpenAIModels:
    data: list[OpenAIModel]
    object: Literal["list"] = "list"


@dataclass
class OpenAIErrorDetail:
    message: str
    type: str
    param: str | None
    code: str


@dataclass
class OpenAIError:
    error: OpenAIErrorDetail


async def embeddings(library: Library, lanes: Lanes, settings: ServeSettings, request: Request) -> Reply:
    body = await request.json(settings.max_body, lanes)
    if not isinstance(body, dict):
        raise InputError('The body must be {"model": …, "input": …}.')
    asked = EmbeddingsRequest(**body)
    served = await library.get(asked.model)
    request.model, dim = served.name, served.model.dim
    if asked.dimensions not in (None, dim):
        raise InputError(f"This model has {dim} dimensions, and they cannot be cut. Leave dimensions out.")
    if len(asked.input) * dim > MAX_ANSWER_VALUES:
        raise InputError(f"That is over {MAX_ANSWER_VALUES:,} values. Ask in parts.")
    pieces, sources = await lanes.run(lambda: _embed(served, asked))
    for source, count in sources.items():
        metrics.words(served.name, EMBEDDINGS, source).inc(count)
    return Reply(pieces)


def _embed(served: Served, asked: EmbeddingsRequest) -> tuple[list[bytes], Counter[str]]:
    budget.spend(QUERY_WORK * len(asked.input))
    pieces, tokens, sources = [], 0, Counter[str]()
    batch = [text_vector.validate({"text": text}) for text in asked.input]
    for index, answer in enumerate(run_in_steps(text_vector, served, batch)):
        if not isinstance(answer, TextVector):
            raise InputError(f"input.{index}: {answer}")  # to this client, 404 means a missing model
        vector: Any = answer.vector
        if asked.encoding_format == "base64":
            vector = base64.b64encode(answer.vector.astype("<f4").tobytes()).decode()
        pieces += [b"," if index else b"", to_json(Embedding(index, vector, answer.coverage))]
        tokens += answer.tokens
        sources.update(word.source for word in answer.inputs)
    whole = to_json(Embeddings([], served.name, served.model.version, Usage(tokens, tokens)))
    before, bracket, after = whole.partition(b"[")
    return [before + bracket, *pieces, after], sources


def models(library: Library) -> APIRouter:
    router = APIRouter(tags=["OpenAI"])

    @router.get("/v1/models")
    async def openai_models() -> OpenAIModels:
        """The served models, as an OpenAI client lists them."""
        return OpenAIModels([OpenAIModel(name) for name, entry in library.entries.items() if entry.usable])

    return router


def refusal(problem: Mapping[str, Any]) -> Reply:
    status = 400 if problem["status"] == 422 else problem["status"]
    kind = "server_error" if status >= 500 else "invalid_request_error"
    code = problem["title"].lower().replace(" ", "_")
    return Reply(
        [to_json(OpenAIError(OpenAIErrorDetail(problem["detail"], kind, None, code)))], status=status
    )
