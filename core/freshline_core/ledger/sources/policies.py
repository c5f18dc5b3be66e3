"""Sources: their policies and watermarks, now and at any earlier position."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal, NamedTuple

import orjson
import sqlalchemy as sa

from freshline.errors import Conflict, NotFound
from freshline_core import access
from freshline_core.config import Config, FreshnessClass, SourceSettings
from freshline_core.ledger.chain import proof
from freshline_core.ledger.documents.current import remembered_ids
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.schema.tables import events, policies, sources
from freshline_core.ledger.sources.streams import forget_stream
from freshline_core.ledger.sql.database import Connection, Row, insert, of_tenant

AccessFrom = Literal["settings", "grants", "restrictions"]
"""Where a document's own list comes from. `settings` is the configuration. The other two are the source, and so can
go out of date: its `grants` take the place of the source's `allow`, and its `restrictions` hold on top of it."""
OF_EVENTS = ("push", "kafka")
"""The kinds whose revisions come with their events. Those of the others are generations."""
OF_ROWS = ("table", "sql", "postgres", "kafka", "http", "xmltv", "feed")
"""The kinds that have no editions by default. Their `status` is an order's or a ticket's, and two rows that have one
title are two things."""


class Analysis(NamedTuple):
    """The settings that decide what is read from a text. When they change, a source's documents are read again."""

    language: str
    reads_marks: bool = True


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
    access_from: AccessFrom = "settings"
    restored: bool = False
    """It comes from a backup, and no scan has confirmed its documents' access since."""
    remade: int = 0
    """How often it has been made again after it was deleted."""
    grown: int = 0
    """How many shards its size has earned it."""

    @property
    def own_shards(self) -> int:
        """0 while it shares the tenant's."""
        return max(self.grown, self.shards if self.shards > 1 else 0)

    @property
    def has_editions(self) -> bool:
        return self.kind not in OF_ROWS if self.editions == "auto" else self.editions != "off"

    @property
    def analysis(self) -> Analysis:
        """Marks are half the cost of reading a row. Files always have theirs, so that a new setting applies at once."""
        return Analysis(self.language, self.has_editions or self.kind not in OF_ROWS)

    @property
    def is_deleted(self) -> bool:
        return self.retired and not self.declared

    def admits(self, principals: Collection[str]) -> tuple[bool, bool]:
        """Whether they may read a document that has no list of its own, and one whose list names them."""
        by_default = self.allow is None or access.names(self.allow, principals)
        return by_default, by_default or self.access_from != "restrictions"

    def after(self, before: "Policy") -> "Policy":
        """With what the service itself had noted in the policy that this one replaces."""
        noted = ("rules", "suspended", "access_from", "restored", "remade", "grown")
        return self.model_copy(update={name: getattr(before, name) for name in noted})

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
    """Where this policy and watermark took effect."""
    listed_us: int | None = None
    """When a listing last gave every document's access, for a source that supplies it. The text may lag."""
    scan_us: int | None = None
    """How long that scan has taken."""

    @property
    def confirmation(self) -> dict[str, int]:
        """As its events have it."""
        times = {"confirmed_us": self.watermark_us, "listed_us": self.listed_us, "scan_us": self.scan_us}
        return {name: time_us for name, time_us in times.items() if time_us is not None}

    def confirmed(self, times: Mapping[str, int]) -> "Source":
        return self._replace(
            watermark_us=times.get("confirmed_us"), listed_us=times.get("listed_us"), scan_us=times.get("scan_us")
        )


