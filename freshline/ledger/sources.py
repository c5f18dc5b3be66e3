"""Sources: their policies and watermarks, now and at any earlier position."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshline.config import Config, FreshnessClass, SourceSettings
from freshline.errors import Conflict, NotFound
from freshline.ledger import chain
from freshline.ledger.database import Row, insert, of_tenant
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.schema import source_states, sources


class Policy(SourceSettings):
    """All that governs a source, with its class spelled out so that a later change to the class is a new policy."""

    kind: str = "push"
    freshness: FreshnessClass = FreshnessClass()
    interval_s: float | None = None
    declared: bool = False
    """In the configuration file, rather than over HTTP."""
    retired: bool = False
    """No longer declared. Its documents are kept, and not served."""
    rules: str | None = None
    """A digest of the connector's settings that decide who may see what, as last applied to every document."""
    suspended: bool = False
    """Those settings have changed since, so none of its documents is served."""
    grown: int = 0
    """How many shards its size has earned it."""

    @property
    def own_shards(self) -> int:
        """0 while it shares the tenant's."""
        return max(self.grown, self.shards if self.shards > 1 else 0)

    def after(self, before: "Policy") -> "Policy":
        """With what the service itself had noted in the policy that this one replaces."""
        return self.model_copy(update={name: getattr(before, name) for name in ("rules", "suspended", "grown")})

    @classmethod
    def of(cls, settings: SourceSettings, config: Config, **more: Any) -> "Policy":
        common = {name: getattr(settings, name) for name in SourceSettings.model_fields}
        return cls(**common, freshness=config.freshness_class(settings.class_), **more)


class Source(NamedTuple):
    name: str
    number: int
    policy: Policy
    watermark_us: int | None
    position: int = 0
    """Where this policy and watermark took effect; set only by `sources_at`."""


_THIS = sa.and_(of_tenant(sources), sources.c.name == sa.bindparam("source"))
_ROW = sa.select(sources).where(_THIS)
_UPDATE = sources.update().where(_THIS)
_earlier = source_states.alias()
_LATEST = (
    sa.select(sa.func.max(_earlier.c.position))
    .where(_earlier.c.tenant == sources.c.tenant, _earlier.c.name == sources.c.name)
    .where(_earlier.c.position <= sa.bindparam("position"))
    .correlate(sources)
    .scalar_subquery()
)
_POSITIONS = sa.select(sources.c.name, sources.c.number, _LATEST).where(of_tenant(sources))
_STATE = sa.select(source_states.c.policy, source_states.c.watermark_us).where(
    of_tenant(source_states),
    source_states.c.name == sa.bindparam("source"),
    source_states.c.position == sa.bindparam("position"),
)


def source_row(connection: sa.Connection, tenant: str, name: str) -> Row:
    row = connection.execute(_ROW, {"of": tenant, "source": name}).first()
    if row is None:
        raise NotFound(f"there is no source {name!r}; declare it in the configuration, or PUT /v1/sources/{name}")
    return row


def as_source(row: Row) -> Source:
    return Source(row.name, row.number, Policy.model_validate(row.policy), row.watermark_us)


def get_source(ledger: Ledger, tenant: str, name: str) -> Source:
    with ledger.database.read() as connection:
        return as_source(source_row(connection, tenant, name))


def source_rows(ledger: Ledger, tenant: str | None = None) -> list[Row]:
    """The sources in service, of one tenant or of all."""
    query = sa.select(sources).order_by(sources.c.tenant, sources.c.name)
    with ledger.database.read() as connection:
        rows = connection.execute(query if tenant is None else query.where(sources.c.tenant == tenant))
        return [row for row in rows if not row.policy["retired"]]


def sources_at(connection: sa.Connection, tenant: str, position: int, known: Mapping[str, Source]) -> dict[str, Source]:
    """The sources in service at a position. Those in `known` that have not changed are not read again."""
    found = {}
    for name, number, since in connection.execute(_POSITIONS, {"of": tenant, "position": position}).all():
        if name in known and known[name].position == since:
            found[name] = known[name]
        elif since is not None:
            policy, watermark_us = connection.execute(_STATE, {"of": tenant, "source": name, "position": since}).one()
            if not policy["retired"]:
                found[name] = Source(name, number, Policy.model_validate(policy), watermark_us, since)
    return found


def update_source(connection: sa.Connection, tenant: str, name: str, **columns: Any) -> None:
    connection.execute(_UPDATE, {"of": tenant, "source": name, **columns})


def note(ledger: Ledger, tenant: str, name: str, **columns: Any) -> None:
    """Stores what operators see about a source and queries do not depend on."""
    with ledger.database.write() as connection:
        update_source(connection, tenant, name, **columns)


def publish_state(transaction: Transaction, source: Source) -> None:
    """Makes this policy and watermark hold from the transaction's latest event on."""
    state = {"policy": source.policy.model_dump(), "watermark_us": source.watermark_us}
    update_source(transaction.connection, transaction.tenant, source.name, **state)
    key = {"tenant": transaction.tenant, "name": source.name, "position": transaction.position}
    insert(transaction.connection, source_states, [key | state])


def put_source(ledger: Ledger, tenant: str, name: str, policy: Policy) -> None:
    """Keeps what the service itself has noted in the policy."""
    change_source(ledger, tenant, name, lambda before: policy if before is None else policy.after(before))


def change_source(ledger: Ledger, tenant: str, name: str, change: Callable[[Policy | None], Policy]) -> Policy:
    """Creates or changes a source in one step. `change` gets the present policy, if there is one."""
    with ledger.writing(tenant) as transaction:
        connection = transaction.connection
        if connection.execute(_ROW, {"of": tenant, "source": name}).first() is None:
            number = connection.scalar(sa.select(sa.func.count()).where(sources.c.tenant == tenant))
            counters = {"number": number, "generation": 0, "floor": 0, "passages_embedded": 0}
            insert(connection, sources, [{"tenant": tenant, "name": name, "policy": {}, **counters}])
        row = source_row(connection, tenant, name)
        before = Policy.model_validate(row.policy) if row.policy else None
        policy = change(before)
        if before and before.own_shards and not policy.own_shards:  # The shared shard never takes a source back.
            policy = policy.model_copy(update={"grown": 1})
        if policy == before:
            return policy
        if row.policy and (row.policy["kind"] == "push") != (policy.kind == "push"):
            raise Conflict(
                f"sources.{name}: it holds {row.policy['kind']} data, whose revisions do not compare with "
                f"those of a {policy.kind} source; choose another name"
            )
        transaction.append("policy-changed", name, policy=chain.keyed_digest("policy", policy.model_dump()))
        publish_state(transaction, Source(name, row.number, policy, row.watermark_us))
    return policy


def declare_sources(ledger: Ledger, config: Config) -> None:
    """Makes the ledger's policies follow the configuration file."""
    wanted = {}
    for row in source_rows(ledger):
        policy = Policy.model_validate(row.policy)
        if policy.declared:
            wanted[row.tenant, row.name] = policy.model_copy(update={"retired": True})
        elif policy.class_ in config.classes:
            wanted[row.tenant, row.name] = Policy.of(policy, config)
    for name, source in config.sources.items():
        interval_s = None if source.kind == "push" else config.scan_interval_s(name)
        wanted[source.tenant, name] = Policy.of(source, config, kind=source.kind, interval_s=interval_s, declared=True)
    for (tenant, name), policy in wanted.items():
        put_source(ledger, tenant, name, policy)
