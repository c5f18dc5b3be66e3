"""The `postgres` connector against a real server."""

import re
import threading

import psycopg
import pytest

from freshline_cluster.scheduling.watcher import Watcher
from freshline_core.audit.integrity.verify import verify
from freshline_core.freshness import cursors
from freshline_core.layout import PROBE_TENANT
from freshline_core.ledger.sources.policies import declare_sources
from freshline_pipelines.connectors.common.postgresql import log
from freshline_pipelines.connectors.common.postgresql.pgoutput import to_lsn
from freshline_pipelines.scanning.follower import release_abandoned
from tests.cluster.servers import outage
from tests.pipelines.following import Followed, real_world

TICKETS = {"kind": "postgres", "url_env": "SHOP", "table": "tickets", "columns": {"text": "body", "allow": "who"}}
SLOTS = "select slot_name, confirmed_flush_lsn::text from pg_replication_slots where database = current_database()"


@pytest.fixture
def run(postgres, monkeypatch):
    """Runs statements in a new database, and returns the rows of the last."""
    url = postgres.new_database().replace("@", f":{postgres.environment['PGPASSWORD']}@")
    monkeypatch.setenv("SHOP", url)

    def run(*statements):
        with psycopg.connect(url, autocommit=True) as connection:
            found = [connection.execute(each) for each in statements][-1]
            return found.fetchall() if found.description else None

    run.url = url
    run(
        "create table tickets (id int primary key, body text, who text default 'staff')",
        "insert into tickets values (1, 'Ferry late'), (2, 'Ramp stuck')",
    )
    return run


@pytest.fixture
def follow(tmp_path, run):
    world, made = real_world(tmp_path), []

    def follow(*statements, publish="for all tables", **settings):
        run(*statements, f"create publication freshline {publish}" if publish else "select")
        made.append(Followed(world, **TICKETS | settings))
        return made[-1]

    yield follow
    for each in made:
        each.close()
    world.ledger.close()


@pytest.fixture
def tickets(follow):
    source = follow()
    assert source.settled("staff") == {"1": "Ferry late", "2": "Ramp stuck"}
    return source


def test_changes_come_from_the_log_with_its_position_as_their_revision(tickets, run):
    scan, ((before,),) = tickets.status.last_scan, run("select pg_current_wal_lsn()::text")
    run("insert into tickets values (3, 'Cafe shut')", "delete from tickets where id = 1")
    run("update tickets set who = 'board' where id = 2")
    assert (tickets.settled("staff"), tickets.texts("board")) == ({"3": "Cafe shut"}, {"2": "Ramp stuck"})
    added, ((after,),) = tickets.evidence("staff")["3"], run("select pg_current_wal_lsn()::text")
    assert to_lsn(before) < added.revision < to_lsn(after)
    assert (added.freshness.changed_at is not None, tickets.status.last_scan) == (True, scan)
    assert verify(tickets.world.ledger, tickets.world.store).damage == []


def test_what_changes_during_the_first_listing_is_not_missed(follow, run):
    source = follow()
    listed = source.watcher.connector.list

    def and_then_changed(*arguments):
        listing = listed(*arguments)
        run("delete from tickets where id = 1", "update tickets set body = 'Ramp free' where id = 2")
        for _ in range(3):
            source.watcher.follower.step()
        return listing

    source.watcher.connector.list = and_then_changed
    source.until(lambda: source.status.last_scan)
    assert source.settled("staff") == {"2": "Ramp free"}


def test_a_large_value_that_an_update_leaves_out_is_kept(tickets, run):
    run("update tickets set body = (select string_agg(md5(n::text), ' ') from generate_series(1, 300) n) where id = 1")
    large = tickets.settled("staff")["1"]
    run("update tickets set who = 'board', id = 7 where id = 1")
    assert (tickets.settled("board"), [*tickets.texts("staff")]) == ({"7": large}, ["2"])


