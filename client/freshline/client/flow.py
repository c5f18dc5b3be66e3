"""One request, with its retries and errors, and no input or output of its own.

A flow is a generator. It yields a `Call`, and is sent the response or the failure; or it yields a `Pause`.
"""

import inspect
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar
from urllib.parse import quote

import httpx
import orjson
from pydantic import BaseModel, ValidationError

from freshline import errors
from freshline.errors import FreshlineError, Invalid, Overloaded, Unavailable
from freshline.retrying import client_wait_s, retry_after_s

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)

_ERRORS: dict[int, type[FreshlineError]] = {
    kind.status: kind
    for kind in (
        Invalid,
        errors.Unauthenticated,
        errors.Forbidden,
        errors.NotFound,
        errors.Conflict,
        errors.TooLarge,
        Overloaded,
        Unavailable,
    )
} | {400: Invalid, 408: Unavailable, 502: Unavailable, 504: Unavailable}


@dataclass(frozen=True)
class Call:
    method: str
    path: str
    body: bytes | None = None
    query: Mapping[str, Any] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=dict)
    repeatable: bool = True
    """Whether making it twice does no more than making it once."""
    patient: bool = False
    """Whether it waits for work of any length, so that no timeout applies to its response."""


@dataclass(frozen=True)
class Pause:
    seconds: float


@dataclass(frozen=True)
class Failure:
    """An attempt that did not succeed."""

    error: FreshlineError
    maybe_done: bool
    retry_after_s: float = 0


Outcome = httpx.Response | Failure
Flow = Generator[Call | Pause, Any, T]
"""An operation. Each `Call` that it yields comes back as a successful response, or raises."""


def path(template: str, *names: str) -> str:
    if any(name in ("", ".", "..") for name in names):
        raise Invalid("a name or id cannot be empty, `.` or `..`")
    return template.format(*(quote(name, safe="", errors="replace") for name in names))


def encode(value: object) -> bytes:
    try:
        return orjson.dumps(value, default=_plain)
    except TypeError as error:
        raise Invalid(f"cannot be sent as JSON: {error}") from None


def given(**fields: object) -> dict[str, Any]:
    """The fields that are not None: the service has the defaults."""
    return {name: value for name, value in fields.items() if value is not None}


def fetch(model: type[Model], call: Call) -> Flow[Model]:
    response: httpx.Response = yield call
    try:
        return model.model_validate_json(response.content)
    except ValidationError as error:
        cause = errors.describe(error.errors()[:1])
        raise FreshlineError(f"{response.url} did not answer as Freshline does: {cause}") from None


def with_retries(flow: Flow[T], retries: int) -> Generator[Call | Pause, Any, T]:
    """The same flow for a driver, which answers each `Call` with the `Outcome` of one attempt."""
    try:
        step = next(flow)
        while True:
            try:
                reply = (yield step) if isinstance(step, Pause) else (yield from _attempts(step, retries))
            except FreshlineError as error:
                step = flow.throw(error)
            else:
                step = flow.send(reply)
    except StopIteration as stop:
        result: T = stop.value
        return result


def as_method(method: Callable[..., Any], operation: Callable[..., Any]) -> None:
    """Give a method its operation's name, text and parameters, for `help` and editors."""
    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    signature = inspect.signature(operation)
    result = signature.return_annotation.__args__[-1]
    method.__name__ = method.__qualname__ = operation.__name__
    method.__doc__ = operation.__doc__
    vars(method)["__signature__"] = inspect.Signature([own, *signature.parameters.values()], return_annotation=result)


def _attempts(call: Call, retries: int) -> Generator[Call | Pause, Any, httpx.Response]:
    attempt = 1
    while True:
        outcome: Outcome = yield call
        if isinstance(outcome, httpx.Response) and outcome.is_success:
            return outcome
        failure = outcome if isinstance(outcome, Failure) else _refusal(outcome)
        wait_s = client_wait_s(failure.error, attempt, failure.retry_after_s)
        if wait_s is None or attempt > retries or (failure.maybe_done and not call.repeatable):
            raise failure.error
        yield Pause(wait_s)
        attempt += 1


def _refusal(response: httpx.Response) -> Failure:
    kind = _ERRORS.get(response.status_code, FreshlineError)
    try:
        detail = str(orjson.loads(response.content)["detail"])
    except (ValueError, LookupError, TypeError):
        if response.is_server_error:  # Not the service's own word: a proxy's, for a replica that died.
            kind = Unavailable
        detail = f"{response.url} answered {response.status_code} {response.reason_phrase}"
    return Failure(kind(detail), kind is not Overloaded, retry_after_s(response.headers.get("retry-after")) or 0)


def _plain(value: object) -> object:
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_unset=True)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value)
    raise TypeError
