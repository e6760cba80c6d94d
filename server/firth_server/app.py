"""The FastAPI application: its routes, and the middleware around them."""

import os
import weakref
from collections.abc import Sequence
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Route

from firth.queries.catalog import QUERIES
from firth_server import explorer
from firth_server.http import middleware, openai, openapi, operations
from firth_server.http.queries import QueryEndpoint
from firth_server.models.sources import Sources
from firth_server.runtime.cache import Cache
from firth_server.service import Service
from firth_server.settings import AppSettings

EXPOSED = ["Firth-Inexact", "Firth-Version", "Retry-After", "X-Request-ID"]
PathLike = str | os.PathLike[str]


def create_app(models: PathLike | Sequence[PathLike] | None = None, **options: Any) -> FastAPI:
    """An application that serves `.firth` files, or folders of them, or else the built-in model.

    `options` are fields of `AppSettings`, such as `api_keys`. The others are read from FIRTH_* variables.
    """
    if models is not None:
        options["models"] = [models] if isinstance(models, str | os.PathLike) else models
    settings = AppSettings.from_environment(**options)
    return build_app(Service(settings, Sources(settings), Cache(settings.cache), stopping=lambda: False))


def build_app(service: Service) -> FastAPI:
    settings = service.settings
    app = FastAPI(
        title="firth",
        version=version("firth"),
        lifespan=service.lifespan,
        root_path=settings.root_path,
        openapi_url=None,
        redirect_slashes=False,
        exception_handlers={HTTPException: middleware.error_reply},
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # It would record callers' words.
    )
    weakref.finalize(app, service.stop)  # A mounted application is never told to shut down.

    # These routes check their own parameters: FastAPI's way of doing so costs more than most queries.
    for query in QUERIES.values():
        app.routes.append(Route(query.path, QueryEndpoint(service, query), methods=["GET", "POST"]))
    app.routes.append(Route(openai.EMBEDDINGS, openai.EmbeddingsEndpoint(service), methods=["POST"]))
    openai.add_routes(app, service)
    operations.add_routes(app, service)
    app.routes.extend(pages := [*openapi.routes(app, settings), *explorer.routes])

    routes = [route for route in app.routes if isinstance(route, Route)]
    app.add_middleware(middleware.Gateway, service, routes, {*operations.PROBES, *(p.path for p in pages)})
    if origins := settings.cors_origins:
        app.add_middleware(CORSMiddleware, origins, ["GET", "POST"], ["*"], expose_headers=EXPOSED)
    return app
