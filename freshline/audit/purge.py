"""The second half of an erasure: rewriting every file that still holds bytes of the deleted rows."""

import shutil
from pathlib import Path

import sqlalchemy as sa

from freshline.audit.erasure import save_copy
from freshline.index.compaction import collect, compact
from freshline.ledger import schema
from freshline.ledger.database import Row
from freshline.ledger.ledger import Ledger
from freshline.ledger.schema import answers, citations, erasures
from freshline.storage import Store

_ERASABLE = [
    schema.metadata.tables[name]
    for name in ("documents", "changes", "contents", "texts", "payloads", "versions", "passages", "vectors", "sources")
]


def purge(ledger: Ledger, store: Store, data: Path) -> int:
    """Finishes every erasure that is still `hidden`, and returns their number. It can be cut short and run again."""
    with ledger.database.read() as connection:
        hidden = connection.execute(sa.select(erasures).where(erasures.c.state == "hidden")).all()
    if not hidden:
        return 0
    for erasure in hidden:
        save_copy(ledger, store, erasure.tenant, erasure.id)
        _forget_queries(ledger, erasure)
        shutil.rmtree(data / "connectors" / erasure.source, ignore_errors=True)
    for tenant in {erasure.tenant for erasure in hidden}:
        compact(ledger, store, tenant)
        collect(ledger, store, tenant, at_once=True)
    ledger.database.scrub(_ERASABLE)
    if any(_is_cited(ledger, erasure) for erasure in hidden):
        ledger.answers.scrub([answers])
    for erasure in hidden:
        with ledger.writing(erasure.tenant) as transaction:
            transaction.append("purged", erasure.source, erasure=erasure.id)
            this = erasures.update().where(erasures.c.tenant == erasure.tenant, erasures.c.id == erasure.id)
            transaction.connection.execute(this.values(state="purged", purged_us=transaction.time_us))
    return len(hidden)


def _citing(erasure: Row) -> sa.Select[int]:
    its = (citations.c.tenant == erasure.tenant, citations.c.document == (erasure.document or 0))
    return sa.select(citations.c.position).where(*its)


def _is_cited(ledger: Ledger, erasure: Row) -> bool:
    with ledger.answers.read() as connection:
        return connection.execute(_citing(erasure).limit(1)).first() is not None


def _forget_queries(ledger: Ledger, erasure: Row) -> None:
    """A query that found the document is likely to quote it."""
    with ledger.answers.write() as connection:
        citing = answers.update().where(answers.c.tenant == erasure.tenant, answers.c.position.in_(_citing(erasure)))
        connection.execute(citing.values(asked=None))
