"""What format 2 kept where no erasure reached: the ids in records' filters, and the causes in receipts."""

from contextlib import suppress

import sqlalchemy as sa

from freshline_core.ledger.answers.asked_ids import without_ids
from freshline_core.ledger.answers.log import record_of
from freshline_core.ledger.answers.records import Record, pack, unpack
from freshline_core.ledger.chain import hashing
from freshline_core.ledger.documents.current import secrets_of
from freshline_core.ledger.encryption.sealing import Damaged, joint, seal, unseal
from freshline_core.ledger.ledger import read_setting
from freshline_core.ledger.schema.answer_tables import answers
from freshline_core.ledger.schema.tables import receipts
from freshline_core.ledger.sql.database import Connection, Row, pages

_PAGE = 500


def upgrade(connection: Connection, ledger: Connection) -> None:
    """`ledger` is `connection`, but for an answer log in a file of its own."""
    for table, is_changed in ((answers, _remove_ids(connection, ledger)), (receipts, _remove_causes(connection))):
        if (
            is_changed and connection.dialect.name == "postgresql"
        ):  # Which keeps updated rows, where SQLite zeroes them.
            connection.exec_driver_sql(
                f"CREATE TEMPORARY TABLE kept AS TABLE {table.name}; TRUNCATE {table.name};"
                f"INSERT INTO {table.name} TABLE kept; DROP TABLE kept; ANALYZE {table.name}"
            )


def _remove_ids(connection: Connection, ledger: Connection) -> bool:
    secret, is_changed = read_setting(ledger, "secret"), False
    for tenant in connection.scalars(sa.select(answers.c.tenant).distinct()).all():
        mine = answers.c.tenant == tenant

        def key_of(source: str, id: str, tenant: str = tenant) -> str:
            return hashing.keyed_digest(secret, ("id", tenant, source, id))

        for page in pages(connection, sa.select(answers).where(mine), [answers.c.position], _PAGE):
            records = _readable(page)
            secrets = secrets_of(ledger, tenant, (number for _, record in records for number in record.documents))
            for row, record in records:
                with suppress(KeyError, ValueError, Damaged):  # It went with an erasure, or is for `verify` to name.
                    under = joint(secrets[number] for number in record.documents)
                    asked = unpack(unseal(under, row.asked))
                    if (kept := without_ids(asked, record.searched, key_of)) != asked:
                        this = answers.update().where(mine, answers.c.position == row.position)
                        connection.execute(this.values(asked=seal(under, pack(kept))))
                        is_changed = True
    return is_changed


def _readable(page: list[Row]) -> list[tuple[Row, Record]]:
    found = []
    for row in page:
        with suppress(ValueError, KeyError):
            if row.asked:
                found.append((row, record_of(row)))
    return found


def _remove_causes(connection: Connection) -> bool:
    """A receipt does not say whose it is, so they cannot be sealed. A repeat is given the outcomes all the same."""
    is_changed = False
    for page in pages(connection, sa.select(receipts), [*receipts.primary_key], _PAGE):
        for row in page:
            kept = [
                [place, [outcome, revision, reason and "", quarantined and "", *rest]]
                for place, (outcome, revision, reason, quarantined, *rest) in row.results
            ]
            if kept != row.results:
                this = receipts.update().where(receipts.c.tenant == row.tenant, receipts.c.request == row.request)
                connection.execute(this.values(results=kept))
                is_changed = True
    return is_changed
