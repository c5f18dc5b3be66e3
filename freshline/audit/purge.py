"""The second half of an erasure: removing the copies outside the database, and the secrets of those inside it."""

import shutil
from collections.abc import Callable
from pathlib import Path

from freshline.audit.erasure import save_copy
from freshline.index.compaction import remove_erased
from freshline.ledger import erasures
from freshline.ledger.ledger import Ledger
from freshline.storage import Store


def purge(
    ledger: Ledger, store: Store, data: Path, tenant: str, clear_caches: Callable[[], None] = lambda: None
) -> int:
    """Finishes every erasure that is still `hidden`, and returns their number. It can be cut short and run again."""
    hidden = [erasure for erasure in erasures.unfinished(ledger) if erasure.tenant == tenant]
    if not hidden:
        return 0
    for erasure in hidden:
        save_copy(ledger, store, tenant, erasure.id)
        shutil.rmtree(data / "connectors" / erasure.source, ignore_errors=True)
    remove_erased(ledger, store, tenant)
    clear_caches()
    erasures.forget_secrets(ledger)
    with ledger.writing(tenant) as transaction:
        for erasure in hidden:
            erasures.finish(transaction, erasure.id)
    return len(hidden)