_THIS = sa.and_(of_tenant(sources), sources.c.name == sa.bindparam("source"))
_STATE = sources.c["name", "number", "policy", "watermark_us", "position", "listed_us", "scan_us"]
_ALL_BUT_NOTES = sa.select(*(column for column in sources.c if column.name != "notes"))
_ROW = _ALL_BUT_NOTES.where(_THIS)
_UPDATE = sources.update().where(_THIS)
_CHANGED = sa.select(*_STATE).where(of_tenant(sources), sources.c.position > sa.bindparam("after"))
_EARLIER_POLICY = (
    sa.select(policies.c.position, policies.c.policy)
    .where(of_tenant(policies), policies.c.name == sa.bindparam("source"), policies.c.position <= sa.bindparam("at"))
    .order_by(policies.c.position.desc())
    .limit(1)
)
_EARLIER_WATERMARK = (
    sa.select(events.c.position, events.c.body)
    .where(of_tenant(events), events.c.source == sa.bindparam("source"), events.c.position <= sa.bindparam("at"))
    .where(sa.text("kind = 'watermark'"))  # Spelled as in the index.
    .order_by(events.c.position.desc())
    .limit(1)
)
_FIRST_POLICY = sa.select(sa.func.min(policies.c.position)).where(
    of_tenant(policies), policies.c.name == sa.bindparam("source")
)
_FIRST_CONFIRMED = (
    sa.select(events.c.position, events.c.time_us)
    .where(of_tenant(events), events.c.source == sa.bindparam("source"), sa.text("kind = 'watermark'"))
    .where(events.c.body.contains('"confirmed_us"'))
    .order_by(events.c.position)
    .limit(1)
)
_CREATED = sa.select(events.c.time_us).where(of_tenant(events), events.c.position == _FIRST_POLICY.scalar_subquery())


def source_row(connection: Connection, tenant: str, name: str) -> Row:
    row = connection.execute(_ROW, {"of": tenant, "source": name}).first()
    if row is None:
        raise NotFound(f"there is no source {name!r}; declare it in the configuration, or PUT /v1/sources/{name}")
    return row


def as_source(row: Row) -> Source:
    policy = Policy.model_validate(row.policy)
    return Source(row.name, row.number, policy, row.watermark_us, row.position, row.listed_us, row.scan_us)


def get_source(ledger: Ledger, tenant: str, name: str) -> Source:
    with ledger.database.read() as connection:
        return as_source(source_row(connection, tenant, name))


def find_source(ledger: Ledger, tenant: str, name: str) -> Source | None:
    try:
        return get_source(ledger, tenant, name)
    except NotFound:
        return None


def source_rows(ledger: Ledger, tenant: str | None = None) -> list[Row]:
    """The sources in service, of one tenant or of all."""
    query = _ALL_BUT_NOTES.order_by(sources.c.tenant, sources.c.name)
    with ledger.database.read() as connection:
        rows = connection.execute(query if tenant is None else query.where(sources.c.tenant == tenant))
        return [row for row in rows if not row.policy["retired"]]


def sources_at(connection: Connection, tenant: str, position: int, known: Mapping[str, Source]) -> dict[str, Source]:
    """The sources in service at a position. `known` is the same for any other, and spares reading those again."""
    found, newest = dict(known), max((source.position for source in known.values()), default=0)
    for row in connection.execute(_CHANGED, {"of": tenant, "after": min(newest, position)}).all():
        found.pop(row.name, None)
        source = as_source(row) if row.position <= position else _earlier(connection, tenant, row, position)
        if source and not source.policy.retired:
            found[row.name] = source
    return found


def confirmation_at(connection: Connection, tenant: str, name: str, position: int) -> tuple[int, dict[str, int]]:
    """A source's `confirmation` at a position, after the one at which it was made."""
    found = connection.execute(_EARLIER_WATERMARK, {"of": tenant, "source": name, "at": position}).first()
    return (found.position, orjson.loads(found.body)) if found else (0, {})


def _earlier(connection: Connection, tenant: str, row: Row, position: int) -> Source | None:
    bound = {"of": tenant, "source": row.name, "at": position}
    if not (policy := connection.execute(_EARLIER_POLICY, bound).first()):
        return None
    moved_at, times = confirmation_at(connection, tenant, row.name, position)
    source = Source(row.name, row.number, Policy.model_validate(policy.policy), None, max(policy.position, moved_at))
    return source.confirmed(times)


