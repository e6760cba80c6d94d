"""The GET and POST routes of a query. Both follow from its declaration."""

from collections import Counter
from typing import Any

from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from firth.errors import InputError, UnknownWordError
from firth.queries.answers import Answer
from firth.queries.declaration import Query
from firth.runtime import budget
from firth.runtime.settings import list_fields
from firth_server.http.batches import Batch
from firth_server.http.requests import MODEL, declared_size, header, parameters, parse_json, read_body
from firth_server.http.responses import JSON, NPY, Headers, array_field, as_json, as_npy, reply, wants_npy
from firth_server.models.registry import Served
from firth_server.runtime.metrics import WORDS
from firth_server.service import Service

VARY = (b"vary", b"Accept")
JSON_HEADERS = [(b"content-type", JSON), VARY]


class QueryEndpoint:
    def __init__(self, service: Service, query: Query[..., Any]) -> None:
        self._query, self._array = query, array_field(query)
        self._registry, self._executor = service.registry, service.executor
        self._settings, self._count = service.settings, service.metrics.count
        self._lists = list_fields(query.parameters)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        accept = header(scope, b"accept")
        if (npy := wants_npy(accept)) and not self._array and b"json" not in accept and b"*" not in accept:
            raise HTTPException(406, "This answer is not an array. Accept application/json.")
        answer = self._post if scope["method"] == "POST" else self._get
        await reply(send, *await answer(scope, receive, npy and bool(self._array)), self._executor)

    async def _get(self, scope: Scope, receive: Receive, binary: bool) -> tuple[list[bytes], Headers]:
        query, given = self._query, parameters(scope, self._lists)
        name, version = given.pop("model", None), given.pop("version", None)
        self._executor.admit(kind := (query.path, name, given.get("k"), *given))
        valid = query.validate(given)
        served = await self._registry.get(name)
        scope[MODEL] = served.name
        served.require(version)

        def work() -> tuple[Answer[Any], list[bytes]]:
            answer = query.run(served.model.space, valid)
            if binary:
                return answer, as_npy([vars(answer)[self._array]], stacked=False)
            return answer, as_json(served, answer, self._array)

        try:
            answer, pieces = await self._executor.run(work, kind, receive)
        except UnknownWordError:
            self._count(WORDS, served.name, query.path, "unknown")
            raise
        for asked in answer.inputs:
            self._count(WORDS, served.name, query.path, asked.source)
        if binary:
            return pieces, _npy_headers(served, sum(asked.source != "exact" for asked in answer.inputs))
        return pieces, JSON_HEADERS

    async def _post(self, scope: Scope, receive: Receive, binary: bool) -> tuple[list[bytes], Headers]:
        path, in_url = self._query.path, parameters(scope)
        self._executor.admit(kind := (path, declared_size(scope).bit_length()))
        async with read_body(scope, receive, self._settings.max_body, self._executor) as body:
            batch = Batch(self._query, parse_json(body), in_url, self._settings)
            models = await batch.open(self._registry)
            if len(models) == 1:
                scope[MODEL] = models[0].name
            elif binary and models:
                raise InputError("An array comes from one model. Ask each model apart, or ask for JSON.")

            def work() -> tuple[list[bytes], Counter[tuple[str, str]]]:
                budget.spend(budget.ELEMENT * len(body))
                return batch.answer(self._array, binary)

            pieces, sources = await self._executor.run(work, kind, receive)
        for (name, source), count in sources.items():
            self._count(WORDS, name, path, source, amount=count)
        if binary:
            return pieces, _npy_headers(models[0], sources.total() - sources[models[0].name, "exact"])
        return pieces, JSON_HEADERS


def _npy_headers(served: Served, inexact: int) -> Headers:
    version = served.model.version.encode()
    return [(b"content-type", NPY), VARY, (b"firth-version", version), (b"firth-inexact", b"%d" % inexact)]
