"""Types for connectors' settings."""

import os
from collections.abc import Callable
from datetime import date
from hashlib import blake2b
from typing import Annotated, TypeVar
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field

from freshline_pipelines.connectors.contract import SourceError

T = TypeVar("T")


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError("expected a time zone such as UTC or Europe/Berlin") from None
    return name


Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00]*$")]
OneOrMore = Annotated[list[T], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]
Zone = Annotated[str, AfterValidator(_known_zone)]
Scalar = Annotated[
    str | int | float | bool, BeforeValidator(lambda value: value.isoformat() if isinstance(value, date) else value)
]
Metadata = dict[str, Scalar | list[Scalar]]
Variable = Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")]
"""The name of the environment variable that holds a secret."""


def secret(variable: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise SourceError(f"the environment variable {variable} is not set")
    return value


def require_one_url(url: str | None, url_env: str | None, has_password: Callable[[str], bool]) -> None:
    """For a validator. `has_password` raises `SourceError` if it cannot read the URL."""
    if (url is None) == (url_env is None):
        raise ValueError("set either url or url_env")
    try:
        if url and has_password(url):
            raise ValueError("url: it holds a password; put the whole URL in a variable, and name that in url_env")
    except SourceError as error:
        raise ValueError(f"url: {error}") from None


def digest(value: object) -> str:
    """For fingerprints and cursors. The value's `repr` must be the same in every process."""
    return blake2b(repr(value).encode(), digest_size=12).hexdigest()