def test_a_state_inside_a_transaction_is_never_served(tickets, run, monkeypatch):
    monkeypatch.setattr(log, "_KEYS_AT_ONCE", 1)
    run("update tickets set who = 'guest'; update tickets set who = 'board'")
    tickets.until(lambda: tickets.texts("guest") or len(tickets.texts("board")) == 2)
    assert tickets.texts("guest") == {}


@pytest.mark.parametrize(
    ("statement", "left"),
    [
        ("truncate tickets; insert into tickets values (1, 'Anew')", {"1": "Anew"}),
        ("delete from tickets", {}),
        (
            "alter table tickets alter body type text using upper(body); delete from tickets where id > 1",
            {"1": "FERRY LATE"},
        ),
    ],
)
def test_what_the_log_does_not_spell_out_is_listed_and_no_removal_is_held(tickets, run, monkeypatch, statement, left):
    run("insert into tickets select n, 'More' from generate_series(3, 30) n")
    assert len(tickets.settled("staff")) == 30
    monkeypatch.setattr(log, "MAX_KEYS", 10)
    run(statement)
    assert (tickets.settled("staff"), tickets.status.last_error) == (left, None)


def test_a_new_column_reaches_the_rows_that_were_there(tickets, run):
    run("alter table tickets add port text default 'Oban'")
    tickets.settled()
    assert [each.metadata["port"] for each in tickets.evidence("staff").values()] == ["Oban", "Oban"]


@pytest.mark.parametrize(
    "mishap",
    [
        ["select pg_drop_replication_slot(slot_name) from pg_replication_slots where database = current_database()"],
        ["select pg_replication_slot_advance(slot_name, pg_current_wal_lsn()) from pg_replication_slots"
         " where database = current_database()"],
        ["drop publication freshline", "update tickets set who = who", "create publication freshline for all tables"],
    ],
)  # fmt: skip
def test_after_its_slot_is_lost_it_lists_the_table_again(tickets, run, mishap):
    tickets.restart()
    while run(f"{SLOTS} and active"):
        pass
    run("delete from tickets where id = 1", *mishap)
    assert tickets.settled("staff") == {"2": "Ramp stuck"}
    run("insert into tickets values (3, 'Cafe shut')")
    assert (len(tickets.settled("staff")), len(run(SLOTS))) == (2, 1)


@pytest.mark.parametrize(
    "mishap",
    [
        ["alter publication freshline rename to other", "delete from tickets where id = '1'",
         "alter publication other rename to freshline"],
        ["insert into tickets values ('odd')", "delete from tickets where id <> '2'",
         "alter table tickets alter id type int using id::int"],
        ["delete from tickets where id = '1'", "create domain code as text check (value <> '1')",
         "alter table tickets alter id type code"],
    ],
)  # fmt: skip
def test_a_part_of_the_log_that_can_never_be_read_is_passed_by_a_listing(follow, run, mishap):
    source = follow("alter table tickets alter id type text")
    source.settled()
    source.restart()
    ((written,),) = run(*mishap, "select pg_current_wal_lsn()::text")
    source.until(lambda: to_lsn(run(SLOTS)[0][1]) >= to_lsn(written))
    assert (source.settled("staff"), source.status.last_error) == ({"2": "Ramp stuck"}, None)


def test_it_goes_on_from_its_cursor_after_the_server_has_crashed(tickets, run, postgres):
    scan = tickets.status.last_scan
    run("delete from tickets where id = 1")
    with outage(postgres):
        while not tickets.status.last_error:
            tickets.watcher.follower.step()
    tickets.restart()
    assert (tickets.settled("staff"), tickets.status.last_scan) == ({"2": "Ramp stuck"}, scan)
    assert tickets.status.last_error is None


def test_a_server_that_has_lost_commits_is_listed_again(tickets, run, postgres):
    with postgres.rolled_back():
        run("insert into tickets values (3, 'Lost')")
        tickets.restart()
        tickets.until(lambda: "3" in tickets.ids)
    run("delete from tickets where id = 1", "create table other as select generate_series(1, 20000)")
    tickets.restart()
    assert tickets.settled("staff") == {"2": "Ramp stuck"}


