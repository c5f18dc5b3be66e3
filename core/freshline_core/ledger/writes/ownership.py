"""Who may write to a shard, and what its recent requests came to."""

import base64
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from freshline_core.ledger.encryption.keyring import ensure_rings, ring_of_source
from freshline_core.ledger.encryption.sealing import Damaged, seal, unseal
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.schema.tables import owners, receipts
from freshline_core.ledger.sources.policies import source_row
from freshline_core.ledger.sql.database import insert, insert_missing, of_tenant

_OWNER = sa.and_(of_tenant(owners), owners.c.shard == sa.bindparam("name"))
_CLAIM = owners.update().where(_OWNER).values(epoch=owners.c.epoch + 1).returning(owners.c.epoch)
_EPOCH = sa.select(owners.c.epoch).where(_OWNER)
_RECEIPTS = sa.select(receipts.c.results).where(
    of_tenant(receipts), receipts.c.request.between(sa.bindparam("first"), sa.bindparam("last"))
)


def claim(transaction: Transaction, shard: str) -> int:
    """A new epoch, which fences off every earlier one."""
    insert_missing(transaction.connection, owners, [{"tenant": transaction.tenant, "shard": shard, "epoch": 0}])
    epoch: int = transaction.connection.execute(_CLAIM, {"of": transaction.tenant, "name": shard}).scalar_one()
    return epoch


def epoch_of(transaction: Transaction, shard: str) -> int | None:
    return transaction.connection.execute(_EPOCH, {"of": transaction.tenant, "name": shard}).scalar()


def read_receipts(transaction: Transaction, batch: str) -> list[tuple[int, Any]]:
    """The outcome at each place of the batch that has been applied."""
    bound = {"of": transaction.tenant, "first": f"{batch}0", "last": f"{batch}a"}
    return [each for results in transaction.connection.scalars(_RECEIPTS, bound) for each in results]


def keep_receipt(transaction: Transaction, batch: str, results: list[tuple[int, Any]]) -> None:
    row = {"tenant": transaction.tenant, "request": f"{batch}{results[0][0]}", "time_us": transaction.time_us}
    insert(transaction.connection, receipts, [row | {"results": results}])


class Causes:
    """The causes in a source's receipts may quote an event, so they are sealed, and go with any erasure there."""

    def __init__(self, transaction: Transaction, source: str) -> None:
        self._transaction, self._source = transaction, source

    def sealed(self, cause: str | None) -> str | None:
        return cause and base64.b64encode(seal(self._secret, cause.encode())).decode()

    def opened(self, sealed: str | None, otherwise: str) -> str | None:
        try:
            return None if sealed is None else unseal(self._secret, base64.b64decode(sealed)).decode()
        except Damaged:
            return otherwise

    @cached_property
    def _secret(self) -> bytes:
        connection, tenant = self._transaction.connection, self._transaction.tenant
        ring = ring_of_source(source_row(connection, tenant, self._source).number)
        return ensure_rings(connection, tenant, {ring})[ring]


def expire_receipts(ledger: Ledger, tenant: str, before_us: int) -> None:
    with ledger.database.write() as connection:
        connection.execute(receipts.delete().where(receipts.c.tenant == tenant, receipts.c.time_us < before_us))
