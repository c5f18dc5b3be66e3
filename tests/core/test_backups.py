"""A restore changes nothing until the new copy is whole, and never brings back what was erased."""

import errno
import itertools
import os
import shutil
from pathlib import Path

import pytest

from freshline.audit.backup import backup, restore
from freshline.audit.erasure import erase, get_erasure, lift
from freshline.config import Config
from freshline.errors import Conflict, Unavailable
from freshline.ledger import copying
from tests.core.files import contents_of
from tests.core.world import TENANT, World, upsert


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
