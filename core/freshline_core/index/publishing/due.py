"""When a tenant's index is worth compacting. It needs no FAISS, so any process may ask."""

from collections.abc import Collection

from freshline_core.clock import SECOND_US
from freshline_core.embedding.choice import read_choice
from freshline_core.index.segments.manifest import Layout, get_catalog, read_catalog, segment_folder
from freshline_core.ledger.index import manifests
from freshline_core.ledger.ledger import Ledger, read_tip
from freshline_core.storage import Store

_BUSY_TAIL_ROWS = 20_000
_QUIET_TAIL_ROWS = 2_000
_QUIET_US = 3 * SECOND_US
_LARGE_TAIL_AGE_US = 60 * SECOND_US
_SMALL_TAIL_AGE_US = 600 * SECOND_US


def due(ledger: Ledger, store: Store, tenant: str, *, check_files: bool = False) -> bool:
    """The answer can turn true with time alone. `check_files` lists the store, to see whether any are missing."""
    with ledger.database.read() as connection:
        catalog, model, tip = (
            read_catalog(connection, tenant),
            read_choice(connection).active,
            read_tip(connection, tenant),
        )
        rows = manifests.tail_rows(connection, tenant, model, catalog.position, tip.position, _BUSY_TAIL_ROWS)
        is_laid_out = (
            catalog.position == tip.position or Layout.wanted(connection, tenant).apart == catalog.layout.apart
        )
    if catalog.model not in ("", model) or not is_laid_out or 0 < catalog.position < tip.horizon:
        return True
    if check_files and catalog.files:
        stored = store.list(segment_folder(tenant))
        if not all(file.is_in(stored) for file in catalog.files):
            return True
    now_us = ledger.clock()
    is_quiet, age_us = abs(now_us - tip.time_us) > _QUIET_US, abs(now_us - catalog.time_us)
    if is_quiet and age_us > _SMALL_TAIL_AGE_US and not tenant.startswith("_"):
        return rows > 0
    return rows >= (
        _QUIET_TAIL_ROWS if is_quiet or (catalog.version and age_us > _LARGE_TAIL_AGE_US) else _BUSY_TAIL_ROWS
    )


def discard_damaged(ledger: Ledger, store: Store, tenant: str, suspected: Collection[str]) -> None:
    """Removes those of the files that do fail their checksum, which makes a compaction due that writes them again."""
    for file in get_catalog(ledger, tenant).files:
        if file.name in suspected and file.fetch(store) is None:
            store.delete(file.name)
