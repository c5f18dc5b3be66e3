"""Seals the ledger's tail into segment files, drops rows that have ended, and removes files that nothing names."""

import secrets
import zlib
from collections.abc import Callable, Collection

import sqlalchemy as sa

from freshline.api.common import Head
from freshline.clock import SECOND_US
from freshline.embedding.choice import read_choice
from freshline.errors import Conflict, Invalid
from freshline.index import files, tiers
from freshline.index.manifest import Entry, Manifest, get_manifest, publish, read_manifest, segment_folder
from freshline.index.reader import read_segment
from freshline.index.span import Span
from freshline.index.tiers import Tier
from freshline.ledger.ledger import Ledger, read_tip
from freshline.ledger.schema import erasures, passages, versions
from freshline.storage import Store

_FLOOR_ROWS = 4_096
_ORPHAN_AGE_US = 3_600 * SECOND_US

Progress = Callable[[int, int], None]


def compact(
    ledger: Ledger,
    store: Store,
    tenant: str,
    *,
    alive_at: int = 0,
    progress: Progress = lambda done, total: None,
) -> Manifest:
    """Afterwards no segment holds a row that ended by `alive_at`, or one of an erased document."""
    stored = store.list(segment_folder(tenant))
    with ledger.database.read() as connection:
        manifest, model = read_manifest(connection, tenant), read_choice(connection).active
        head = read_tip(connection, tenant).position
        entries = manifest.entries if manifest.model == model else []
        plan = [
            Tier(entry.span, entry.rows)
            if entry.is_in(stored) and entry.span.alive_at >= alive_at and _is_sound(connection, tenant, entry, head)
            else Tier(entry.span._replace(alive_at=-1), entry.rows)
            for entry in entries
        ]
        plan += tiers.cut(connection, tenant, model, entries[-1].span.through if entries else 0, head)
    plan = tiers.merge(plan, -1, floor_rows=_FLOOR_ROWS, max_rows=tiers.MAX_SEGMENT_ROWS)
    kept = {entry.span: entry for entry in entries}
    wanted = [kept.get(tier.span) or tier.span._replace(alive_at=head) for tier in plan]
    return _publish(ledger, store, tenant, manifest.model_copy(update={"model": model}), wanted, head, progress)


def rebuild(
    ledger: Ledger, store: Store, tenant: str, up_to: int | None = None, progress: Progress = lambda done, total: None
) -> Manifest:
    """Builds every segment anew. Readers take what lies beyond `up_to` from the ledger's tail, as they always do."""
    with ledger.database.read() as connection:
        manifest, model = read_manifest(connection, tenant), read_choice(connection).active
        tip = read_tip(connection, tenant)
        position = tip.position if up_to is None else up_to
        if not tip.horizon <= position <= tip.position:
            raise Invalid(f"position: tenant {tenant} can be rebuilt at {tip.horizon} to {tip.position}")
        spans: list[Entry | Span] = [tier.span for tier in tiers.cut(connection, tenant, model, 0, position)]
    return _publish(ledger, store, tenant, manifest.model_copy(update={"model": model}), spans, position, progress)


def collect(ledger: Ledger, store: Store, tenant: str, *, at_once: bool = False) -> None:
    """A young unnamed file may belong to a compaction that is still running, so it is spared unless `at_once`."""
    stored = store.list(segment_folder(tenant))
    named = {entry.name for entry in get_manifest(ledger, tenant).entries}
    for name, blob in stored.items():
        if name not in named and (at_once or blob.written_us < ledger.clock() - _ORPHAN_AGE_US):
            store.delete(name)


def _is_sound(connection: sa.Connection, tenant: str, entry: Entry, head: int) -> bool:
    """False once it holds an erased document, or so many rows have ended since that it pays to read it again."""
    span = entry.span
    holds_erased = sa.exists().where(
        erasures.c.tenant == tenant, erasures.c.position > span.alive_at, erasures.c.first_position <= span.through
    )
    if connection.scalar(sa.select(holds_erased)):
        return False
    ended = (
        sa.select(sa.func.count()).where(table.c.tenant == tenant, table.c.until.between(span.alive_at + 1, head))
        for table in (passages, versions)
    )
    return all(connection.execute(count).scalar_one() <= entry.rows // 2 for count in ended)


def _publish(
    ledger: Ledger,
    store: Store,
    tenant: str,
    base: Manifest,
    wanted: Collection[Entry | Span],
    position: int,
    progress: Progress,
) -> Manifest:
    assert base.model
    ledger.database.refresh_statistics()
    entries: list[Entry] = []
    for each in wanted:
        entries.append(each if isinstance(each, Entry) else _seal(ledger, store, tenant, base.model, each))
        progress(len(entries), len(wanted))
    head = Head(ledger_id=ledger.id, position=position, hash=ledger.hash_at(tenant, position) or "")
    manifest = base.model_copy(update={"entries": entries, "head": head})
    try:
        publish(ledger, tenant, manifest)
    except Conflict:
        _delete(store, set(entries) - set(base.entries))
        raise
    # Readers hold their segments in memory, and one that finds a file gone reads that span from the database.
    _delete(store, set(base.entries) - set(entries))
    return manifest


def _seal(ledger: Ledger, store: Store, tenant: str, model: str, span: Span) -> Entry:
    with ledger.database.read() as connection:
        segment = read_segment(connection, tenant, model, span)
    data = files.encode(segment)
    name = f"{segment_folder(tenant)}/{span.after + 1}-{span.through}-{secrets.token_hex(4)}.arrow"
    store.put(name, data)
    return Entry(name=name, span=span, rows=segment.size, size=len(data), crc32=zlib.crc32(data))


def _delete(store: Store, entries: Collection[Entry]) -> None:
    for entry in entries:
        store.delete(entry.name)
