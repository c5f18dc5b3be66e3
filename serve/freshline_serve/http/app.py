"""Puts the routes together, and describes them."""

from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi
from pydantic.json_schema import models_json_schema

from freshline import __version__
from freshline.api.common import Problem
from freshline.api.ingest import EventBatch
from freshline_serve import console
from freshline_serve.http import admin, audit, changes, chat, documents, ingest, mcp, operations, search
from freshline_serve.http.guard import Guard
from freshline_serve.http.problems import MEDIA_TYPE, handle_errors
from freshline_serve.service import Service

_SCHEMAS = "#/components/schemas/"
_ERRORS = {
    400: "The body cannot be read",
    401: "The token is missing, unknown or expired",
    403: "The token lacks the role or the source",
    404: "There is no such thing",
    409: "It does not fit the present state",
    413: "The request is too large",
    422: "A field is wrong",
    429: "Too busy; see Retry-After",
    503: "Storage or a worker cannot be reached; see Retry-After",
}


def build_app(service: Service) -> FastAPI:
    # No documentation pages: they would load scripts from another host.
    app = FastAPI(title="Freshline", version=__version__, docs_url=None, redoc_url=None, redirect_slashes=False)
    app.state.service = service
    for module in (search, chat, changes, documents, ingest, audit, admin, operations):
        app.include_router(module.routes)
    mcp.mount(app)
    console.mount(app)
    handle_errors(app)
    app.add_middleware(Guard, service=service)
    app.openapi = lambda: _described(app)  # type: ignore[method-assign]
    return app


def _described(app: FastAPI) -> dict[str, Any]:
    """FastAPI's document, with what it cannot know: the guard's token, the errors' form and the batch's schema."""
    if app.openapi_schema:
        return app.openapi_schema
    document = get_openapi(title=app.title, version=app.version, routes=app.routes)
    components = document["components"]
    _, more = models_json_schema(
        [(EventBatch, "validation"), (Problem, "serialization")], ref_template=_SCHEMAS + "{model}"
    )
    components["schemas"] = {
        name: schema
        for name, schema in (components["schemas"] | more["$defs"]).items()
        if "ValidationError" not in name
    }
    components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    content = {MEDIA_TYPE: {"schema": {"$ref": _SCHEMAS + "Problem"}}}
    for path, operations_of_path in document["paths"].items():
        statuses = [503] if path == "/readyz" else list(_ERRORS)
        for operation in operations_of_path.values():
            operation["security"] = [] if path == "/readyz" else [{"token": []}]
            operation["responses"] |= {
                str(each): {"description": _ERRORS[each], "content": content} for each in statuses
            }
    app.openapi_schema = document
    return document
