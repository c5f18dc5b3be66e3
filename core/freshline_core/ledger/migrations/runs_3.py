"""Each passage of format 2 becomes a run of one, with a copy of its vectors. What is damaged stays so, for `verify`."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress

import sqlalchemy as sa
from alembic import op

from freshline_core.clock import NEVER
from freshline_core.ledger.chain import proof
from freshline_core.ledger.encryption.sealed import Fields, opened, sealed, select_sealed
from freshline_core.ledger.encryption.sealing import Damaged, unseal
from freshline_core.ledger.migrations import tables_2
from freshline_core.ledger.passages.runs import Passage, run_of
from freshline_core.ledger.passages.vectors import name_vectors
from freshline_core.ledger.schema import tables
from freshline_core.ledger.sql.database import Connection, Row, among, each_among, insert, of_tenant, pages

_PAGE = 2_000


def upgrade(connection: Connection) -> None:
    """Old tables are dropped whole: to delete rows would leave their bytes behind."""
    copies, new = sa.MetaData(), [tables.metadata.tables[name] for name in tables_2.metadata.tables]
    old = {name: table.to_metadata(copies, name=f"old_{name}") for name, table in tables_2.metadata.tables.items()}
    for table in new:
        op.rename_table(table.name, f"old_{table.name}")
        connection.execute(sa.schema.CreateTable(table))
    tables.vector_names.create(connection)
    for tenant in connection.scalars(sa.select(old["passages"].c.tenant).distinct()).all():
        _Tenant(connection, old, tenant).convert()
    for table in new:
        op.drop_table(f"old_{table.name}")
        for index in table.indexes:
            index.create(connection)


class _Tenant:
    def __init__(self, connection: Connection, old: Mapping[str, sa.Table], tenant: str) -> None:
        self._connection, self._old, self._tenant = connection, old, tenant
        sources = sa.select(*tables.sources.c["number", "name"]).where(tables.sources.c.tenant == tenant)
        self._sources = {row.number: row.name for row in connection.execute(sources)}
        self._models = {
            name: connection.scalars(sa.select(old[name].c.model).where(old[name].c.tenant == tenant).distinct()).all()
            for name in ("vectors", "embedding_queue")
        }

    def convert(self) -> None:
        table = self._old["passages"]
        for page in pages(self._connection, select_sealed(table), [table.c.number], _PAGE, of=self._tenant):
            found = [*map(self._run, page)]
            stored, waiting = self._by_hash("vectors", page), self._by_hash("embedding_queue", page)
            insert(self._connection, tables.passages, found)
            insert(
                self._connection, tables.vectors, [_vector(run, row) for run in found for row in stored[run["hash"]]]
            )
            names = {proof.vector_name(run["vector_key"]): run["number"] for run in found if stored[run["hash"]]}
            name_vectors(self._connection, self._tenant, names)
            queued = [
                row._asdict() | _of_run(run) | {"source": self._sources.get(run["source"], row.source)}
                for run in found
                for row in waiting[run["hash"]]
                if run["until"] == NEVER and row.model not in {each.model for each in stored[run["hash"]]}
            ]
            insert(self._connection, tables.embedding_queue, queued)

    def _run(self, row: Row) -> Fields:
        with suppress(Damaged):
            (fields,) = opened(self._old["passages"], [row])
            run = fields | run_of(row.number, [Passage(*(fields[name] for name in Passage._fields))])
            return run | {"sealed": sealed(tables.passages, run)}
        blank = Passage(row.identity, None, b"", b"", None, None, "")
        return row._asdict() | run_of(row.number, [blank]) | {"vector_key": b""}

    def _by_hash(self, name: str, page: list[Row]) -> defaultdict[bytes, list[Row]]:
        table, found = self._old[name], defaultdict[bytes, list[Row]](list)
        query = sa.select(table).where(of_tenant(table), table.c.model.in_(self._models[name]), among(table.c.hash))
        for row in each_among(self._connection, query, {each.hash for each in page}, of=self._tenant):
            found[row.hash].append(row)
        return found


def _of_run(run: Fields) -> Fields:
    return {name: run[name] for name in ("number", "count", "document")}


def _vector(run: Fields, row: Row) -> Fields:
    fields = row._asdict() | _of_run(run) | {"since": max(run["since"], row.position), "sealed": row.vector}
    with suppress(Damaged):
        matrix = unseal(run["vector_key"], row.vector)
        fields["sealed"] = sealed(tables.vectors, {"secret": run["secret"], "matrix": matrix})
    return fields
