"""The HTTP service. `create_app` gives the FastAPI application that `firth serve` runs."""

from firth_server.app import create_app

__all__ = ["create_app"]
