"""Joins the parts of a worker into one ASGI application."""

from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import NoReturn

from fastapi import FastAPI
from fastapi.openapi.docs import get_swagger_ui_html
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import ASGIApp

from firth.queries.catalog import QUERIES
from firth_server import explorer, openai, openapi
from firth_server.exchange import Endpoint
from firth_server.gateway import Gateway
from firth_server.lanes import Lanes
from firth_server.library import Library
from firth_server.operations import PROBES, operations
from firth_server.queries import QueryRoutes
from firth_server.settings import ServeSettings
from firth_server.sources import Sources
from firth_server.worker import Worker

EXPOSED = ["Firth-Inexact", "Firth-Version", "Retry-After", "X-Request-ID"]


def create_app(settings: ServeSettings, sources: Sources, folder: Path) -> ASGIApp:
    library, lanes = Library(sources, folder, settings), Lanes(settings.max_queue, settings.max_body)
    worker = Worker(library, folder, settings)
    endpoints: dict[str, dict[str, Endpoint]] = {}
    for query in QUERIES.values():
        routes = QueryRoutes(query, library, lanes, settings)
        endpoints[query.path] = {"GET": routes.get, "HEAD": routes.get, "POST": routes.post}
    endpoints[openai.EMBEDDINGS] = {"POST": partial(openai.embeddings, library, lanes, settings)}

    api = FastAPI(
        title="firth",
        version=version("firth"),
        lifespan=worker.lifespan,
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: _leave_to_gateway},
        generate_unique_id_function=lambda route: route.name,
    )
    routers = operations(worker), openai.models(library)
    for router in routers:
        api.include_router(router)
    document = cache(lambda: openapi.document(api, settings))
    api.add_route("/openapi.json", lambda _: Response(document(), media_type="application/json"))
    api.add_route("/docs", lambda _: get_swagger_ui_html(openapi_url="openapi.json", title="firth"))
    api.router.routes.extend(explorer.routes)

    paths = [*endpoints, *(route.path for router in routers for route in router.routes)]  # type: ignore[attr-defined]
    keyed = {path: path not in PROBES for path in paths} | dict.fromkeys(
        ("/", "/docs", "/openapi.json"), False
    )
    app: ASGIApp = Gateway(api, endpoints, keyed, lanes, settings)
    if settings.cors_origins:
        app = CORSMiddleware(app, settings.cors_origins, ["GET", "POST"], ["*"], expose_headers=EXPOSED)
    return app


async def _leave_to_gateway(_: Request, error: Exception) -> NoReturn:
    raise error
