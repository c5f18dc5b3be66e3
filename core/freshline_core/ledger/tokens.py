"""Bearer tokens. They are random and long, so a plain hash is all that needs storing."""

import hashlib
import secrets
from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from freshline.api.admin import NewToken, Role, TokenInfo, TokenRequest
from freshline.errors import Forbidden, Invalid, NotFound, Unauthenticated
from freshline_core.clock import maybe_datetime, to_datetime, to_us
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.schema.tables import tokens
from freshline_core.ledger.sql.database import Row, insert_missing
from freshline_core.ledger.sql.prepared import PreparedStatement

ROOT = "root"
_BY_HASH = PreparedStatement(sa.select(tokens).where(tokens.c.hash == sa.bindparam("hash")))


@dataclass(frozen=True, slots=True)
class Caller:
    token_id: str
    """For a person who signed in through a provider, `ISSUER#SUBJECT`."""
    tenant: str
    roles: list[Role]
    principals: list[str]
    sources: list[str] | None
    expires_us: int | None = None
    created_us: int = 0
    name: str | None = None

    def info(self) -> TokenInfo:
        return TokenInfo(
            id=self.token_id,
            name=self.name,
            tenant=self.tenant,
            roles=self.roles,
            principals=self.principals,
            sources=self.sources,
            created_at=to_datetime(self.created_us),
            expires_at=maybe_datetime(self.expires_us),
        )

    def has(self, role: Role) -> bool:
        """An admin has them all."""
        return role in self.roles or "admin" in self.roles

    def require(self, role: Role, purpose: str = "this") -> None:
        # Searching on another's behalf is still searching.
        if not (self.has(role) or (role == "reader" and self.has("delegate"))):
            raise Forbidden(f"{purpose} needs a token with the role {role}")

    def require_root(self, purpose: str) -> None:
        if self.token_id != ROOT:
            raise Forbidden(f"{purpose} concerns every tenant, so it needs the root token")

    def may_use(self, source: str) -> bool:
        return self.sources is None or source in self.sources

    def require_sources(self, names: Iterable[str]) -> None:
        for name in names:
            if not self.may_use(name):
                raise Forbidden(f"this token is not for the source {name!r}")

    def require_all_sources(self) -> None:
        if self.sources is not None:
            raise Forbidden("this needs a token that is not limited to some sources")


def _hash(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def authenticate(ledger: Ledger, token: str) -> Caller:
    """Reads the database every time, so that a revocation holds at once on every replica."""
    with ledger.database.read() as connection:
        row = _BY_HASH(connection, hash=_hash(token))
    if row is None:
        raise Unauthenticated("the token is unknown or revoked")
    if row.expires_us is not None and row.expires_us <= ledger.clock():
        raise Unauthenticated("the token has expired")
    return _caller(row)


def store_token(ledger: Ledger, caller: Caller, token: str | None = None) -> str:
    """Gives `caller` a token, which replaces any earlier one of the same id."""
    token = token or f"fl_{secrets.token_urlsafe(32)}"
    created_us = caller.created_us or ledger.clock()
    row = {"hash": _hash(token), "id": caller.token_id, "tenant": caller.tenant, "created_us": created_us}
    rights = {name: getattr(caller, name) for name in ("roles", "principals", "sources", "expires_us", "name")}
    with ledger.database.write() as connection:
        connection.execute(tokens.delete().where(tokens.c.id == caller.token_id))
        insert_missing(connection, tokens, [row | rights])  # Two clusters may store the same root token at once.
    return token


def create_token(ledger: Ledger, admin: Caller, request: TokenRequest) -> NewToken:
    """The new token reaches no further than the admin's own: in tenant, in sources or in time."""
    tenant = request.tenant or admin.tenant
    if tenant != admin.tenant and admin.token_id != ROOT:
        raise Forbidden("tenant: only the root token names another tenant")
    sources = admin.sources if request.sources is None else request.sources
    admin.require_sources(sources or ())
    if request.expires_at and to_us(request.expires_at) <= ledger.clock():
        raise Invalid("expires_at: is in the past")
    limits = [admin.expires_us, to_us(request.expires_at) if request.expires_at else None]
    expires_us = min((limit for limit in limits if limit is not None), default=None)
    rights = request.roles, request.principals, sources, expires_us
    caller = Caller(secrets.token_hex(8), tenant, *rights, created_us=ledger.clock(), name=request.name)
    return NewToken(**dict(caller.info()), token=store_token(ledger, caller))


def list_tokens(ledger: Ledger, admin: Caller) -> list[TokenInfo]:
    with ledger.database.read() as connection:
        rows = connection.execute(sa.select(tokens).where(_managed_by(admin)).order_by(tokens.c.created_us))
        return [_caller(row).info() for row in rows]


def revoke_token(ledger: Ledger, admin: Caller, token_id: str) -> None:
    if token_id == ROOT:
        raise Forbidden("the root token cannot be revoked; delete admin.token and restart to replace it")
    with ledger.database.write() as connection:
        if not connection.execute(tokens.delete().where(tokens.c.id == token_id, _managed_by(admin))).rowcount:
            raise NotFound("there is no token with that id")


def _managed_by(admin: Caller) -> sa.ColumnElement[bool]:
    admin.require_all_sources()
    if admin.token_id == ROOT:
        return ~tokens.c.tenant.startswith("_", autoescape=True)
    return tokens.c.tenant == admin.tenant


def _caller(row: Row) -> Caller:
    rights = row.roles, row.principals, row.sources, row.expires_us
    return Caller(row.id, row.tenant, *rights, row.created_us, row.name)


def discard_token(ledger: Ledger, token_id: str) -> None:
    """For tokens that the service made for itself."""
    with ledger.database.write() as connection:
        connection.execute(tokens.delete().where(tokens.c.id == token_id))
