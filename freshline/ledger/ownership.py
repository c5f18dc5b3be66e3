"""Who may write to a shard, and what its recent requests came to."""

from typing import Any

import sqlalchemy as sa

from freshline.ledger.database import insert, insert_missing, of_tenant
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.schema import owners, receipts

_OWNER = sa.and_(of_tenant(owners), owners.c.shard == sa.bindparam("name"))
_CLAIM = owners.update().where(_OWNER).values(epoch=owners.c.epoch + 1).returning(owners.c.epoch)
_EPOCH = sa.select(owners.c.epoch).where(_OWNER)
_RECEIPT = sa.select(receipts.c.results).where(of_tenant(receipts), receipts.c.request == sa.bindparam("request"))


def claim(transaction: Transaction, shard: str) -> int:
    """A new epoch, which fences off every earlier one."""
    insert_missing(transaction.connection, owners, [{"tenant": transaction.tenant, "shard": shard, "epoch": 0}])
    epoch: int = transaction.connection.execute(_CLAIM, {"of": transaction.tenant, "name": shard}).scalar_one()
    return epoch


def epoch_of(transaction: Transaction, shard: str) -> int | None:
    return transaction.connection.execute(_EPOCH, {"of": transaction.tenant, "name": shard}).scalar()


def read_receipt(transaction: Transaction, request: str) -> Any:
    return transaction.connection.execute(_RECEIPT, {"of": transaction.tenant, "request": request}).scalar()


def keep_receipt(transaction: Transaction, request: str, results: Any) -> None:
    row = {"tenant": transaction.tenant, "request": request, "time_us": transaction.time_us, "results": results}
    insert(transaction.connection, receipts, [row])


def expire_receipts(ledger: Ledger, tenant: str, before_us: int) -> None:
    with ledger.database.write() as connection:
        connection.execute(receipts.delete().where(receipts.c.tenant == tenant, receipts.c.time_us < before_us))
