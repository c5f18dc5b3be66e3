"""The manifests of a tenant's shards, and what the index asks of the ledger beside the rows themselves."""

from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
import sqlalchemy as sa
from numpy.typing import NDArray

from freshline.errors import Conflict
from freshline_core.ledger.index.rows import Extent, within
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.passages.runs import numbers_in
from freshline_core.ledger.schema.tables import erasures, heads, manifests, passages, sources, vectors, versions
from freshline_core.ledger.sources.policies import Policy
from freshline_core.ledger.sql.database import Connection, Row, among, each_among, insert, of_tenant

CATALOG = ""
"""In place of a shard's name, for the row that stands for them all."""

Numbers = NDArray[np.int64]


class Published(NamedTuple):
    version: int
    time_us: int
    model: str
    body: dict[str, Any]


class Changes(NamedTuple):
    """What has left the index."""

    versions: Numbers
    passages: Numbers
    erased: Numbers
    """Documents."""
    erased_through: int


_after, _through = sa.bindparam("after", type_=sa.BigInteger), sa.bindparam("through", type_=sa.BigInteger)
_ONE = sa.literal_column("1", sa.Integer)
_ROWS = sa.select(manifests.c.shard, *manifests.c[*Published._fields]).where(of_tenant(manifests))
_IS_CATALOG = manifests.c.shard == CATALOG
_STANDING = (
    sa.select(heads.c.tenant, heads.c.position, sa.func.coalesce(manifests.c.version, 0))
    .outerjoin(manifests, sa.and_(manifests.c.tenant == heads.c.tenant, _IS_CATALOG))
    .where(among(heads.c.tenant))
)


def _ended(kind: int, table: sa.Table, number: str, count: Any) -> sa.Select[*tuple[Any, ...]]:
    ended = (of_tenant(table), table.c.until > _after, table.c.until <= _through)
    return sa.select(sa.literal_column(str(kind)), table.c[number], count, table.c.until).where(*ended)


_ERASED = sa.select(
    sa.literal_column("2", sa.Integer), sa.func.coalesce(erasures.c.document, 0), _ONE, erasures.c.position
).where(of_tenant(erasures), erasures.c.position > sa.bindparam("erased_after", type_=sa.BigInteger))
_CHANGES = sa.union_all(_ended(0, versions, "since", _ONE), _ended(1, passages, "number", passages.c["count"]), _ERASED)


def read(connection: Connection, tenant: str) -> dict[str, Published]:
    """By shard. One statement, so that they belong together."""
    return {shard: Published(*row) for shard, *row in connection.execute(_ROWS, {"of": tenant})}


def replace(
    ledger: Ledger,
    tenant: str,
    model: str,
    changed: Mapping[str, tuple[int, dict[str, Any]]],
    shards: Collection[str],
    erased_through: int,
) -> bool:
    """Stores the `changed` versions and drops all but `shards`, unless a document was erased later than it says."""
    mine = manifests.c.tenant == tenant
    with ledger.writing(tenant) as transaction:
        connection = transaction.connection
        stored = {row[0]: row[1] for row in connection.execute(sa.select(*manifests.c["shard", "version"]).where(mine))}
        if stored.get(CATALOG, 0) != changed[CATALOG][0] - 1:
            raise Conflict("another compaction published first")
        if erased_after(connection, tenant, erased_through)[1] > erased_through:
            return False
        outdated = [name for name in stored if name in changed or name not in shards]
        each_among(connection, manifests.delete().where(mine, among(manifests.c.shard)), outdated)
        common = {"tenant": tenant, "time_us": transaction.time_us, "model": model}
        rows = [common | {"shard": name, "version": version, "body": body} for name, (version, body) in changed.items()]
        insert(connection, manifests, rows)
    return True


def standing(connection: Connection, tenants: Collection[str]) -> dict[str, tuple[int, int]]:
    """Each tenant's position, and the version of its catalog."""
    return {tenant: (position, version) for tenant, position, version in each_among(connection, _STANDING, tenants)}


