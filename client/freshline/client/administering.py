"""Tokens, sources and jobs."""

from collections.abc import Mapping, Sequence
from datetime import datetime

from freshline.api.admin import DeletedSource, Job, NewToken, Reloaded, Role, SourceInfo, TokenInfo, TokenList
from freshline.client.flow import Call, Flow, encode, fetch, given, path


def create_token(
    roles: Sequence[Role] = ("reader",),
    *,
    name: str | None = None,
    principals: Sequence[str] | None = None,
    sources: Sequence[str] | None = None,
    tenant: str | None = None,
    expires_at: datetime | str | None = None,
) -> Flow[NewToken]:
    """A new token, shown this once. Only the root token may name another tenant."""
    body = given(name=name, roles=roles, principals=principals, sources=sources, tenant=tenant, expires_at=expires_at)
    return fetch(NewToken, Call("POST", "/v1/tokens", encode(body), repeatable=False))


def tokens() -> Flow[list[TokenInfo]]:
    """The tokens in force, without their secrets."""
    return (yield from fetch(TokenList, Call("GET", "/v1/tokens"))).tokens


def whoami() -> Flow[TokenInfo]:
    """The tenant, roles and principals of this client's token."""
    return fetch(TokenInfo, Call("GET", "/v1/tokens/self"))


def revoke_token(token_id: str) -> Flow[None]:
    """Revoke a token by its id."""
    yield Call("DELETE", path("/v1/tokens/{}", token_id))


def create_source(
    source: str,
    *,
    class_: str | None = None,
    allow: Sequence[str] | None = None,
    shards: int | None = None,
    language: str | None = None,
    weight: float | None = None,
    recency_half_life: float | str | None = None,
    embargo: bool | None = None,
    originals: str | None = None,
    history: str | None = None,
    editions: str | Mapping[str, str] | None = None,
) -> Flow[SourceInfo]:
    """Create a push source, or change the settings that are given."""
    ranking = {"weight": weight, "recency_half_life": recency_half_life}
    access = {"allow": allow, "embargo": embargo, "originals": originals, "history": history}
    body = given(**{"class": class_}, shards=shards, language=language, editions=editions, **access, **ranking)
    return fetch(SourceInfo, Call("PUT", path("/v1/sources/{}", source), encode(body)))


def delete_source(source: str) -> Flow[DeletedSource]:
    """Delete every document of a push source, or of one that has left the configuration. Their history stays."""
    return fetch(DeletedSource, Call("DELETE", path("/v1/sources/{}", source), patient=True))


def reload() -> Flow[Reloaded]:
    """Have the service read its configuration file again. It needs the root token."""
    return fetch(Reloaded, Call("POST", "/v1/reload", patient=True))


def backfill(source: str) -> Flow[Job]:
    """Start a job that loads a whole source."""
    return fetch(Job, Call("POST", path("/v1/sources/{}/backfill", source), repeatable=False))


def reindex(model: str) -> Flow[Job]:
    """Start a job that moves to another embedding model."""
    return fetch(Job, Call("POST", "/v1/reindex", encode({"model": model}), repeatable=False))


def job(job_id: str) -> Flow[Job]:
    """A job's state and progress."""
    return fetch(Job, Call("GET", path("/v1/jobs/{}", job_id)))


def cancel_job(job_id: str) -> Flow[Job]:
    """Ask a job to stop. What it has committed stays."""
    return fetch(Job, Call("DELETE", path("/v1/jobs/{}", job_id)))
