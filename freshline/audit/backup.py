"""A backup is a pair of SQLite files, whichever database it came from or goes to. Indexes are left out and rebuilt."""

import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path

import sqlalchemy as sa

from freshline.audit.erasure import reapply_copies
from freshline.audit.purge import purge
from freshline.audit.verify import Report, verify
from freshline.config import Config
from freshline.errors import Conflict, Invalid
from freshline.index.compaction import collect, rebuild
from freshline.ledger import schema
from freshline.ledger.database import Database, insert
from freshline.ledger.ledger import Ledger
from freshline.ledger.migrations import upgrade
from freshline.storage import open_store

_LEDGER_TABLES = [table for table in schema.metadata.sorted_tables if table not in schema.ANSWER_TABLES]
_PAGE_ROWS = {"payloads": 8, "texts": 64}


def backup(ledger: Ledger, target: Path) -> None:
    """Safe while the service runs. The folder appears only when it is whole."""
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise Conflict(f"{target} exists already; name a new folder")
    partial = target.with_name(f"{target.name}.{secrets.token_hex(4)}.partial")
    partial.mkdir(0o700, parents=True)
    copy = Ledger.open(Config(data=partial))
    try:
        upgrade(copy)
        _copy(ledger, copy)
        copy.close()
        partial.replace(target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def restore(source: Path, config: Config, *, replace: bool = False) -> Report:
    """Into a stopped service. It starts a new ledger id, and erasures made since the backup are made again."""
    if not (source / "ledger.db").is_file() or source.resolve() == config.data.resolve():
        raise Invalid(f"{source} is not a backup; make one with `freshline backup`")
    saved = Ledger.open(Config(data=source))
    upgrade(saved)
    if damage := verify(saved, None).damage:
        raise Conflict(f"the backup is damaged, so nothing was changed: {damage[0]}")
    ledger, store = _emptied(config, replace), open_store(config)
    _copy(saved, ledger)
    saved.close()
    ledger.put_setting("ledger_id", secrets.token_hex(8))
    reapply_copies(ledger, store)
    for tenant in ledger.tips():
        with ledger.writing(tenant) as transaction:
            transaction.append("restored", ledger_id=ledger.id)
        rebuild(ledger, store, tenant)
        collect(ledger, store, tenant, at_once=True)
    purge(ledger, store, config.data)
    try:
        return verify(ledger, store)
    finally:
        ledger.close()


def _emptied(config: Config, replace: bool) -> Ledger:
    ledger = Ledger.open(config)
    files = [database.file for database in (ledger.database, ledger.answers) if database.file]
    for file in files if replace else ():  # They may be too damaged to open.
        for suffix in ("", "-wal", "-shm"):
            file.with_name(file.name + suffix).unlink(missing_ok=True)
    upgrade(ledger)
    if not replace and any(tip.documents for tip in ledger.tips().values()):
        raise Conflict("this deployment holds documents already; pass --replace to discard them for the backup's")
    return ledger


def _copy(source: Ledger, target: Ledger) -> None:
    # Answers first, so that every position they name is in the ledger's copy.
    _copy_tables(source.answers, target.answers, schema.ANSWER_TABLES)
    _copy_tables(source.database, target.database, _LEDGER_TABLES)


def _copy_tables(source: Database, target: Database, tables: Iterable[sa.Table]) -> None:
    with source.snapshot() as reading, target.write() as writing:
        for table in tables:
            writing.execute(table.delete())
            if table is schema.manifests:
                continue
            key = list(table.primary_key.columns)
            first = page = sa.select(table).order_by(*key).limit(_PAGE_ROWS.get(table.name, 2_000))
            while rows := [row._asdict() for row in reading.execute(page)]:
                insert(writing, table, rows)
                last = (sa.literal(rows[-1][column.name], column.type) for column in key)
                page = first.where(sa.tuple_(*key) > sa.tuple_(*last))
