"""The few kinds of error, chosen by what the caller should do. Messages name the cause and hold no document text."""

from collections.abc import Iterable, Mapping
from typing import Any


class FreshlineError(Exception):
    status = 500


class Invalid(FreshlineError):
    """Correct the request or the configuration."""

    status = 422


class Unauthenticated(FreshlineError):
    """Send a valid token."""

    status = 401


class Forbidden(FreshlineError):
    """Use a token with the role or source that this needs."""

    status = 403


class NotFound(FreshlineError):
    """Check the name."""

    status = 404


class Conflict(FreshlineError):
    """The request does not fit the present state; look at that first."""

    status = 409


class TooLarge(FreshlineError):
    """Send less at a time."""

    status = 413


class Overloaded(FreshlineError):
    """Nothing was done; try again shortly."""

    status = 429


class Unavailable(FreshlineError):
    """Storage or a worker cannot be reached. A write may or may not have happened, and is safe to repeat."""

    status = 503


def describe(errors: Iterable[Mapping[str, Any]], within: tuple[str, ...] = ()) -> str:
    """Pydantic's findings as `field: cause`, without the offending input."""
    lines = []
    for error in errors:
        field = ".".join(str(part) for part in (*within, *error["loc"]))
        cause = "unknown key" if error["type"] == "extra_forbidden" else error["msg"].removeprefix("Value error, ")
        lines.append(f"{field}: {cause}" if field else cause)
    return "; ".join(lines[:10])
