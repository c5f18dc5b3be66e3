"""Errors as `application/problem+json`."""

from http import HTTPStatus

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from freshline.api.common import Problem
from freshline.errors import FreshlineError, describe

MEDIA_TYPE = "application/problem+json"
_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}, 503: {"Retry-After": "1"}}


def problem(status: int, detail: str) -> Response:
    detail = detail.encode(errors="replace").decode()  # It may quote a key from the request.
    body = Problem(title=HTTPStatus(status).phrase, status=status, detail=detail).model_dump_json()
    return Response(body, status, _HEADERS.get(status), MEDIA_TYPE)


def handle_errors(app: FastAPI) -> None:
    @app.exception_handler(FreshlineError)
    async def ours(_: Request, error: FreshlineError) -> Response:
        return problem(error.status, str(error))

    @app.exception_handler(HTTPException)
    async def routing(_: Request, error: HTTPException) -> Response:
        if isinstance(error.__cause__, FreshlineError):  # Raised while FastAPI was reading the body.
            return problem(error.__cause__.status, str(error.__cause__))
        response = problem(error.status_code, error.detail)
        response.headers.update(error.headers or {})
        return response

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> Response:
        errors = error.errors()
        if errors[0]["type"] == "json_invalid":
            return problem(400, f"the body is not valid JSON: {errors[0]['ctx']['error']}")
        return problem(422, describe(each | {"loc": each["loc"][1:] or each["loc"]} for each in errors))
