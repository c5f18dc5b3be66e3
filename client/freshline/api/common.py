"""Field types and limits that several bodies share."""

import re
from datetime import UTC, date, datetime
from typing import Annotated, Any

import orjson
from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

MAX_BODY_BYTES = 128 * 2**20
MAX_QUERY_BODY_BYTES = 2 * 2**20
MAX_QUERY_VALUES = 40_000
MAX_BATCH_EVENTS = 1_000
MAX_BATCH_VALUES = 2**21
MAX_TEXT_CHARS = 10_000_000
MAX_METADATA_BYTES = 256 * 2**10
MAX_METADATA_DEPTH = 8
_MAX_KEYS = 100


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _few_keys(cls, given: Any) -> Any:
        """A finding for each of a million unknown keys would take seconds, in which no other caller is served."""
        if isinstance(given, dict) and len(given) > _MAX_KEYS:
            raise ValueError(f"{next(str(key) for key in given if key not in cls.model_fields)[:100]}: unknown key")
        return given


class Response(BaseModel):
    """Unknown keys are ignored, so that a client can talk to a newer service."""

    model_config = ConfigDict(defer_build=True, validate_by_name=True, serialize_by_alias=True)


def _spelled_out(value: object) -> object:
    """A bare number could be seconds, milliseconds or a year, so it is not taken for a time."""
    if isinstance(value, datetime) or (isinstance(value, str) and re.match(r"\d{4}-\d\d-\d\d", value)):
        return value
    raise ValueError("expected an RFC 3339 time such as 2026-09-01T23:00:00Z")


def _representable(moment: datetime) -> datetime:
    try:
        moment.astimezone(UTC)
    except OverflowError:
        raise ValueError("the time is out of range") from None
    return moment


Moment = Annotated[AwareDatetime, BeforeValidator(_spelled_out), AfterValidator(_representable)]
Day = Annotated[date, Field(strict=True)]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$")]
"""A tenant, source or class. Names that start otherwise are Freshline's own."""
Principal = Annotated[str, Field(min_length=1, max_length=512, pattern=r"^[^\x00]*$")]
Principals = Annotated[list[Principal], Field(max_length=10_000, fail_fast=True)]
DocumentId = Annotated[str, Field(min_length=1, max_length=2_048, pattern=r"^[^\x00]*$")]
Counter = Annotated[int, Field(ge=0, lt=2**63 - 1, strict=True)]


def _depth(value: Any, limit: int) -> None:
    if isinstance(value, dict | list):
        if limit == 0:
            raise ValueError(f"nested more than {MAX_METADATA_DEPTH} deep")
        for inner in value.values() if isinstance(value, dict) else value:
            _depth(inner, limit - 1)


def _bounded(metadata: dict[str, Any]) -> dict[str, Any]:
    _depth(metadata, MAX_METADATA_DEPTH)
    try:
        size = len(orjson.dumps(metadata))
    except TypeError as error:
        raise ValueError(str(error)) from None
    if size > MAX_METADATA_BYTES:
        raise ValueError(f"larger than {MAX_METADATA_BYTES} bytes")
    return metadata


Metadata = Annotated[dict[str, Any], AfterValidator(_bounded)]


class Head(Response):
    """A point in a tenant's ledger. Keep one elsewhere and `verify --expect-head` can expose a rewrite."""

    ledger_id: str
    position: int
    hash: str

    def __str__(self) -> str:
        return f"{self.position}:{self.hash}"


class Problem(Response):
    """An error, as `application/problem+json`."""

    title: str
    status: int
    detail: str
