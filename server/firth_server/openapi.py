"""The OpenAPI document: FastAPI's for its own routes, and the queries' from their declarations."""

from dataclasses import dataclass, field
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter

from firth.queries.answers import to_json
from firth.queries.catalog import QUERIES
from firth.queries.declaration import Query
from firth.remote import problems
from firth_server import openai
from firth_server.batches import Target
from firth_server.operations import PROBES
from firth_server.rendering import NPY, array_field
from firth_server.settings import ServeSettings

Schema = dict[str, Any]
REFERENCE = "#/components/schemas/{model}"
DESCRIPTION = (
    "Word vectors over HTTP. Each query is a GET, and a POST to the same path asks it many times at once. "
    "In a GET, a list is given by repeating its name."
)
ERRORS = {
    400: "The request cannot be used.",
    401: "The API key is missing or wrong.",
    404: "An unknown word, with suggestions, or an unknown model.",
    406: "The answer cannot be given as an array.",
    408: "The body stopped arriving.",
    409: "Another version of the model is served.",
    413: "The body is too large.",
    414: "The URL is too long. POST the query.",
    422: "A parameter cannot be used, or is past a limit.",
    429: "The server is overloaded. See Retry-After.",
    503: "The server or the model is not ready.",
}


@dataclass
class Problem:
    """An error (RFC 9457). One for an unknown word has `word` and `suggestions`."""

    type: str
    title: str
    status: int
    detail: str
    word: str = ""
    suggestions: list[str] = field(default_factory=list)


def document(api: FastAPI, settings: ServeSettings) -> bytes:
    whole = get_openapi(title=api.title, version=api.version, description=DESCRIPTION, routes=api.routes)
    kinds = [Problem, Target, openai.EmbeddingsRequest, openai.Embeddings, openai.OpenAIError]
    kinds += [kind for query in QUERIES.values() for kind in (query.parameters, query.answer)]
    named, shared = TypeAdapter.json_schemas(
        [(kind, "validation", TypeAdapter(kind)) for kind in dict.fromkeys(kinds)], ref_template=REFERENCE
    )
    refer = {kind: schema for (kind, _), schema in named.items()}
    schemas = {name: s for name, s in whole["components"]["schemas"].items() if "ValidationError" not in name}
    schemas |= shared["$defs"]
    defined = {kind: schemas[schema["$ref"].rpartition("/")[2]] for kind, schema in refer.items()}

    paths = {}
    for query in QUERIES.values():
        parameters, answer = defined[query.parameters], defined[query.answer]
        parameters["properties"] |= defined[Target]["properties"]
        if "model" not in answer["properties"]:  # queries share answers
            answer["properties"] = {
                "model": {"type": "string"},
                "version": {"type": "string"},
                **answer["properties"],
            }
            answer["required"] = list(answer["properties"])
        paths[query.path] = {
            "get": _get(query, parameters, refer[query.answer]),
            "post": _post(query, refer, defined[Target], settings.max_batch),
        }
    paths[openai.EMBEDDINGS] = {"post": _embeddings(refer)}
    whole["paths"] = paths | whole["paths"]
    for path, operations in whole["paths"].items():
        for method, operation in operations.items():
            _add_errors(path, method, operation, refer, keyed=bool(settings.api_keys) and path not in PROBES)
    whole["components"]["schemas"] = schemas
    if settings.api_keys:
        whole["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    whole["servers"] = [{"url": settings.root_path or "."}]  # "." is wherever this document was found
    return to_json(whole)


def _get(query: Query[..., Any], parameters: Schema, answer: Schema) -> Schema:
    listed = []
    for name, schema in parameters["properties"].items():
        # A query string has no null, and no list of lists.
        forms = [form for form in schema.get("anyOf", ()) if form.get("type") != "null"]
        plain = {key: value for key, value in schema.items() if key != "anyOf" and value is not None}
        plain |= forms[0] if len(forms) == 1 else {"anyOf": forms} if forms else {}
        if "anyOf" in plain.get("items", ()):
            plain["items"] = {"anyOf": [f for f in plain["items"]["anyOf"] if f.get("type") != "array"]}
        description, required = plain.pop("description", ""), name in parameters.get("required", ())
        listed.append(
            {"name": name, "in": "query", "description": description, "required": required, "schema": plain}
        )
    summary, _, description = query.description.partition("\n")
    return {
        "tags": ["Queries"],
        "operationId": query.name,
        "summary": summary,
        "description": description.strip(),
        "parameters": listed,
        "responses": _answered(answer, binary=bool(array_field(query))),
    }


def _post(query: Query[..., Any], refer: dict[Any, Schema], target: Schema, most: int) -> Schema:
    queries = {"type": "array", "items": refer[query.parameters], "maxItems": most}
    body = _object(queries=queries) | {"additionalProperties": False}
    body["properties"] |= target["properties"]
    answers = {"type": "array", "items": {"oneOf": [refer[query.answer], _object(error=refer[Problem])]}}
    return {
        "tags": ["Batches"],
        "operationId": f"{query.name}_batch",
        "summary": f"Many of {query.path} at once.",
        "description": "There is an answer or an error for each query, in the same order.",
        "requestBody": {"required": True, "content": {"application/json": {"schema": body}}},
        "responses": _answered(_object(answers=answers), binary=bool(array_field(query))),
    }


def _embeddings(refer: dict[Any, Schema]) -> Schema:
    body = {"application/json": {"schema": refer[openai.EmbeddingsRequest]}}
    return {
        "tags": ["OpenAI"],
        "operationId": "openai_embeddings",
        "summary": "Text vectors, as an OpenAI client asks for them.",
        "requestBody": {"required": True, "content": body},
        "responses": _answered(refer[openai.Embeddings], binary=False),
    }


def _add_errors(path: str, method: str, operation: Schema, refer: dict[Any, Schema], keyed: bool) -> None:
    statuses = {503} if path == "/readyz" else set()
    if "parameters" in operation or method == "post":
        statuses |= {404, 409, 422, 429, 503} | ({408, 413} if method == "post" else {414})
    if keyed:
        statuses.add(401)
        operation["security"] = [{"key": []}]
    content = {problems.MEDIA_TYPE: {"schema": refer[Problem]}}
    if path.startswith(openai.PREFIX):
        statuses = {400 if status == 422 else status for status in statuses - {409}}
        content = {"application/json": {"schema": refer[openai.OpenAIError]}}
    elif (
        "Operations" not in operation["tags"] and NPY.decode() not in operation["responses"]["200"]["content"]
    ):
        statuses.add(406)
    for status in sorted(statuses):
        operation["responses"][str(status)] = {"description": ERRORS[status], "content": content}


def _answered(schema: Schema, binary: bool) -> Schema:
    content: Schema = {"application/json": {"schema": schema}}
    if binary:
        content[NPY.decode()] = {}
    return {"200": {"description": "The answer.", "content": content}}


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}