def test_a_column_that_is_dropped_and_added_again_has_its_new_values(tickets, run):
    run("alter table tickets drop column who, add column who text default 'board'")
    assert tickets.settled("staff") == {}


def test_keys_that_are_blank_or_padded_stop_nothing(follow, run):
    source = follow("create table tags (id text primary key, body text)", table="tags", columns={"text": "body"})
    run("insert into tags values ('a', 'Plain')")
    source.settled()
    for statement in ("insert into tags values ('', 'Blank')", "insert into tags values ('a ', 'Padded')"):
        run(statement)
        source.settled()
    run("delete from tags where id = 'a '")
    assert source.settled() == {"a": "Plain"}


def test_a_second_follower_waits_quietly(tickets):
    other = Watcher(tickets.world.config, tickets.world.ingest, "s", threading.Semaphore())
    assert (other.follower.step() > 0, tickets.status.last_error) == (True, None)


def test_a_slot_waits_for_open_transactions_and_says_so(follow, run, monkeypatch):
    monkeypatch.setattr(log, "_SLOT_WITHIN_S", 0.2)
    source = follow()
    with psycopg.connect(run.url) as connection:
        connection.execute("delete from tickets where id = 1")
        source.watcher.follower.step()
        assert "open transactions" in source.status.last_error
        assert cursors.load(source.world.ledger, "default", "s").cursor["slot"].startswith("freshline_s_")
    assert source.settled("staff") == {"2": "Ramp stuck"}


def test_the_slot_moves_only_once_the_changes_are_committed(tickets, run, monkeypatch):
    ((before,),) = run("select pg_current_wal_lsn()::text")
    run("delete from tickets where id = 1")
    with monkeypatch.context() as patch:
        patch.setattr(tickets.world, "submit", lambda *_: 1 / 0)
        while not tickets.status.last_error:
            tickets.watcher.follower.step()
        assert to_lsn(run(SLOTS)[0][1]) <= to_lsn(before)
    assert tickets.settled("staff") == {"2": "Ramp stuck"}


def test_a_quiet_table_in_a_busy_database_holds_no_log_back(follow, run):
    source = follow("create table other (n int)", publish="for table tickets")
    source.settled()
    ((written,),) = run("insert into other select generate_series(1, 5000)", "select pg_current_wal_lsn()::text")
    source.until(lambda: to_lsn(run(SLOTS)[0][1]) >= to_lsn(written))
    assert (source.status.log.retained_bytes >= 0, to_lsn(source.status.log.position) >= to_lsn(written)) == (
        True,
        True,
    )


def test_the_status_shows_the_log_that_piles_up_while_it_cannot_be_followed(tickets, run, postgres):
    run("drop publication freshline")
    tickets.until(lambda: tickets.status.last_error)
    before = tickets.status.log.retained_bytes
    run("create table other as select repeat('x', 1000) from generate_series(1, 2000)")
    tickets.until(lambda: tickets.status.log.retained_bytes > before + 2_000_000)
    with outage(postgres):
        tickets.until(lambda: tickets.status.log.retained_bytes is None)


def test_a_commit_that_waits_for_a_standby_is_read_once_it_can_be_seen(tickets, run):
    def standby(name):
        run(f"alter system set synchronous_standby_names = '{name}'", "select pg_reload_conf()", "select pg_sleep(0.2)")

    standby("absent")
    try:
        (writer := threading.Thread(target=run, args=["delete from tickets where id = 1"])).start()
        while not run("select 1 from pg_stat_activity where wait_event = 'SyncRep'"):
            pass
        threading.Timer(0.5, standby, [""]).start()
        tickets.until(lambda: "1" not in tickets.ids)
    finally:
        standby("")
    writer.join()
    assert tickets.settled("staff") == {"2": "Ramp stuck"}


