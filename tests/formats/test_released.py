import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext

from freshline.errors import Conflict
from freshline_core.audit.erasure.erase import erase
from freshline_core.audit.integrity.backup import backup, restore
from freshline_core.audit.integrity.verify import verify_stored
from freshline_core.config import Config
from freshline_core.ledger.backups.copying import untouched
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.migrations import upgrade
from freshline_core.ledger.schema import answer_tables, tables
from freshline_core.ledger.sources.policies import change_source
from tests.core.files import contents_of, holding
from tests.core.test_changes import AUDITOR, ask
from tests.core.world import TENANT, World, upsert
from tests.formats import RELEASED, unpack
from tests.formats.checks import assert_whole

only_format_1 = pytest.mark.parametrize("saved", [1], indirect=True)


@pytest.fixture(params=RELEASED)
def saved(request, tmp_path):
    return Config(base=tmp_path, data=tmp_path / "data"), *unpack(f"{request.param}/folder.tar.xz", tmp_path)


def as_if_scanned(world):
    """A real scan would move the watermarks, which are compared too."""
    assert world.ids(filters={"$id": "pay/bands.md"}, principals=["group:hr"]) == []
    change_source(world.ledger, TENANT, "handbook", lambda policy: policy.model_copy(update={"restored": False}))
    return world


def test_a_data_folder_opens_whole(saved):
    config, replies, clock = saved
    world = World(config, clock)
    assert_whole(world, replies)
    for database in (world.ledger.database, world.ledger.answers):
        with database.read() as connection:
            assert (
                compare_metadata(MigrationContext.configure(connection), [tables.metadata, answer_tables.metadata])
                == []
            )


def test_its_edits_are_among_the_changes(saved):
    config, _, clock = saved
    world = World(config, clock)
    found = ask(world, AUDITOR, limit=500)
    assert {"added", "edited"} <= {each.kind for each in found.changes}
    assert world.replay(found).identical


def test_a_backup_restores_whole(saved, tmp_path):
    _, replies, clock = saved
    config = Config(base=tmp_path, data=tmp_path / "elsewhere")
    assert restore(tmp_path / "backup", config, clock=clock).damage == []
    assert_whole(as_if_scanned(World(config, clock)), replies)


def test_verify_and_backup_read_it_as_it_is(saved, tmp_path):
    config, replies, clock = saved
    before = contents_of(config.data)
    assert verify_stored(config, replies["status"]["ledger"]["hash"]).damage == []
    with untouched(config) as ledger:
        backup(ledger, tmp_path / "second")
    assert contents_of(config.data) == before
    assert restore(tmp_path / "second", config, replace=True, clock=clock).damage == []
    assert_whole(as_if_scanned(World(config, clock)), replies)


@only_format_1
def test_what_it_held_in_the_clear_can_be_erased(saved):
    config, _, clock = saved
    assert holding(config.data, b"swarm") and holding(config.data, b'"territory":"DE"}')
    world = World(config, clock)
    erase(world.ledger, world.store, TENANT, "kb", "de")
    world.purge()
    assert holding(config.data, b"swarm") == holding(config.data, b'"territory":"DE"}') == []


@only_format_1
def test_bytes_that_format_1_marked_as_erased_stay_out_of_their_source(saved, monkeypatch):
    """The samples' own erased texts identify no one, so nothing refuses them under another id."""
    config, _, clock = saved
    world, text = World(config, clock), "Ann Adler lives at ann@example.org."
    world.send(upsert("ann", text, 1))
    monkeypatch.setattr(
        "freshline_core.audit.erasure.erase.body_mark",
        lambda ledger, tenant, body_hash: ledger.opaque("body", tenant, "kb", body_hash),
    )
    erase(world.ledger, world.store, TENANT, "kb", "ann")
    assert world.send(upsert("ann again", text, 1)) == ["rejected"]


@only_format_1
@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE versions SET access = 2, grants = x'' WHERE access = 1",
        f"UPDATE versions SET until = {2**63 - 1} WHERE document = (SELECT number FROM documents WHERE id = 'fr')",
        f"UPDATE passages SET until = {2**63 - 1}",
        "UPDATE passages SET text = 'Forged.'",
        "UPDATE documents SET tombstone_revision = -1",
        "DELETE FROM versions WHERE document = (SELECT number FROM documents WHERE id = 'de')",
    ],
)
def test_rows_that_were_tampered_with_are_not_vouched_for(saved, statement):
    config, *_ = saved
    with closing(sqlite3.connect(config.data / "ledger.db")) as database, database:
        database.execute(statement)
    assert verify_stored(config).damage


_KILLED = """
import os, pathlib, sys
import sqlalchemy as sa
from freshline_core.config import Config
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.migrations import upgrade

for folder in pathlib.Path(sys.argv[1]).iterdir():
    if child := os.fork():
        os.waitpid(child, 0)
        continue
    steps = iter(range(int(folder.name)))
    die = lambda *_: next(steps, None) is None and os.kill(os.getpid(), 9)
    sa.event.listen(sa.pool.Pool, "checkout", lambda raw, *_: raw.set_trace_callback(die))
    upgrade(Ledger.open(Config(data=folder)))
    os._exit(0)
"""


def test_a_migration_survives_a_kill_at_any_step(saved, tmp_path):
    config, replies, clock = saved
    statements = []
    with closing(Ledger.open(Config(data=shutil.copytree(config.data, tmp_path / "counted")))) as ledger:
        for database in (ledger.database, ledger.answers):
            sa.event.listen(database.engine, "checkout", lambda raw, *_: raw.set_trace_callback(statements.append))
        upgrade(ledger)
    # Between a BEGIN and its COMMIT every step is alike, so a few stand for the others.
    commits = [step + after for step, statement in enumerate(statements) if statement == "COMMIT" for after in (0, 1)]
    steps = {*commits, *range(0, len(statements), max(len(statements) // 2 - 9, 9))}
    folders = [shutil.copytree(config.data, tmp_path / "killed" / str(step)) for step in steps]
    subprocess.run([sys.executable, "-c", _KILLED, tmp_path / "killed"], check=True)
    for folder in folders:
        assert_whole(World(Config(data=folder), clock), replies)


@pytest.mark.parametrize("file", ["ledger.db", "answers.db"])
def test_data_of_a_newer_format_is_refused_untouched(saved, file):
    config, *_ = saved
    for name in ("ledger.db", "answers.db"):
        with closing(sqlite3.connect(config.data / name)) as database, database:
            database.execute("UPDATE alembic_version SET version_num = ?", ["999" if name == file else "1"])
    before = contents_of(config.data)
    with closing(Ledger.open(config)) as ledger, pytest.raises(Conflict, match="format 999"):
        upgrade(ledger)
    assert contents_of(config.data) == before
