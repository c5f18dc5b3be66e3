"""Errors as `application/problem+json`."""

from http import HTTPStatus

import orjson
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from freshline.api.common import Problem
from freshline.errors import FreshlineError, describe

MEDIA_TYPE = "application/problem+json"
_OPENAI_PATHS = ("/v1/chat/completions", "/v1/models")
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


def problem(path: str, status: int, detail: str) -> Response:
    detail = detail.encode(errors="replace").decode()  # It may quote a key from the request.
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail).model_dump()
    if path in _OPENAI_PATHS:  # Its clients show only this.
        body["error"] = {"message": detail}
    return Response(orjson.dumps(body), status, _HEADERS.get(status), MEDIA_TYPE)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(FreshlineError)
    async def ours(request: Request, error: FreshlineError) -> Response:
        return problem(request.scope["path"], error.status, str(error))

    @app.exception_handler(HTTPException)
    async def routing(request: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, FreshlineError):  # Raised while FastAPI was reading the body.
            return problem(request.scope["path"], error.__cause__.status, str(error.__cause__))
        response = problem(request.scope["path"], error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    async def invalid(request: Request, error: RequestValidationError) -> Response:
        errors = error.errors()
        if errors[0]["type"] == "json_invalid":
            return problem(request.scope["path"], 400, f"the body is not valid JSON: {errors[0]['ctx']['error']}")
        return problem(
            request.scope["path"], 422, describe(each | {"loc": each["loc"][1:] or each["loc"]} for each in errors)
        )
