"""Sources that are asked for their edits between scans, or for one document, and canaries that are written to one."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest

from freshline_core.layout import PROBE_TENANT
from freshline_pipelines.connectors.contract import Polled
from freshline_pipelines.scanning.follower import LogFollower
from tests.pipelines.following import Followed
from tests.pipelines.stand_ins import Wiki

REFETCH = {"max_staleness": 60, "on_stale": "refetch"}


@pytest.fixture
def run(tmp_path):
    def run(script):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
            database.executescript(script)

    run(
        """create table offers (id, body, who, "Updated At");
        insert into offers values (1, 'Ferries', 'hr', '2026-01-01'), (2, 'Trains', 'hr', '2026-01-02')"""
    )
    return run


def offers(world, query="select * from offers where body <> ':x%'; ", rules=None, key="id"):
    columns = {"text": "body", "allow": "who", "changed_at": "updated_at"}
    source = Followed(
        world, rules, kind="sql", url="sqlite:///shop.db", query=query, key=key, columns=columns, interval=60
    )
    source.watcher.scan()
    source.watcher.follower.step()
    return source


def test_rows_with_a_new_time_come_between_scans_and_confirm_no_other(world, run):
    source = offers(world)
    watermark = source.status.watermark
    run("""update offers set body = 'Boats', "Updated At" = '2026-01-03' where id = 1""")
    run("delete from offers where id = 2")
    source.watcher.follower.step()
    run("insert into offers values (3, 'Buses', 'hr', '2026-01-03')")  # Committed later, with the same time.
    source.watcher.follower.step()
    assert (source.texts("hr"), source.status.watermark) == ({"1": "Boats", "2": "Trains", "3": "Buses"}, watermark)
    assert (source.watcher.scan().removed, source.status.warnings) == (1, [])


def test_polls_are_spaced_out_by_a_source_that_stays_slow_and_by_nothing_else(world, run, monkeypatch):
    follower, passed_s = offers(world).watcher.follower, [0]
    monkeypatch.setattr("freshline_pipelines.scanning.follower.time", SimpleNamespace(monotonic=lambda: sum(passed_s)))

    def slow(owner, name):
        method = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: (passed_s.append(5), method(*given))[1])

    slow(LogFollower, "_checkpoint")
    assert [follower.step() for _ in range(2)] == [6, 6]
    slow(Polled, "read")
    assert [follower.step() for _ in range(3)] == [6, 50, 50]


def test_a_changed_row_gains_no_reader_whom_its_keys_other_rows_lack(world, run):
    source = offers(world)
    run("insert into offers values (1, 'Ferries', 'hr,guest', '2026-01-03')")
    source.watcher.follower.step()
    assert (source.texts("guest"), len(source.texts("hr"))) == ({}, 2)


def test_a_poll_and_a_refetch_go_by_the_whole_key(world, run):
    source = offers(world, "select 'uk' as org, * from offers", key=["org", "id"])
    run("""update offers set "Updated At" = '2026-01-03' where id = 1""")
    connector = source.watcher.connector
    changed = connector.follow({"settled": "2026-01-02"}, None).read().listing
    assert [each.id for each in (*changed.items, *connector.look(["uk/2"], {}).items)] == ["uk/1", "uk/2"]


def test_a_query_that_cannot_be_asked_for_changes_is_still_scanned(world, run):
    source = offers(world, "select * from offers; -- all of them")
    assert (len(source.texts("hr")), source.status.last_error) == (2, None)
    assert "found only by scans" in source.status.warnings[0]


def test_a_stale_row_is_fetched_alone(world, run, monkeypatch):
    source = offers(world, rules=REFETCH)
    run("update offers set body = 'Ferries at noon' where id = 1")
    world.clock.advance(61)
    monkeypatch.delattr(type(source.watcher.connector), "list")
    assert world.texts("ferries", ["hr"], k=1) == ["Ferries at noon"]


@pytest.fixture
def wiki(server):
    server.answer = wiki = Wiki()
    wiki.groups = {"staff": ["ann", "bo"], "hr": ["ann"]}
    for id_ in "123":
        wiki.put(id_, f"Page {id_}", parent=None if id_ == "1" else "1")
    return wiki


def pages(world, server, rules=None):
    source = Followed(world, rules, kind="confluence", url=f"{server.home}/wiki", spaces=["ENG"], interval=60)
    source.watcher.scan()
    source.watcher.follower.step()
    server.requests.clear()
    return source


def test_an_edited_page_comes_between_scans_with_the_access_that_it_has_now(world, server, wiki):
    source = pages(world, server)
    wiki.put("3", "Page 3", "<p>Pay bands</p>", parent="1")
    wiki.restrictions = {"1": ["hr"]}
    source.watcher.follower.step()
    assert (source.texts("group:hr"), "3" in source.texts("group:staff")) == ({"3": "Pay bands"}, False)
    assert not any("attachments" in each.path or "pages/2" in each.path for each in server.requests)


def test_a_stale_page_is_fetched_alone(world, server, wiki):
    pages(world, server, REFETCH)
    wiki.put("3", "Page 3", "<p>Pay bands</p>", parent="1")
    world.clock.advance(61)
    assert world.texts(None, ["group:staff"], filters={"$id": "3"}) == ["Pay bands"]
    assert not any("spaces/7/pages" in each.path for each in server.requests)


def test_a_stale_object_is_fetched_alone(world, bucket, s3_settings):
    for key in ("docs/a.md", "docs/a.md.md"):
        bucket.put_object(Key=key, Body=b"Ferries")
    world.declare("s", REFETCH, **s3_settings).scan()
    bucket.put_object(Key="docs/a.md", Body=b"Ferries at noon")
    world.clock.advance(61)
    assert sorted(world.texts("ferries")) == ["Ferries", "Ferries at noon"]


@pytest.mark.parametrize("kind", ["folder", "s3"])
def test_a_canary_in_a_source_is_read_as_a_document_and_seen_by_no_user(world, request, tmp_path, kind):
    (tmp_path / "docs").mkdir()
    settings = request.getfixturevalue("s3_settings") if kind == "s3" else {"kind": "folder", "path": "docs"}
    assert world.declare("s", **settings).connector.canary_locator is None
    scanner = world.declare("s", canary=True, **settings)
    for text in ("The canary sings here.", None):
        scanner.connector.write_canary(text)
        manifest = scanner.scan()
        assert (manifest.complete, manifest.listed, manifest.added, world.ids("canary")) == (True, 0, 0, [])
        assert world.texts("canary", ["canary:keeps"], tenant=PROBE_TENANT) == ([text] if text else [])