def latest_tenants(connection: Connection, count: int) -> list[str]:
    """Those that were written to last."""
    return list(connection.scalars(sa.select(heads.c.tenant).order_by(heads.c.time_us.desc()).limit(count)))


def shard_counts(connection: Connection, tenant: str) -> list[tuple[str, int, int]]:
    """Each source's name, number and own shards. A retired one keeps its rows, and so its place."""
    rows = connection.execute(sa.select(*sources.c["name", "number", "policy"]).where(sources.c.tenant == tenant))
    return [(name, number, Policy.model_validate(policy).own_shards) for name, number, policy in rows]


def changes(connection: Connection, tenant: str, after: int, through: int, erased_after: int) -> Changes:
    """The rows that ended in (`after`, `through`], and all that was erased later than `erased_after`."""
    bound = {"of": tenant, "after": after, "through": through, "erased_after": erased_after}
    rows = [tuple(row) for row in connection.execute(_CHANGES, bound)]
    kinds, numbers, counts, positions = np.array(rows, np.int64).reshape(-1, 4).T
    erased_through = int(positions.max(where=kinds == 2, initial=erased_after))
    ended = numbers_in(numbers[kinds == 1], counts[kinds == 1])
    return Changes(numbers[kinds == 0], ended, numbers[kinds == 2], erased_through)


def erased_after(connection: Connection, tenant: str, position: int) -> tuple[Numbers, int]:
    """The documents that were erased later, and the position of the last erasure."""
    return changes(connection, tenant, 0, 0, position)[2:]


def live_passages(connection: Connection, tenant: str, extent: Extent) -> Numbers:
    query = sa.select(*passages.c["number", "count"]).where(
        *within(passages, extent), passages.c.since <= extent.through
    )
    return numbers_in(*_pairs(connection.execute(query, {"of": tenant})))


def first_rows(connection: Connection, tenant: str, model: str, extent: Extent, limit: int) -> tuple[int, int]:
    """Where the extent's first `limit` or so versions, passages or vectors end, and how many they are."""
    embedded = sa.exists().where(*within(passages, extent), passages.c.number == vectors.c.number)
    kinds = (
        (versions.c.since, _ONE, within(versions, extent)),
        (passages.c.since, passages.c["count"], within(passages, extent)),
        (vectors.c.since, vectors.c["count"], [of_tenant(vectors), vectors.c.model == model, embedded]),
    )
    end, rows = extent.through, 0
    for start, count, wanted in kinds:
        first = sa.select(start, count).where(*wanted, start > extent.after, start <= end).order_by(start).limit(limit)
        starts, counts = _pairs(connection.execute(first, {"of": tenant}))
        if counts.sum() >= limit:
            end = int(starts[np.searchsorted(np.cumsum(counts), limit)])
        rows = max(rows, min(int(counts.sum()), limit))
    return end, rows


def tail_rows(connection: Connection, tenant: str, model: str, after: int, through: int, limit: int) -> int:
    """How many versions, passages or vectors began or ended in (`after`, `through`], up to `limit`."""
    tails = [
        sa.select(table.c.get("count", _ONE).label("size")).where(
            of_tenant(table), table.c[column].between(after + 1, through)
        )
        for table, column in ((versions, "since"), (passages, "since"), (passages, "until"), (vectors, "since"))
    ]
    tails[-1] = tails[-1].where(vectors.c.model == model)
    sums = [sa.select(sa.func.sum(tail.limit(limit).subquery().c.size)).scalar_subquery() for tail in tails]
    return min(int(max(each or 0 for each in connection.execute(sa.select(*sums), {"of": tenant}).one())), limit)


def _pairs(rows: Iterable[Row]) -> Numbers:
    return np.array([tuple(row) for row in rows], np.int64).reshape(-1, 2).T
