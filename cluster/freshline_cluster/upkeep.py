"""Deciding when compaction, purging and retention are due. They run in a short-lived process at the lowest priority."""

import time
from collections.abc import Callable
from typing import Any

import ray
import sqlalchemy as sa

from freshline.clock import SECOND_US
from freshline.config import Config
from freshline.embedding.choice import read_choice
from freshline.index.manifest import Manifest, read_manifest, segment_folder
from freshline.ledger.schema import erasures, passages, vectors, versions
from freshline_cluster import priority
from freshline_cluster.context import Context

_BUSY_TAIL_ROWS = 20_000
_QUIET_TAIL_ROWS = 2_000
_QUIET_S = 3
_SMALL_TAIL_AGE_US = 600 * SECOND_US
_FILE_CHECK_S = 10


def _upkeep(config: Config, tenants: list[str], expiring: bool) -> None:
    priority.lower(priority.BACKGROUND)
    # Imported here, so that the scheduler does not carry FAISS.
    from freshline.audit.purge import purge
    from freshline.audit.retention import expire
    from freshline.index.compaction import collect, compact

    context = Context(config)
    purge(context.ledger, context.store, config.data)
    for tenant in tenants:
        compact(context.ledger, context.store, tenant)
        collect(context.ledger, context.store, tenant)
    if expiring:
        expire(context.ledger, context.store, config.retention)


_task: Any = ray.remote(num_cpus=0, max_calls=1, max_retries=0)(_upkeep)


class _Every:
    def __init__(self, period_s: float, first_s: float) -> None:
        self._period_s, self._due = period_s, time.monotonic() + first_s

    def __call__(self) -> bool:
        if is_due := time.monotonic() >= self._due:
            self._due = time.monotonic() + self._period_s
        return is_due


class Upkeep:
    def __init__(self, context: Context) -> None:
        self._context = context
        period_s = min([3_600, *(max(each / 2, 2) for each in dict(context.config.retention).values() if each)])
        self._is_expiry_due: Callable[[], bool] = _Every(period_s, min(period_s, 120))
        self._is_file_check_due: Callable[[], bool] = _Every(_FILE_CHECK_S, 0)
        self._tails: dict[str, tuple[int, float]] = {}
        """By tenant: the rows beyond its manifest, and when that number last changed."""
        self._settled: dict[str, int] = {}

    def step(self) -> float:
        ledger, check_files = self._context.ledger, self._is_file_check_due()
        tips = ledger.tips()
        with ledger.database.read() as connection:
            purging = connection.scalar(sa.select(sa.exists().where(erasures.c.state == "hidden")))
            looked = [name for name, tip in tips.items() if check_files or self._settled.get(name) != tip.position]
            tenants = [name for name in looked if self._is_due(connection, name, tips[name].position, check_files)]
        if (expiring := self._is_expiry_due()) or purging or tenants:
            ray.get(_task.remote(self._context.config, tenants, expiring))
        return 1

    def _is_due(self, connection: sa.Connection, tenant: str, head: int, check_files: bool) -> bool:
        manifest, model = read_manifest(connection, tenant), read_choice(connection).active
        if manifest.entries and (manifest.model != model or (check_files and self._lacks_files(tenant, manifest))):
            return True
        rows = _tail_rows(connection, tenant, model, manifest.position)
        if self._tails.get(tenant, (-1,))[0] != rows:
            self._tails[tenant] = (rows, time.monotonic())
        if time.monotonic() - self._tails[tenant][1] < _QUIET_S:
            return rows >= _BUSY_TAIL_ROWS
        self._settled[tenant] = head
        is_old = self._context.ledger.clock() - manifest.time_us > _SMALL_TAIL_AGE_US and not tenant.startswith("_")
        return rows >= (1 if is_old else _QUIET_TAIL_ROWS)

    def _lacks_files(self, tenant: str, manifest: Manifest) -> bool:
        stored = self._context.store.list(segment_folder(tenant))
        return not all(entry.is_in(stored) for entry in manifest.entries)


def _tail_rows(connection: sa.Connection, tenant: str, model: str, after: int) -> int:
    tails = (
        sa.select(versions.c.since).where(versions.c.tenant == tenant, versions.c.since > after),
        sa.select(passages.c.since).where(passages.c.tenant == tenant, passages.c.since > after),
        sa.select(vectors.c.position).where(
            vectors.c.tenant == tenant, vectors.c.model == model, vectors.c.position > after
        ),
    )
    counts = (sa.select(sa.func.count()).select_from(tail.limit(_BUSY_TAIL_ROWS).subquery()) for tail in tails)
    return max(connection.execute(count).scalar_one() for count in counts)
