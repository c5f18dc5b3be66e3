"""The second half of an erasure: removing the copies outside the database, and the secrets of those inside it."""

from collections.abc import Callable
from pathlib import Path

from freshline_core import scratch
from freshline_core.audit.erasure.erase import save_copy
from freshline_core.index.publishing.compaction import remove_erased
from freshline_core.index.replicas.cache import forget_replaced
from freshline_core.ledger.backups import temporary
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.removal import erasures
from freshline_core.storage import Store


def purge(
    ledger: Ledger, store: Store, data: Path, tenant: str, clear_caches: Callable[[], None] = lambda: None
) -> int:
    """Finishes every erasure that is still `hidden`, and returns their number. It can be cut short and run again."""
    hidden = [erasure for erasure in erasures.unfinished(ledger) if erasure.tenant == tenant]
    if not hidden:
        return 0
    for erasure in hidden:
        save_copy(ledger, store, tenant, erasure.id)
    clear_node(ledger, data)
    remove_erased(ledger, store, tenant)
    clear_caches()
    erasures.forget_secrets(ledger)
    with ledger.writing(tenant) as transaction:
        for erasure in hidden:
            erasures.finish(transaction, erasure.id)
    return len(hidden)


def clear_node(ledger: Ledger, data: Path) -> None:
    """Removes the copies on this machine that unfinished erasures concern, but for the cache of segments in use."""
    for tenant, source in {(erasure.tenant, erasure.source) for erasure in erasures.unfinished(ledger)}:
        scratch.empty(data, tenant, source)
    temporary.sweep(data)
    forget_replaced(ledger)
