"""Administration: tokens, sources and jobs."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from freshline.api.common import Moment, Name, Principals, Request, Response

Role = Literal["reader", "delegate", "writer", "operator", "auditor", "admin"]


class TokenRequest(Request):
    name: str | None = Field(
        default=None, min_length=1, max_length=128, pattern=r"^[^\x00-\x1f]*$", description="Whose it is, or what for."
    )
    tenant: Name | None = None
    roles: list[Role] = Field(default=["reader"], min_length=1, max_length=6)
    principals: Principals = []
    sources: list[Name] | None = Field(default=None, max_length=1_000, description="By default, all of the tenant's.")
    expires_at: Moment | None = None


class TokenInfo(Response):
    id: str
    name: str | None = None
    tenant: str
    roles: list[Role]
    principals: list[str]
    sources: list[str] | None
    created_at: datetime
    expires_at: datetime | None


class NewToken(TokenInfo):
    token: str = Field(description="Shown once; only its hash is stored.")


class TokenList(Response):
    tokens: list[TokenInfo]


class SourceInfo(Response):
    source: str
    kind: str
    class_: str = Field(alias="class")
    allow: list[str] | None
    shards: int
    language: str
    embargo: bool = False
    originals: str = "auto"
    history: str = "auditors"
    editions: str | dict[str, str] = "auto"


class DeletedSource(Response):
    source: str
    documents: int = Field(description="How many were deleted. Their history stays.")


class Reloaded(Response):
    """The sources that the file now declares differently."""

    added: list[str]
    changed: list[str]
    removed: list[str]
    needs_restart: list[str] = Field(description="Keys that changed, and keep their old values until the next start.")


class ReindexRequest(Request):
    model: str = Field(min_length=1, max_length=512)


class Job(Response):
    job_id: str
    state: Literal["pending", "running", "succeeded", "failed", "stopped"]
    dashboard_url: str | None
    message: str | None = None
    stage: str | None = None
    done: int = 0
    total: int | None = None
    per_second: float | None = None
    eta_s: float | None = None
