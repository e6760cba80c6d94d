"""The HTTP service. `create_app` gives the FastAPI application that `firth serve` runs."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from firth_server.app import create_app

__all__ = ["create_app"]


def __getattr__(name: str) -> Any:
    """FastAPI is imported at first use, so that `firth --help` can read the settings without it."""
    if name != "create_app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from firth_server.app import create_app

    return create_app
