"""The ledger's files and rows at their edges."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from freshline.errors import Conflict, Unavailable
from freshline_core.audit.erasure.retention import expire
from freshline_core.audit.history import history
from freshline_core.audit.integrity.verify import verify
from freshline_core.config import RetentionConfig
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.migrations import upgrade
from freshline_core.ledger.sources.policies import Analysis, change_source, get_source, move_watermark
from freshline_core.ledger.sql.group_commit import GroupCommit
from freshline_core.shards.backlog import outmoded
from freshline_pipelines.parsers import Parser
from tests.core.world import TENANT, upsert


@pytest.fixture
def data(world):
    if not world.ledger.database.file:
        pytest.skip("these are about SQLite's files")
    world.send(upsert("a", "first"))
    world.search("first")
    return world.config.data


def test_files_that_are_not_the_ones_opened_acknowledge_nothing(world, data):
    moved = data.rename(data.with_name("moved"))
    for _ in ("gone", "copied back"):
        world.clock.advance(2)
        for attempt in (world.ledger.check, lambda: world.send(upsert("b", "lost")), lambda: world.search("first")):
            with pytest.raises(Unavailable, match="moved, replaced or deleted"):
                attempt()
        shutil.copytree(moved, data, dirs_exist_ok=True)
    shutil.rmtree(data)
    moved.rename(data)
    assert (world.send(upsert("b", "kept")), world.texts(filters={})) == (["applied"], ["first", "kept"])


def test_a_full_disk_is_not_ready(world, data, monkeypatch):
    world.ledger.check()
    world.clock.advance(2)
    full = shutil.disk_usage(data)._replace(free=0)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: full)
    with pytest.raises(Unavailable, match="is full"):
        world.ledger.check()


@pytest.mark.parametrize("name", ["ledger.db", "answers.db"])
def test_a_file_that_was_emptied_is_not_taken_for_a_new_one(world, data, name):
    world.ledger.close()
    (data / name).write_bytes(b"")
    with pytest.raises(Conflict, match=f"{name} is empty"):
        upgrade(Ledger.open(world.config))


def test_an_unchanged_scan_keeps_under_200_bytes(world, data, tmp_path):
    def size():
        with world.ledger.database.read() as connection:
            return connection.exec_driver_sql("PRAGMA page_count").scalar() * 4_096

    (tmp_path / "docs").mkdir()
    (tmp_path / "docs" / "a.md").write_text("text")
    scanner = world.declare("handbook", kind="folder", path="docs")
    scanner.scan()
    before, position = size(), world.ledger.tip(TENANT).position
    assert (scanner.scan().complete, world.ledger.tip(TENANT).position, size()) == (True, position + 1, before)
    source = get_source(world.ledger, TENANT, "handbook")
    with world.ledger.writing(TENANT) as transaction:  # That one event, often enough for pages to average out.
        for _ in range(3_000):
            move_watermark(transaction, source, source._replace(watermark_us=world.clock()))
    assert (size() - before) / 3_000 < 200


def test_a_key_of_any_length_can_be_scanned(world, tmp_path):
    key = "".join(chr(0x4E00 + number * 7919 % 20_000) for number in range(1_000))
    (tmp_path / "rows.csv").write_text(f"id,text\n{key},hello\n")
    assert world.declare("rows", kind="table", path="rows.csv", key="id").scan().complete
    assert world.ids("hello") == [key]


def test_a_renamed_file_is_not_parsed_again_and_outlives_its_old_revision(world, tmp_path, monkeypatch):
    (tmp_path / "docs" / "old").mkdir(parents=True)
    (tmp_path / "docs" / "old" / "a.md").write_text("---\nteam: ops\n---\n# Pager\n\nWho is on call.")
    scanner = world.declare("docs", kind="folder", path="docs")
    scanner.scan()
    (tmp_path / "docs" / "old").rename(tmp_path / "docs" / "rota")
    monkeypatch.delattr(Parser, "parse")
    assert scanner.scan().changed == 1
    world.clock.advance(100)
    scanner.scan()
    expire(world.ledger, world.store, RetentionConfig(payloads=50, old_text=50), TENANT)
    (found,) = world.search("rota", filters={"$path": "rota/a.md", "team": "ops"}, min_relevance=0).evidence
    assert (found.id, found.title, verify(world.ledger, world.store).damage) == ("old/a.md", "Pager", [])
    assert history(world.ledger, TENANT, "docs", found.id).events[-1].uri == found.uri


def test_a_text_that_reads_otherwise_the_second_time_still_verifies(world):
    world.send(upsert("a", "one\r\r\ntwo"))
    world.source(language="de")
    world.ingest.stored(
        TENANT, "kb", outmoded(world.ledger, TENANT, "kb", world.extractor.pipeline(Analysis("de")), str)
    )
    assert (world.texts(filters={}), verify(world.ledger, world.store).damage) == (["one\ntwo"], [])


def test_two_changes_to_a_source_at_once_both_hold(world):
    def change(name, value):
        change_source(world.ledger, TENANT, "kb", lambda policy: policy.model_copy(update={name: value}))

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(change, ("allow", "weight"), (["hr"], 2.0)))
    policy = get_source(world.ledger, TENANT, "kb").policy
    assert (policy.allow, policy.weight) == (["hr"], 2)


def test_an_urgent_commit_goes_before_those_that_wait():
    started, held, groups = threading.Event(), threading.Event(), []

    def commit(items):
        started.set()
        held.wait()
        groups.append(items)
        return items

    commits = GroupCommit(commit, name="test", capacity=8, group=2)
    commits.submit("running")
    started.wait()
    last = [commits.submit(item, urgent=item == "delete") for item in ("a", "b", "delete", "c")][-1]
    held.set()
    assert (last.result(), groups) == ("c", [["running"], ["delete"], ["a", "b"], ["c"]])
