"""The routes for those who run the server: its models, its probes and its metrics."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

from fastapi import FastAPI, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import PlainTextResponse

from firth.io.watching import modified_at
from firth.queries.description import Description
from firth.remote.problems import UnavailableError
from firth_server.http.batches import Target
from firth_server.models.registry import Entry
from firth_server.service import Service

PROBES = ("/healthz", "/readyz")
State = Literal["unopened", "open", "unavailable"]


@dataclass
class ServedModel:
    name: str
    default: bool
    state: State
    rejected: bool  # Its file cannot be used. If the model is open, the last good version is served.
    version: str | None = None
    words: int | None = None
    dim: int | None = None
    bytes: int | None = None


def add_routes(app: FastAPI, service: Service) -> None:
    registry, get = service.registry, partial(app.get, tags=["Operations"])

    @get("/models")
    def models() -> dict[str, list[ServedModel]]:
        """The models that are served. None is opened for this."""
        registry.scan()
        return {"models": [_describe(entry, registry.default) for entry in registry.entries.values()]}

    @get("/info")
    async def info(request: Request, model: str | None = None, version: str | None = None) -> Description:
        """One model in full: its sections, how it was made, and the recall of its index."""
        Target(**request.query_params)  # This refuses any other parameter.
        (served := await registry.get(model)).require(version)
        return await run_in_threadpool(served.model.info)  # A classifier tries its example texts.

    @get("/healthz")
    async def healthz() -> dict[str, str]:
        """The process answers."""
        return {"status": "ok"}

    @get("/readyz")
    async def readyz() -> dict[str, str]:
        """The server has a model, has opened all that it was told to preload, and is not stopping."""
        if service.stopping():
            raise UnavailableError("The server is stopping.")
        if not registry.preloaded:
            raise UnavailableError("The models are being opened.")
        if not any(entry.usable() for entry in registry.entries.values()):
            raise UnavailableError("There is no model to serve.")
        return {"status": "ok"}

    @get("/metrics", name="metrics", response_class=PlainTextResponse)
    def report() -> PlainTextResponse:
        """Prometheus metrics, summed over the workers."""
        states = []
        for entry in registry.entries.values():
            stamp, outline = entry.current()
            states.append((entry.name, outline and outline[0], entry.rejected(), modified_at(stamp)))
        text = service.metrics.report(states)
        return PlainTextResponse(text, media_type="text/plain; version=0.0.4")


def _describe(entry: Entry, default: str | None) -> ServedModel:
    outline = entry.current()[1]
    state: State = "open" if entry.verified() else "unopened" if outline else "unavailable"
    return ServedModel(entry.name, entry.name == default, state, entry.rejected(), *outline or ())
