"""Calls between deployments. Ray's errors become Freshline's here, and nowhere else."""

import asyncio
import functools
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import nullcontext
from typing import Any, TypeVar

from ray.exceptions import RayError
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError, RayServeException

from freshline.errors import FreshlineError, Overloaded, Unavailable
from freshline_core.background import log_failure
from freshline_core.query.messages import Late
from freshline_core.telemetry import carrier, continuing, span

T = TypeVar("T")


class Lost(Unavailable):
    """The replica that was called is gone. Another may do."""


def returning_errors(method: Callable[..., Awaitable[T]]) -> Callable[..., Coroutine[Any, Any, T | Exception]]:
    """Serve would log a raised error whole, and its message may quote a query or a document.

    It also goes on with the caller's trace.
    """

    @functools.wraps(method)
    async def wrapper(*args: Any, trace: Mapping[str, str] | None = None) -> T | Exception:
        try:
            with continuing(trace), span(method.__qualname__) if trace else nullcontext():
                return await method(*args)
        except Exception as error:
            return _returnable(method.__qualname__, error)

    return wrapper


def _returnable(what: str, error: Exception) -> Exception:
    if isinstance(error, FreshlineError | Late):
        return error
    log_failure(what, error)
    return Unavailable(f"{what} failed with {type(error).__name__}; see the service's log")


async def outcome(method: Any, *arguments: Any) -> Any:
    """The other half of `returning_errors`."""
    response = method.remote(*arguments, trace=carrier())
    try:
        result = await response
    except asyncio.CancelledError:
        response.cancel()
        raise
    except BackPressureError:
        raise Overloaded("too many requests are waiting") from None
    except (RayError, RayServeException) as error:
        raise Lost(f"a worker was lost ({type(error).__name__}); try again") from None
    if isinstance(result, Exception):
        raise result
    return result


async def everywhere(handle: Any, method: str, *arguments: Any, timeout_s: float | None = None) -> list[Any]:
    """The replies of those of a deployment's replicas that give one."""
    try:
        replies = await handle.broadcast(method, *arguments).results_async(timeout_s=timeout_s, return_exceptions=True)
    except DeploymentUnavailableError:
        return []
    return [reply for reply in replies if not isinstance(reply, BaseException)]
