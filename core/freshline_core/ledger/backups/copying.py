"""Copying a ledger row by row, between SQLite and PostgreSQL alike, without writing to the one that is copied."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from freshline.errors import Conflict
from freshline_core.config import Config
from freshline_core.ledger.backups import temporary
from freshline_core.ledger.ledger import FILES, Ledger
from freshline_core.ledger.migrations import FORMAT_VERSION, check_whole, migrate, upgrade
from freshline_core.ledger.schema import answer_tables
from freshline_core.ledger.schema.tables import metadata
from freshline_core.ledger.sql.database import Connection, insert, pages
from freshline_core.ledger.sql.sqlite import Sqlite

_PAGE_ROWS = {"payloads": 8, "texts": 64}
_DERIVED = ("alembic_version", "manifests")


@contextmanager
def untouched(config: Config) -> Iterator[Ledger]:
    """The ledger as it is, in whatever format, to be read. Both of its databases are there."""
    with ExitStack() as stack:
        if config.storage.database:
            ledger = Ledger.open(config)
        else:
            ledger = Ledger(_to_read(config.data / FILES[0], stack), _to_read(config.data / FILES[1], stack))
        stack.enter_context(closing(ledger))
        for name, found in zip(FILES, check_whole(ledger), strict=True):
            if not found:
                raise Conflict(
                    f"{config.data / name} is empty or missing" if ledger.database.file else "the database is empty"
                )
        yield ledger


@contextmanager
def readable(config: Config) -> Iterator[Ledger]:
    """The same in today's format: if it has an older one, a temporary copy."""
    with untouched(config) as ledger:
        if min(check_whole(ledger)) == FORMAT_VERSION:
            yield ledger
            return
        with temporary.folder() as folder, closing(copy(ledger, folder)) as copied:
            upgrade(copied)
            yield copied


def copy(ledger: Ledger, folder: Path) -> Ledger:
    """Into new SQLite files, in the same format. The index's manifests are left out."""
    copied = Ledger(Sqlite(folder / FILES[0]), Sqlite(folder / FILES[1]), ledger.clock)
    ledger_format, answers_format = check_whole(ledger)
    # Answers first, so that every position they name is in the ledger's copy.
    for source, target, found in (
        (ledger.answers, copied.answers, answers_format),
        (ledger.database, copied.database, ledger_format),
    ):
        migrate(target, found)
        with source.snapshot() as reading, target.write() as writing:
            is_answers = target is copied.answers
            tables = [each for each in _tables(writing) if (each.name in answer_tables.metadata.tables) == is_answers]
            _copy_rows(reading, writing, tables)
    return copied


def overwrite(target: Ledger, source: Ledger) -> None:
    """For PostgreSQL, where one transaction covers the ledger and the answer log. Both have today's format."""
    ours, answers = metadata.sorted_tables, answer_tables.metadata.sorted_tables
    with target.database.write() as writing:
        target.database.clear(writing, [*ours, *answers])
        for database, tables in ((source.database, ours), (source.answers, answers)):
            with database.snapshot() as reading:
                _copy_rows(reading, writing, tables)


def _to_read(file: Path, stack: ExitStack) -> Sqlite:
    log = file.with_name(f"{file.name}-wal")
    if not log.exists():
        return Sqlite(file, "read-stopped")
    if not os.access(file.parent, os.W_OK):  # To read a log, SQLite has to write an index of it.
        folder = stack.enter_context(temporary.folder())
        for each in (file, log):
            shutil.copyfile(each, folder / each.name)
        file = folder / file.name
    return Sqlite(file, "read")


def _tables(connection: Connection) -> list[sa.Table]:
    metadata = sa.MetaData()
    metadata.reflect(connection)
    return metadata.sorted_tables


def _copy_rows(reading: Connection, writing: Connection, tables: Iterable[sa.Table]) -> None:
    for table in tables:
        if table.name not in _DERIVED:
            for page in pages(reading, sa.select(table), [*table.primary_key], _PAGE_ROWS.get(table.name, 2_000)):
                insert(writing, table, [row._asdict() for row in page])