def created_us(connection: Connection, tenant: str, name: str) -> int:
    return int(connection.execute(_CREATED, {"of": tenant, "source": name}).scalar_one())


def first_confirmed(connection: Connection, tenant: str, name: str) -> Row | None:
    """The `position` and `time_us` at which it was first given a watermark."""
    return connection.execute(_FIRST_CONFIRMED, {"of": tenant, "source": name}).first()


def update_source(connection: Connection, tenant: str, name: str, **columns: Any) -> None:
    connection.execute(_UPDATE, {"of": tenant, "source": name, **columns})


def note(ledger: Ledger, tenant: str, name: str, **columns: Any) -> None:
    """Stores what operators see about a source and queries do not depend on."""
    with ledger.database.write() as connection:
        update_source(connection, tenant, name, **columns)


def move_watermark(transaction: Transaction, before: Source, after: Source) -> None:
    """With the other times of the source's `confirmation`, if any of them differs."""
    if after.confirmation != before.confirmation:
        position = transaction.append("watermark", after.name, None, **after.confirmation)
        times = {name: getattr(after, name) for name in ("watermark_us", "listed_us", "scan_us")}
        update_source(transaction.connection, transaction.tenant, after.name, position=position, **times)


def put_source(ledger: Ledger, tenant: str, name: str, policy: Policy) -> None:
    """Keeps what the service itself has noted in the policy."""
    change_source(ledger, tenant, name, lambda before: policy if before is None else policy.after(before))


def change_source(ledger: Ledger, tenant: str, name: str, change: Callable[[Policy | None], Policy]) -> Policy:
    """Creates or changes a source in one step. `change` gets the present policy, if there is one."""
    with ledger.writing(tenant) as transaction:
        connection = transaction.connection
        if connection.execute(_ROW, {"of": tenant, "source": name}).first() is None:
            number = connection.scalar(sa.select(sa.func.count()).where(sources.c.tenant == tenant))
            counters = {"number": number, "position": 0, "generation": 0, "floor": 0, "passages_embedded": 0}
            insert(connection, sources, [{"tenant": tenant, "name": name, "policy": {}, **counters}])
        row = source_row(connection, tenant, name)
        before = Policy.model_validate(row.policy) if row.policy else None
        policy = change(before)
        if before and before.own_shards and not policy.own_shards:  # The shared shard never takes a source back.
            policy = policy.model_copy(update={"grown": 1})
        if policy == before:
            return policy
        _check_kind(name, before, policy.kind)
        if before and before.is_deleted and not policy.is_deleted:
            if remembered_ids(connection, tenant, name, 1):
                raise Conflict(f"{name} is being deleted; try again")
            policy = policy.model_copy(update={"remade": before.remade + 1})
            update_source(connection, tenant, name, watermark_held=None)
            forget_stream(connection, tenant, name)
        stored = policy.model_dump()
        position = transaction.append("policy-changed", name, policy=proof.policy_digest(stored))
        update_source(connection, tenant, name, policy=stored, position=position)
        insert(connection, policies, [{"tenant": tenant, "name": name, "position": position, "policy": stored}])
    return policy


def _check_kind(name: str, before: Policy | None, kind: str) -> None:
    if before and before.kind != kind and not {before.kind, kind}.isdisjoint(OF_EVENTS):
        raise Conflict(
            f"sources.{name}: it holds {before.kind} data, whose revisions do not compare with "
            f"those of a {kind} source; choose another name"
        )


def check_declarable(ledger: Ledger, config: Config) -> None:
    """Before anything is written, so that a file which is refused changes nothing."""
    for name, source in config.sources.items():
        if found := find_source(ledger, source.tenant, name):
            _check_kind(name, found.policy, source.kind)


def declare_sources(ledger: Ledger, config: Config) -> None:
    """Makes the ledger's policies follow the configuration file."""
    check_declarable(ledger, config)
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
