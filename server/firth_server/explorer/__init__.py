"""The explorer page: static files that ask the same routes as any other client."""

from pathlib import Path

from starlette.requests import Request
from starlette.responses import FileResponse
from starlette.routing import Route

FOLDER = Path(__file__).with_name("static")
# Named here, since the system's own table can be missing or wrong, and browsers refuse a mislabelled module.
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def _route(file: Path) -> Route:
    async def send(_: Request) -> FileResponse:
        return FileResponse(file, media_type=TYPES[file.suffix], headers=HEADERS)

    path = "/" if file.name == "index.html" else f"/explorer/{file.name}"
    return Route(path, send, name=file.name, include_in_schema=False)


routes = [_route(file) for file in sorted(FOLDER.iterdir()) if file.suffix in TYPES]
