"""Erasure marks: opaque names that every write is checked against, so that what was erased cannot come back."""

from collections.abc import Iterable

import sqlalchemy as sa

from freshline.ledger.database import among, each_among, of_tenant
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.schema import erasure_marks

_MARKED = sa.select(erasure_marks.c.mark).where(of_tenant(erasure_marks), among(erasure_marks.c.mark))


def marks_of(
    ledger: Ledger, tenant: str, source: str, id: str, locator: str | None, body_hash: str | None
) -> list[str]:
    """A renamed file would return under another id, so its path and its bytes are marked too."""
    names = {"id": id, "locator": locator, "body": body_hash}
    return [ledger.opaque(kind, tenant, source, name) for kind, name in names.items() if name is not None]


def erased_marks(transaction: Transaction, marks: Iterable[str]) -> set[str]:
    return {row.mark for row in each_among(transaction.connection, _MARKED, marks, of=transaction.tenant)}
