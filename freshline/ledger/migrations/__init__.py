"""Brings a database to the current format. The format version is the number of the latest migration."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext

from freshline.errors import Conflict
from freshline.ledger.database import Database
from freshline.ledger.ledger import Ledger

FORMAT_VERSION = 2
_ADVISORY_LOCK = 0x46524553


def upgrade(ledger: Ledger) -> None:
    for database in (ledger.database, ledger.answers):
        _upgrade(database)
    ledger.ensure_identity()


def _upgrade(database: Database) -> None:
    with database.write() as connection:
        if not database.file:  # Two clusters may start at once.
            connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_ADVISORY_LOCK})")
        found = int(MigrationContext.configure(connection).get_current_revision() or 0)
        if found > FORMAT_VERSION:
            raise Conflict(f"the data has format {found}, and this version reads up to {FORMAT_VERSION}; upgrade it")
        if found < FORMAT_VERSION:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(Path(__file__).parent).replace("%", "%%"))
            command.upgrade(config, "head")
