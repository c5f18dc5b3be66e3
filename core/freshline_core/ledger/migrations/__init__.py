"""Brings a database to the current format. The format version is the number of the latest migration."""

import secrets
from contextlib import suppress
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext

from freshline.errors import Conflict, Unavailable
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.removal import steady_time
from freshline_core.ledger.schema import answer_tables, tables
from freshline_core.ledger.sql.database import Connection, Database, insert_missing
from freshline_core.ledger.swap import finish_swap

FORMAT_VERSION = 3
_ADVISORY_LOCK = 0x46524553


class TooNew(Conflict):
    """The data was written by a later version, and is left as it is."""


def upgrade(ledger: Ledger) -> None:
    """Each database moves in one transaction, so a kill leaves it in its old format, and the next start goes on."""
    if ledger.database.file:
        finish_swap(ledger.database.file.parent)
    formats = check_whole(ledger)
    migrate(ledger.database, FORMAT_VERSION)
    with ledger.database.read() as connection:
        migrate(ledger.answers, FORMAT_VERSION, connection)
    for database, found in zip((ledger.database, ledger.answers), formats, strict=True):
        if database.file or 0 < found < FORMAT_VERSION:  # A kill may have come just after a file's migration.
            with suppress(Unavailable):
                database.forget_dropped()
    ledger.database.assume_statistics(tables.ASSUMED_STATISTICS)
    first = {"ledger_id": secrets.token_hex(8), "secret": secrets.token_hex(32), steady_time.SETTING: [ledger.clock()]}
    with ledger.database.write() as connection:
        insert_missing(connection, tables.settings, [{"name": name, "value": first[name]} for name in first])


def check_whole(ledger: Ledger) -> tuple[int, int]:
    """The formats of the ledger and the answer log, or 0. Refuses what is too new, or is half of what was there."""
    answers_format, ledger_format = format_of(ledger.answers), format_of(ledger.database)
    if (found := max(ledger_format, answers_format)) > FORMAT_VERSION:
        raise TooNew(f"the data has format {found}, and this version reads up to {FORMAT_VERSION}; upgrade it")
    if answers_format and not ledger_format:
        raise Conflict(
            f"{ledger.database.file} is empty or missing, though answers were given from it; restore a backup"
        )
    file = ledger.answers.file
    if ledger_format and not answers_format and file and file.exists() and ledger.setting("ledger_id"):
        raise Conflict(f"{file} is empty; restore a backup, or delete the file to begin a new answer log")
    return ledger_format, answers_format


def format_of(database: Database) -> int:
    if database.file and not (database.file.exists() and database.file.stat().st_size):
        return 0
    with database.read() as connection:
        return _format(connection)


def migrate(database: Database, target: int, ledger: Connection | None = None) -> None:
    """`ledger` is for an answer log in a file of its own, and must have the format already."""
    with database.write() as connection:
        if not database.file:  # Two clusters may start at once.
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        if (found := _format(connection)) >= target:
            return
        config = Config(attributes={"connection": connection, "ledger": ledger or connection})
        config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
        if found or target < FORMAT_VERSION:
            command.upgrade(config, str(target))
        else:
            for metadata in (tables.metadata, answer_tables.metadata):
                metadata.create_all(connection, checkfirst=False)
            command.stamp(config, str(target))


def _format(connection: Connection) -> int:
    return int(MigrationContext.configure(connection).get_current_revision() or 0)
