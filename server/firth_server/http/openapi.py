"""The OpenAPI document, in which the queries' entries follow from their declarations, and its viewer."""

from functools import cache
from pathlib import Path
from typing import Any

import fastapi_offline
from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from fastapi.openapi.utils import get_openapi
from pydantic import TypeAdapter
from starlette.responses import FileResponse, Response
from starlette.routing import Route

from firth.queries.answers import to_json
from firth.queries.catalog import QUERIES
from firth.remote import problems
from firth_server.http import openai
from firth_server.http.batches import Target
from firth_server.http.operations import PROBES
from firth_server.http.responses import NPY, array_field
from firth_server.settings import AppSettings

Schema = dict[str, Any]
DESCRIPTION = (
    "Word vectors over HTTP. Each query is a GET, and a POST to the same path asks it many times at once. "
    "In a GET, a list is given by repeating its name."
)
ERRORS = {
    "4XX": "A missing key (401), an unknown word or model (404), another version (409), too large a body "
    "(413), a parameter that cannot be used (422), or overload (429).",
    "5XX": "The server or the model is not ready (503).",
}
SWAGGER = {"js": "swagger-ui-bundle.js", "css": "swagger-ui.css", "favicon": "favicon.png"}
STRING, INTEGER, NUMBER = ({"type": kind} for kind in ("string", "integer", "number"))


def routes(app: FastAPI, settings: AppSettings) -> list[Route]:
    """Swagger UI comes from the copy in `fastapi_offline`. Links are relative, to suit any prefix."""
    app.openapi = cache(lambda: _document(app, settings))  # type: ignore[method-assign]
    folder = Path(fastapi_offline.__file__).with_name("static")
    links: dict[str, Any] = {f"swagger_{kind}_url": f"docs/{name}" for kind, name in SWAGGER.items()}
    return [
        Route("/openapi.json", lambda _: Response(to_json(app.openapi()), media_type="application/json")),
        Route("/docs", lambda _: get_swagger_ui_html(openapi_url="openapi.json", title="firth", **links)),
        *(Route(f"/docs/{n}", lambda _, n=n: FileResponse(folder / n)) for n in SWAGGER.values()),
    ]


def _document(app: FastAPI, settings: AppSettings) -> Schema:
    whole = get_openapi(title=app.title, version=app.version, description=DESCRIPTION, routes=app.routes)
    kinds = [kind for query in QUERIES.values() for kind in (query.parameters, query.answer)]
    kinds += [Target, openai.EmbeddingsRequest]
    adapters: Any = [(kind, "validation", TypeAdapter(kind)) for kind in dict.fromkeys(kinds)]
    named, shared = TypeAdapter.json_schemas(adapters, ref_template="#/components/schemas/{model}")
    refer = {kind: schema for (kind, _), schema in named.items()}
    schemas = {name: s for name, s in whole["components"]["schemas"].items() if "ValidationError" not in name}
    whole["components"]["schemas"] = schemas = schemas | shared["$defs"]
    defined = {kind: schemas[schema["$ref"].rpartition("/")[2]] for kind, schema in refer.items()}
    schemas["Problem"] = _object(type=STRING, title=STRING, status=INTEGER, detail=STRING)
    schemas["Problem"]["properties"] |= {"word": STRING, "suggestions": _array(STRING)}
    problem, target, paths = {"$ref": "#/components/schemas/Problem"}, defined[Target]["properties"], {}

    for query in QUERIES.values():
        given, answer, binary = defined[query.parameters], defined[query.answer], bool(array_field(query))
        given["properties"] |= target
        answer |= _object(**{"model": STRING, "version": STRING} | answer["properties"])
        summary, _, details = query.description.partition("\n")
        get = _operation("Queries", query.name, summary, refer[query.answer], binary)
        get |= {"description": details.strip(), "parameters": _parameters(given)}
        batch = _object(queries=_array(refer[query.parameters]) | {"maxItems": settings.max_batch})
        batch |= {"properties": batch["properties"] | target, "additionalProperties": False}
        answers = _object(answers=_array({"oneOf": [refer[query.answer], _object(error=problem)]}))
        summary = f"Many of {query.path} at once, with an answer or an error for each, in order."
        post = _operation("Batches", f"{query.name}_batch", summary, answers, binary, batch)
        paths[query.path] = {"get": get, "post": post}
        _describe_defaults(given)
    _describe_defaults(defined[openai.EmbeddingsRequest])
    vector = {"anyOf": [_array(NUMBER), STRING]}
    item = _object(object=STRING, index=INTEGER, embedding=vector, coverage=NUMBER)
    usage = _object(prompt_tokens=INTEGER, total_tokens=INTEGER)
    answer = _object(object=STRING, data=_array(item), model=STRING, version=STRING, usage=usage)
    summary, body = "Text vectors, as an OpenAI client asks for them.", refer[openai.EmbeddingsRequest]
    paths["/v1/embeddings"] = {"post": _operation("OpenAI", "openai_embeddings", summary, answer, body=body)}

    whole["paths"] = paths | whole["paths"]
    for path, operations in whole["paths"].items():
        content: Schema = {problems.MEDIA_TYPE: {"schema": problem}}
        if path.startswith(openai.PREFIX):
            content = {"application/json": {"schema": _object(error=_object(message=STRING, code=STRING))}}
        for operation in operations.values():
            operation["responses"].pop("422", None)  # FastAPI adds this for an error form that is never sent.
            operation["responses"] |= {k: {"description": v, "content": content} for k, v in ERRORS.items()}
            if settings.api_keys and path not in PROBES:
                operation["security"] = [{"key": []}]
                whole["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    return whole | {"servers": [{"url": settings.root_path or "."}]}  # "." is where this document was found.


def _operation(tag: str, name: str, summary: str, answer: Schema, npy: bool = False, body: Any = None) -> Any:
    content: Schema = {"application/json": {"schema": answer}} | ({NPY.decode(): {}} if npy else {})
    operation: Schema = {"tags": [tag], "operationId": name, "summary": summary}
    if body:
        operation["requestBody"] = {"required": True, "content": {"application/json": {"schema": body}}}
    return operation | {"responses": {"200": {"description": "The answer.", "content": content}}}


def _parameters(parameters: Schema) -> list[Schema]:
    listed = []
    for name, schema in parameters["properties"].items():
        # A query string has no null, and no list of lists.
        forms = [form for form in schema.get("anyOf", ()) if form.get("type") != "null"]
        plain = {key: value for key, value in schema.items() if key != "anyOf" and value is not None}
        plain |= forms[0] if len(forms) == 1 else {"anyOf": forms} if forms else {}
        if "anyOf" in plain.get("items", ()):
            plain["items"] = {"anyOf": [f for f in plain["items"]["anyOf"] if f.get("type") != "array"]}
        where = {"name": name, "in": "query", "required": name in parameters.get("required", ())}
        listed.append(where | {"description": plain.pop("description", ""), "schema": plain})
    return listed


def _describe_defaults(body: Schema) -> None:
    """Move a body's defaults into its descriptions. Client generators take a field with one as required."""
    for name, schema in body["properties"].items():
        body["properties"][name] = schema = dict(schema)
        if (default := schema.pop("default", None)) not in (None, []):
            schema["description"] = f"{schema.get('description', '')} Default: {to_json(default).decode()}."


def _object(**properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties)}


def _array(items: Schema) -> Schema:
    return {"type": "array", "items": items}
