from firth_server.process import run
from firth_server.settings import ServeSettings


def serve(settings: ServeSettings) -> None:
    """Answer queries over HTTP, with an explorer at / and the routes described at /docs.

    Each model is opened at its first use, and replaced when its file changes.
    """
    run(settings)
