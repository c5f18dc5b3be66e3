"""A restore changes nothing until the new copy is whole, and never brings back what was erased."""

import errno
import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from freshline.errors import Conflict, Unavailable
from freshline_core.audit.erasure.erase import erase, get_erasure, lift
from freshline_core.audit.integrity.backup import backup, restore
from freshline_core.config import Config
from freshline_core.index.replicas.cache import node_folder
from freshline_core.ledger.backups import copying
from freshline_serve.cli.operating.up import prepare
from tests.core.files import contents_of
from tests.core.world import TENANT, World, upsert
from tests.formats import unpack


@pytest.fixture
def saved(world, tmp_path):
    world.send(upsert("a", "saved text"))
    world.search("saved")
    backup(world.ledger, tmp_path / "backup")
    world.send(upsert("b", "later text"))
    world.ledger.close()
    return tmp_path / "backup"


def reopened(world):
    return World(world.config, world.clock).texts(filters={})


def swap_in_other_answers(folder):
    (folder / "other").mkdir()
    World(Config(data=folder / "other")).ledger.close()
    (folder / "other" / "answers.db").replace(folder / "answers.db")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda folder: [(folder / name).write_bytes(b"") for name in ("ledger.db", "answers.db")],
        lambda folder: (folder / "answers.db").unlink(),
        lambda folder: (folder / "ledger.db").unlink(),
        lambda folder: (folder / "backup.json").unlink(),
        lambda folder: os.truncate(folder / "ledger.db", 20_000),
        swap_in_other_answers,
    ],
)
def test_a_backup_that_is_not_whole_is_refused(world, saved, spoil):
    spoil(saved)
    with pytest.raises((Conflict, Unavailable), match="nothing was changed"):
        restore(saved, world.config, replace=True)
    assert reopened(world) == ["saved text", "later text"]


def test_a_disk_that_fills_during_a_restore_leaves_the_data_as_it_was(world, saved, monkeypatch):
    def full(*_):
        raise Unavailable("the database cannot be used: database or disk is full")

    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="full"):
        patch.setattr(copying, "insert", full)
        restore(saved, world.config, replace=True)
    assert reopened(world) == ["saved text", "later text"]
    assert not list(world.config.data.glob("restor*"))


def test_a_restore_that_is_cut_short_is_whole_or_not_at_all(world, saved, monkeypatch, tmp_path):
    if not world.ledger.database.file:
        pytest.skip("there it is one transaction")
    outcomes = set()
    for step in range(4):
        config, steps = Config(data=shutil.copytree(world.config.data, tmp_path / str(step))), itertools.count()

        def move(path, target, step=step, steps=steps):
            if next(steps) == step:
                raise KeyboardInterrupt
            os.replace(path, target)  # noqa: PTH105

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(Path, "rename", move)
            patch.setattr(Path, "replace", move)
            restore(saved, config, replace=True)
        outcomes.add(tuple(World(config, world.clock).texts(filters={})))
    assert outcomes == {("saved text", "later text"), ("saved text",)}


def test_a_restore_only_reads_the_backup(world, saved):
    before = {*saved.iterdir()}, contents_of(saved)
    assert restore(saved, world.config, replace=True).damage == []
    assert (({*saved.iterdir()}, contents_of(saved)), reopened(world)) == (before, ["saved text"])


def test_a_target_that_cannot_be_written_is_named(world, tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(os, "mkdir", refuse)
    with pytest.raises(Unavailable, match="Read-only file system"):
        backup(world.ledger, tmp_path / "media" / "backup")


@pytest.mark.parametrize("copies_are_lost", [False, True])
def test_lifting_an_erasure_never_revives_the_old_text(world, saved, copies_are_lost):
    receipt = erase(world.ledger, world.store, TENANT, "kb", "a")
    world.purge()
    lift(world.ledger, world.store, TENANT, receipt.erasure_id)
    world.ledger.close()
    for name in world.store.list("erasures") if copies_are_lost else ():
        world.store.delete(name)
    for _ in range(2):
        assert restore(saved, world.config, replace=True).damage == []
        assert reopened(world) == []
    restored = World(world.config, world.clock)
    assert get_erasure(restored.ledger, TENANT, receipt.erasure_id).state == "lifted"
    assert restored.send(upsert("a", "new text")) == ["applied"]


def test_a_backup_that_cannot_be_read_back_is_not_made(world, tmp_path, monkeypatch):
    world.send(upsert("a", "saved text"))
    insert = copying.insert
    monkeypatch.setattr(copying, "insert", lambda to, table, rows: table.name == "keyring" or insert(to, table, rows))
    with pytest.raises(Conflict, match="no backup was made"):
        backup(world.ledger, tmp_path / "backups" / "monday")
    assert list((tmp_path / "backups").iterdir()) == []


_KILLED = """
import os, pathlib, sys
from freshline_core.audit.integrity import backup, verify
from freshline_core.config import Config
from freshline_core.ledger.backups import copying

command, root = sys.argv[1], pathlib.Path(sys.argv[2])
copy, config = copying.copy, Config(data=root / "data")
copying.copy = lambda *arguments: (copy(*arguments), os.kill(os.getpid(), 9))
if command == "restore":
    backup.restore(root / "backup", config, replace=True)
elif command == "verify":
    verify.verify_stored(Config(data=root / "old" / "data"))
with copying.untouched(config) as ledger:
    backup.backup(ledger, root / "backups" / "monday")
"""


class TestLeftovers:
    @pytest.fixture(autouse=True)
    def temporary_folder(self, tmp_path, monkeypatch):
        (tmp_path / "tmp").mkdir()
        monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))

    @pytest.mark.parametrize(
        ("command", "then"), [("restore", "start"), ("restore", "erase"), ("backup", "erase"), ("verify", "start")]
    )
    def test_the_copy_that_a_killed_command_made_is_swept(self, world, saved, tmp_path, command, then):
        if not world.ledger.database.file:
            pytest.skip("the command runs on SQLite")
        unpack("2/folder.tar.xz", tmp_path / "old")
        before = set(tmp_path.rglob("ledger.db"))
        assert subprocess.run([sys.executable, "-c", _KILLED, command, tmp_path], check=False).returncode == -9
        assert set(tmp_path.rglob("ledger.db")) > before
        if then == "start":
            prepare(world.config, on_cluster=False)
        else:
            erase(world.ledger, world.store, TENANT, "kb", "a")
            world.purge()
        assert set(tmp_path.rglob("ledger.db")) == before

    def test_a_copy_that_is_being_made_is_left_alone(self, world, saved, tmp_path, monkeypatch):
        def copy_and_erase(*arguments, copy=copying.copy):
            copied = copy(*arguments)
            erase(world.ledger, world.store, TENANT, "kb", "a")
            world.purge()
            return copied

        monkeypatch.setattr(copying, "copy", copy_and_erase)
        backup(world.ledger, tmp_path / "second")
        assert {path.name for path in (tmp_path / "second").iterdir()} == {"ledger.db", "answers.db", "backup.json"}
        assert list(world.config.data.glob("second*")) == []

    def test_a_nodes_segments_from_before_a_restore_go_with_the_next_erasure(self, world, saved):
        cached = node_folder(world.ledger)
        restore(saved, world.config, replace=True)
        world.reopen()
        erase(world.ledger, world.store, TENANT, "kb", "a")
        world.purge()
        assert not cached.exists()