@pytest.mark.parametrize("via_root", ["true", "false"])
def test_partitions_and_keys_of_several_types(follow, run, via_root):
    source = follow(
        'create table "Trips %" ("Port" text, day timestamptz, body text, primary key ("Port", day))'
        ' partition by list ("Port")',
        """create table oban partition of "Trips %" for values in ('a/b')""",
        'create table rest partition of "Trips %" default',
        """insert into "Trips %" values ('a/b', '2026-01-01 10:00+02', 'One'), ('Uig', '2026-01-02', 'Two')""",
        publish=f'for table "Trips %" with (publish_via_partition_root = {via_root})',
        table="Trips %",
        columns={"text": "body"},
    )
    assert source.settled()["a%2Fb/2026-01-01T08:00:00+00:00"] == "One"
    assert source.watcher.refetch(["a%2Fb/2026-01-01T08:00:00+00:00"]).unchanged
    run("""update "Trips %" set "Port" = 'Mull' where body = 'One'""")
    assert [id[:4] for id in sorted(source.settled())] == ["Mull", "Uig/"]
    detach = 'alter table "Trips %" detach partition rest;'
    run(f"""{detach} delete from rest where body = 'One'; alter table "Trips %" attach partition rest default""")
    assert [*source.settled().values()] == ["Two"]
    run(detach)
    assert source.settled() == {}


@pytest.mark.parametrize(
    ("before", "settings"),
    [
        ("select", {}),
        ("create publication freshline", {"key": "body"}),
        ("create publication freshline for table tickets where (id > 1) with (publish = 'insert')", {}),
    ],
)
def test_a_server_that_is_not_set_up_gets_the_statements_to_run(follow, run, before, settings):
    source = follow(before, publish=None, **settings)
    source.until(lambda: source.status.last_scan)
    assert source.status.last_scan.reason == source.status.last_error
    run(*re.findall(r"(?:ALTER|CREATE) .*?;", source.status.last_error))
    source.settled()
    run("delete from tickets where id = 1")
    assert [*source.settled("staff").values()] == ["Ramp stuck"]


def test_a_role_that_may_not_replicate_is_told_so_without_its_password(follow, run, monkeypatch):
    run("create role clerk login password 'hunter2'")
    monkeypatch.setenv("SHOP", re.sub(r"//.*@", "//clerk:hunter2@", run.url))
    source = follow()
    source.until(lambda: source.status.last_scan)
    assert 'ALTER ROLE "clerk" REPLICATION;' in source.status.last_error
    assert "hunter2" not in source.status.model_dump_json()


def test_a_scan_beside_the_follower_undoes_nothing(tickets, run):
    opened = tickets.watcher.follower._log
    read = opened.read

    def overtaken():
        if (delta := read()).listing.items:
            run("update tickets set who = 'board' where id = 1")
            assert tickets.watcher.scan().complete
        return delta

    opened.read = overtaken
    run("update tickets set body = 'Ferry later' where id = 1")
    tickets.until(lambda: tickets.watcher.follower._log is not opened)
    assert (tickets.texts("board"), tickets.settled("board")) == ({"1": "Ferry later"},) * 2


def test_taking_the_source_out_drops_its_slot(tickets, run):
    world = tickets.world
    tickets.close()
    declare_sources(world.ledger, world.config.model_copy(update={"sources": {}}))
    assert (release_abandoned(world.ledger), run(SLOTS)) == ({"default": None}, [])
    assert (release_abandoned(world.ledger), cursors.load(world.ledger, "default", "s").is_released) == ({}, True)


def test_its_canary_is_a_row_that_no_user_sees_and_takes_no_other_rows_place(follow, run):
    source = follow(key="id", canary={"row": {"id": -1}, "column": "body"})
    source.watcher.connector.write_canary("The canary sings here.")
    assert (sorted(source.settled("staff")), source.ids) == (["1", "2"], {"1", "2"})
    assert source.world.texts("canary", ["canary:keeps"], tenant=PROBE_TENANT) == ["The canary sings here."]
    source.watcher.connector.write_canary(None)
    source.settled()
    assert source.world.texts("canary", ["canary:keeps"], tenant=PROBE_TENANT) == []
    run("insert into tickets values (-1, 'Real')")
    with pytest.raises(Exception, match="has the canary's key"):
        source.watcher.connector.write_canary(None)
    assert run("select count(*) from tickets") == [(3,)]
