"""The routes for those who run the server: its models, its probes and its metrics."""

from dataclasses import dataclass
from typing import Literal

from fastapi import APIRouter, Request, Response

from firth.queries.description import Description
from firth.remote.problems import UnavailableError
from firth_server import metrics
from firth_server.batches import Target
from firth_server.library import Entry
from firth_server.worker import Worker

PROBES = ("/healthz", "/readyz")


@dataclass
class ServedModel:
    name: str
    default: bool
    state: Literal["unopened", "open", "unavailable"]
    rejected: bool  # its file is bad; if the model is open, the last good version is served
    version: str | None = None
    words: int | None = None
    dim: int | None = None
    bytes: int | None = None


@dataclass
class ServedModels:
    models: list[ServedModel]


@dataclass
class Status:
    status: Literal["ok"] = "ok"


def operations(worker: Worker) -> APIRouter:
    router, library = APIRouter(tags=["Operations"]), worker.library

    @router.get("/models")
    def models() -> ServedModels:
        """The models that are served. None is opened for this."""
        library.scan()
        return ServedModels([_describe(entry, library.default) for entry in library.entries.values()])

    @router.get("/info")
    async def info(request: Request, model: str | None = None, version: str | None = None) -> Description:
        """One model in full: its sections, how it was made, and the recall of its index."""
        Target(**request.query_params)  # refuses any other parameter
        served = await library.get(model)
        served.require(version)
        return served.model.info()

    @router.get("/healthz")
    async def healthz() -> Status:
        """The process answers."""
        return Status()

    @router.get("/readyz")
    async def readyz() -> Status:
        """The server has a model, has opened all that it was told to preload, and is not stopping."""
        if reason := worker.not_ready():
            raise UnavailableError(reason)
        return Status()

    @router.get("/metrics", name="metrics", response_class=PrometheusText)
    def report() -> PrometheusText:
        """Prometheus metrics, summed over the workers."""
        described = (_describe(entry, None) for entry in library.entries.values())
        states = [(model.name, model.version, model.rejected) for model in described]
        return PrometheusText(metrics.report(worker.folder, states))

    return router


class PrometheusText(Response):
    media_type = metrics.MEDIA_TYPE


def _describe(entry: Entry, default: str | None) -> ServedModel:
    """From what the workers share, so that it does not matter which of them is asked."""
    name, verdict = entry.copy.name, entry.copy.verdict()
    rejected = verdict.rejected and (verdict.stamp == entry.stamp or entry.outline is None)
    if verdict.outline:
        return ServedModel(name, name == default, "open", rejected, *verdict.outline)
    if entry.outline and not rejected:
        return ServedModel(name, name == default, "unopened", False, *entry.outline)
    return ServedModel(name, name == default, "unavailable", rejected)
