"""What only PostgreSQL can get wrong."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psycopg
import pytest

from freshline.errors import Unavailable
from freshline_core.audit.erasure.erase import erase, get_erasure
from freshline_core.audit.integrity.backup import backup
from freshline_core.audit.integrity.verify import verify, verify_stored
from freshline_core.config import Config
from freshline_core.ledger.encryption.keyring import read_rings
from tests.core.world import TENANT, World, upsert
from tests.formats import RELEASED, unpack
from tests.formats.checks import assert_whole
from tests.pipelines.scanning import eventually


def holding(config, *needles):
    """The files of this database, its statistics among them, in which any of these bytes lie."""
    with psycopg.connect(config.storage.database, autocommit=True) as connection:
        connection.execute("CHECKPOINT")
        where = "SELECT current_setting('data_directory'), oid FROM pg_database WHERE datname = current_database()"
        root, database = connection.execute(where).fetchone()
    files = [path for path in Path(root, "base", str(database)).iterdir() if path.is_file()]
    return [path.name for path in files if any(needle in data for data in [path.read_bytes()] for needle in needles)]


def analyse(config):
    with psycopg.connect(config.storage.database, autocommit=True) as connection:
        connection.execute("ANALYZE")


@pytest.mark.parametrize("version", RELEASED)
def test_a_released_dump_opens_whole_and_keeps_no_text_in_the_clear(config, tmp_path, version):
    replies, clock = unpack(f"{version}/postgresql.tar.xz", tmp_path)
    load = ["psql", "--quiet", "--set=ON_ERROR_STOP=1", "--file", tmp_path / "dump.sql", config.storage.database]
    subprocess.run(load, check=True, stdout=subprocess.DEVNULL)
    analyse(config)
    assert verify_stored(config, replies["status"]["ledger"]["hash"]).damage == []
    assert bool(holding(config, b"swarm")) == (version == 1)
    assert_whole(World(config, clock), replies)
    assert holding(config, b"swarm", b"Opening hours", b"colour") == []


def test_nothing_readable_is_left_of_an_erased_document_beside_an_older_transaction(world, postgres):
    named = {"title": "zanzibartitle", "uri": "zanzibaruri", "metadata": {"who": "zanzibarmeta"}, "allow": ["zanzibar"]}
    world.send(*(upsert("zanzibarid", f"zanzibar secret {n}", **named) for n in range(3)), upsert("kept", "kept"))
    world.embed()
    world.search("zanzibar secret", ["a", "b"])
    analyse(world.config)
    with world.ledger.database.read() as connection:
        (ring_secret,) = read_rings(connection, TENANT, [0]).values()
    assert holding(world.config, ring_secret)

    with psycopg.connect(postgres.new_database()) as older:
        older.execute("SELECT txid_current()")
        receipt = erase(world.ledger, world.store, TENANT, "kb", "zanzibarid")
        world.purge()
        assert get_erasure(world.ledger, TENANT, receipt.erasure_id).state == "purged"
        assert holding(world.config, b"zanzibar", ring_secret) == []
    assert world.texts("kept") == ["kept"]


def test_a_purge_waits_for_a_snapshot_that_can_still_read_the_document(world):
    world.send(upsert("a", "secret"), upsert("b", "kept"))
    with world.ledger.database.snapshot():
        receipt = erase(world.ledger, world.store, TENANT, "kb", "a")
        with pytest.raises(Unavailable, match="lock timeout"):
            world.purge()
        assert (world.send(upsert("c", "more")), world.texts("kept")) == (["applied"], ["kept"])
    world.purge()
    assert get_erasure(world.ledger, TENANT, receipt.erasure_id).state == "purged"


def test_the_options_of_the_url_hold_and_no_others_are_sent(config):
    url = config.storage.database
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("CREATE SCHEMA own")
        storage = {"database": f"{url}?options=-csearch_path%3Down", "segments": config.storage.segments}
        world = World(Config(data=config.data, storage=storage))
        world.source()
        assert connection.execute("SELECT name FROM own.sources").fetchall() == [("kb",)]
    with World(config).ledger.database.read() as plain:  # A pooler refuses a connection that has any.
        assert plain.connection.driver_connection.info.options == ""


@pytest.mark.parametrize("command", ["backup", "verify"])
def test_a_snapshot_that_begins_while_a_purge_rewrites_the_secrets_has_them(world, tmp_path, command, monkeypatch):
    world.send(upsert("a", "secret"), upsert("b", "kept"))
    erase(world.ledger, world.store, TENANT, "kb", "a")
    database, snapshot = world.ledger.database, world.ledger.database.snapshot
    refill, begun = database._refill, []

    def is_waiting():
        with database.read() as connection:
            return connection.exec_driver_sql("SELECT count(*) FROM pg_locks WHERE NOT granted").scalar()

    def refill_once_one_waits(*arguments):
        begun.append(True)
        assert eventually(is_waiting)
        refill(*arguments)

    def snapshot_during_a_purge():
        purges.append(pool.submit(world.purge))
        assert eventually(lambda: begun)
        return snapshot()

    monkeypatch.setattr(database, "_refill", refill_once_one_waits)
    monkeypatch.setattr(database, "snapshot", snapshot_during_a_purge)
    with ThreadPoolExecutor(1) as pool:
        purges = []
        if command == "backup":
            backup(world.ledger, tmp_path / "backup")
        report = verify(world.ledger, None) if command == "verify" else verify_stored(Config(data=tmp_path / "backup"))
    assert (report.damage, [each.result() for each in purges]) == ([], [None])
