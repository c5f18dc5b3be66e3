"""Erasing a document: its rows go and it is hidden in one transaction; `purge` then makes what is left unreadable."""

import secrets
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import orjson

from freshline.api.audit import Erasure, ErasurePage
from freshline.api.common import Head
from freshline.errors import Conflict, NotFound, Unavailable
from freshline_core.clock import NEVER, maybe_datetime, to_datetime
from freshline_core.ledger.answers import log
from freshline_core.ledger.chain import proof
from freshline_core.ledger.documents.current import located
from freshline_core.ledger.encryption.sealed import Fields
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.removal import erasures
from freshline_core.ledger.sources.policies import as_source, source_row
from freshline_core.ledger.sql.database import Connection, Row
from freshline_core.ledger.versions import directory
from freshline_core.ledger.versions.directory import Entry
from freshline_core.shards.gate import body_mark
from freshline_core.storage import Store

_COPIES = "erasures"
_NOTHING = proof.hash_body("")


def erase(
    ledger: Ledger, store: Store, tenant: str, source: str, id: str, *, dry_run: bool = False, exact: bool = False
) -> Erasure:
    """Unless it is `exact`, the `id` may be a moved file's path. Given again, it returns the first receipt."""
    key = ledger.document_key(tenant, source, id)
    marks = [key] if exact else [key, located(ledger, tenant, source, id)]
    with ledger.writing(tenant) as transaction:
        connection = transaction.connection
        is_pushed = as_source(source_row(connection, tenant, source)).policy.kind == "push"
        earlier = erasures.standing_against(connection, tenant, marks)
        if not exact and (meant := directory.named(ledger, connection, tenant, [source], id)):
            key = _only(meant, id, was_erased=earlier is not None).key
        if (document := erasures.document_of(connection, tenant, key)) is None:
            if earlier:
                return _receipt(ledger, earlier)
            raise NotFound(f"source {source} has no document with that id{'' if exact else ' or path'}")
        counts = erasures.count_rows(connection, tenant, document["number"])
        counts["answers"] = log.count_citing(ledger, tenant, document["number"])
        if dry_run:
            return Erasure(erasure_id=None, state="dry-run", source=source, counts=counts)
        erasure_id, marks = secrets.token_hex(8), _marks(ledger, transaction, document, is_pushed)
        erasures.apply(transaction, erasure_id, source, key, marks, counts)
    with suppress(Unavailable):  # The purge tries again, and cannot finish without it.
        save_copy(ledger, store, tenant, erasure_id)
    return get_erasure(ledger, tenant, erasure_id)


def _only(meant: list[Entry], name: str, was_erased: bool) -> Entry:
    """A guess could destroy the wrong one. And a repeated call must neither go on to another, nor call that erased."""
    options = [f"the id {each.id!r}, {'last ' * (each.state == 'absent')}at {each.path!r}" for each in meant]
    if was_erased and (meant[0].id, meant[0].path or name) != (name, name):
        options.append("one that has been erased")
    if len(options) > 1:
        raise Conflict(f"that names more than one document: {'; '.join(options)}; give the id with `exact`")
    return meant[0]


def get_erasure(ledger: Ledger, tenant: str, erasure_id: str) -> Erasure:
    with ledger.database.read() as connection:
        return _receipt(ledger, erasures.get(connection, tenant, erasure_id))


def list_erasures(
    ledger: Ledger, tenant: str, sources: Collection[str] | None, cursor: int | None = None, limit: int = 50
) -> ErasurePage:
    """Newest first."""
    with ledger.database.read() as connection:
        rows = erasures.newest(connection, tenant, sources, cursor or NEVER, limit + 1)
    next_cursor = rows[limit - 1].position if len(rows) > limit else None
    return ErasurePage(erasures=[_receipt(ledger, row) for row in rows[:limit]], next_cursor=next_cursor)


def lift(ledger: Ledger, store: Store, tenant: str, erasure_id: str) -> Erasure:
    """Lets the source send the document again. What was erased stays gone, in a restore too."""
    with ledger.writing(tenant) as transaction:
        erasure = erasures.get(transaction.connection, tenant, erasure_id)
        if erasure.state == "hidden":
            raise Conflict("the purge is still running; lift the erasure once its state is `purged`")
        if erasure.state == "purged":
            erasures.lift(transaction, erasure)
    save_copy(ledger, store, tenant, erasure_id)
    return get_erasure(ledger, tenant, erasure_id)


def save_copy(ledger: Ledger, store: Store, tenant: str, erasure_id: str) -> None:
    """Keeps the opaque names outside the database, where restoring an older backup does not undo them."""
    with ledger.database.read() as connection:
        copy = _copy(connection, erasures.get(connection, tenant, erasure_id))
    store.put(f"{_COPIES}/{erasure_id}.json", orjson.dumps(copy))


def copies_in(ledger: Ledger) -> dict[str, dict[str, Any]]:
    with ledger.database.read() as connection:
        return {erasure.id: _copy(connection, erasure) for erasure in erasures.every(connection)}


def saved_copies(store: Store) -> dict[str, dict[str, Any]]:
    found = (store.get(name) for name in store.list(_COPIES) if name.endswith(".json"))
    return {copy["erasure_id"]: copy for copy in map(orjson.loads, filter(None, found))}


def reapply(ledger: Ledger, copy: dict[str, Any]) -> None:
    """Erases again what a restore has brought back, if it has."""
    with ledger.writing(copy["tenant"]) as transaction:
        if not erasures.find(transaction.connection, transaction.tenant, copy["erasure_id"]):
            erasures.apply(transaction, *(copy[name] for name in ("erasure_id", "source", "key", "marks", "counts")))
    if copy.get("lifted"):  # So it was purged, and no segment or clone has held it since.
        erasures.forget_secrets(ledger)
        with ledger.writing(copy["tenant"]) as transaction:
            erasures.finish(transaction, copy["erasure_id"])
            if (erasure := erasures.get(transaction.connection, copy["tenant"], copy["erasure_id"])).state == "purged":
                erasures.lift(transaction, erasure)


def _copy(connection: Connection, erasure: Row) -> dict[str, Any]:
    names = {"tenant": erasure.tenant, "erasure_id": erasure.id, "source": erasure.source, "key": erasure.key}
    marks = erasures.marks_of(connection, erasure.tenant, erasure.id)
    return names | {"marks": marks, "counts": erasure.counts, "lifted": erasure.state == "lifted"}


def _marks(ledger: Ledger, transaction: Transaction, document: Fields, is_pushed: bool) -> list[str]:
    """It could return under another id, so its path and its bytes are marked too.

    Not so the text of a scanned row, which is known by its key, and which unrelated rows often share.
    """
    revisions = erasures.contents_of(transaction.connection, transaction.tenant, document["number"])
    bodies = {each["body_hash"] for each in revisions if each["filename"] or is_pushed} - {_NOTHING}
    marks = {document["key"], document["located"], *(body_mark(ledger, transaction.tenant, body) for body in bodies)}
    return sorted(filter(None, marks))


def _receipt(ledger: Ledger, row: Row) -> Erasure:
    return Erasure(
        erasure_id=row.id,
        state=row.state,
        source=row.source,
        counts=row.counts,
        hidden_at=to_datetime(row.hidden_us),
        purged_at=maybe_datetime(row.purged_us),
        ledger=Head(ledger_id=ledger.id, position=row.position, hash=row.hash),
    )
