"""The GET and POST routes of a query. Both follow from its declaration."""

from collections import Counter
from typing import Any

from starlette.exceptions import HTTPException

from firth.errors import InputError, UnknownWordError
from firth.queries.answers import Answer
from firth.queries.declaration import Query
from firth.runtime import budget
from firth_server import metrics
from firth_server.batches import Batch, without_paths
from firth_server.exchange import BYTE_WORK, Reply, Request
from firth_server.lanes import Lanes
from firth_server.library import Library, Served
from firth_server.rendering import NPY, array_field, as_json, as_npy, wants_npy
from firth_server.settings import ServeSettings


class QueryRoutes:
    def __init__(
        self, query: Query[..., Any], library: Library, lanes: Lanes, settings: ServeSettings
    ) -> None:
        self._query, self._library, self._lanes, self._settings = query, library, lanes, settings
        self._array = array_field(query)
        self._lists = {
            name
            for name, schema in query.parameters.model_json_schema()["properties"].items()
            if any(form.get("type") == "array" for form in schema.get("anyOf", [schema]))
        }

    async def get(self, request: Request) -> Reply:
        given = request.parameters(self._lists)
        name, version, binary = given.pop("model", None), given.pop("version", None), self._binary(request)
        valid = self._query.validate(given)
        served = await self._library.get(name)
        request.model = served.name
        served.require(version)

        def work() -> tuple[Answer[Any], list[bytes]]:
            answer = self._query.run(served.model.space, valid)
            if binary:
                return answer, as_npy([vars(answer)[self._array]], stacked=False)
            return answer, as_json(served, answer, self._array)

        try:
            answer, pieces = await self._lanes.run(work)
        except UnknownWordError:
            metrics.words(served.name, self._query.path, "unknown").inc()
            raise
        except InputError as error:
            raise without_paths(error, served) from None
        for asked in answer.inputs:
            metrics.words(served.name, self._query.path, asked.source).inc()
        if binary:
            return _npy_reply(pieces, served, sum(asked.source != "exact" for asked in answer.inputs))
        return Reply(pieces)

    async def post(self, request: Request) -> Reply:
        in_url, binary = request.parameters(), self._binary(request)
        body = await request.json(self._settings.max_body, self._lanes)
        batch = Batch(self._query, body, in_url, self._settings)
        models = await batch.open(self._library)
        if len(models) == 1:
            request.model = models[0].name
        elif binary and models:
            raise InputError("An array comes from one model. Ask each model apart, or ask for JSON.")

        def work() -> tuple[list[bytes], Counter[tuple[str, str]]]:
            budget.spend(BYTE_WORK * request.size)
            return batch.answer(self._array, binary)

        pieces, sources = await self._lanes.run(work)
        for (name, source), count in sources.items():
            metrics.words(name, self._query.path, source).inc(count)
        if binary:
            return _npy_reply(pieces, models[0], sources.total() - sources[models[0].name, "exact"])
        return Reply(pieces)

    def _binary(self, request: Request) -> bool:
        accept = request.headers.get(b"accept", b"")
        if not wants_npy(accept):
            return False
        if not self._array and b"json" not in accept and b"*" not in accept:
            raise HTTPException(406, "This answer is not an array. Accept application/json.")
        return bool(self._array)


def _npy_reply(pieces: list[bytes], served: Served, inexact: int) -> Reply:
    headers = [(b"firth-version", served.model.version.encode()), (b"firth-inexact", b"%d" % inexact)]
    return Reply(pieces, NPY, headers=[*headers, (b"vary", b"Accept")])
