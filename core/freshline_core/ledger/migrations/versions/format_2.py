"""Format 2: what an erasure must remove is sealed, versions are vouched for, and the index goes by shards.

The new tables are made from `schema`, less what was added later, and so are the seals and digests. Before one of those
changes in any other way, copy it to `tables_2`.
"""

import sqlalchemy as sa
from alembic import context, op

from freshline_core.ledger.migrations import additions_3, answer_log_2, rows_2, tables_2
from freshline_core.ledger.schema import tables as schema
from freshline_core.ledger.schema.columns import Json

revision = "2"
down_revision = "1"

_CONVERTED = (
    "sources", "documents", "changes", "contents", "texts", "payloads", "versions", "passages", "vectors",
    "embedding_queue", "events",
)  # fmt: skip
_NEW = ("policies", "keyring", "failures", "owners", "manifests")


def upgrade() -> None:
    """Old tables are dropped whole: to delete rows would leave their bytes behind."""
    connection, tables = op.get_bind(), {**schema.metadata.tables, **tables_2.metadata.tables}
    for name in ("owners", "manifests"):
        op.drop_table(name)
    for name in _CONVERTED:
        op.rename_table(name, f"old_{name}")
        connection.execute(sa.schema.CreateTable(tables[name]))
    for name in _NEW:
        tables[name].create(connection)
    old = sa.MetaData()
    old.reflect(connection, only=["source_states", *(f"old_{name}" for name in _CONVERTED)])

    events = old.tables["old_events"]
    connection.execute(schema.events.insert().from_select(events.c.keys(), sa.select(events)))
    rows_2.convert(connection, {name.removeprefix("old_"): table for name, table in old.tables.items()})
    op.add_column("sources", sa.Column("offsets", Json))  # Format 3 has it no more.
    op.execute(
        "UPDATE sources SET offsets = "
        "(SELECT offsets FROM old_sources AS old WHERE old.tenant = sources.tenant AND old.name = sources.name)"
    )

    old.drop_all(connection, checkfirst=False)
    for table in tables.values():
        for index in table.indexes:
            if (table.name in _CONVERTED and index not in additions_3.INDEXES) or index.name == "erasures_unfinished":
                index.create(connection)
    answer_log_2.upgrade(connection, context.config.attributes["ledger"])
    for column in additions_3.COLUMNS:
        if column.table is not schema.tokens:  # That one is still format 1's.
            op.execute(f"ALTER TABLE {column.table.name} DROP COLUMN {column.name}")
