"""The console: static files that talk to the HTTP API from the browser, with the token that the user signs in with."""

import hashlib
from collections.abc import Awaitable, Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response

_STATIC = Path(__file__).parent / "static"
_MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_POLICY = (
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    # The browser then refuses to parse any string as HTML, so a slip in the scripts cannot turn text into markup.
    "require-trusted-types-for 'script'",
    "trusted-types 'none'",
)
_HEADERS = {
    "Content-Security-Policy": "; ".join(_POLICY),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}


def mount(app: FastAPI) -> None:
    """One route for each file, so that no path from a request ever reaches the file system."""
    for file in _STATIC.rglob("*"):
        if file.suffix in _MEDIA_TYPES:
            route = "/" if file.name == "index.html" else f"/console/{file.relative_to(_STATIC).as_posix()}"
            app.add_route(route, _serving(file), methods=["GET"], include_in_schema=False)


def _serving(file: Path) -> Callable[[Request], Awaitable[Response]]:
    content = file.read_bytes()
    headers = _HEADERS | {"ETag": f'"{hashlib.sha256(content).hexdigest()[:32]}"'}

    async def serve(request: Request) -> Response:
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(status_code=304, headers=headers)
        return Response(content, media_type=_MEDIA_TYPES[file.suffix], headers=headers)

    return serve
