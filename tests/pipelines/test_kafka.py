"""The `kafka` connector against librdkafka's mock cluster, which speaks the protocol on loopback."""

import json
import time
from types import SimpleNamespace

import confluent_kafka
import pytest

from freshline.errors import Conflict, Invalid
from freshline_core.freshness import cursors
from freshline_core.layout import PROBE_TENANT
from freshline_core.ledger.sources.streams import write_stream
from freshline_pipelines.connectors.common.kafka.log import TopicLog
from tests.pipelines.following import Followed, real_world

ROWS = {"columns": {"text": "body", "allow": "who"}}


class Topic:
    def __init__(self, name, producer):
        self.name, self.producer = name, producer
        (broker,) = producer.list_topics(name, 10).brokers.values()
        self.settings = {"kind": "kafka", "brokers": [f"{broker.host}:{broker.port}"], "topic": name}

    def send(self, key, value, partition=0, **more):
        key, value = (it if it is None or isinstance(it, bytes) else json.dumps(it).encode() for it in (key, value))
        self.producer.produce(self.name, value, key, partition, **more)
        self.producer.flush()

    def row(self, op, id, body=None, who="staff", **more):
        row = {"id": id, "body": body, "who": who}
        self.send({"id": id}, {"op": op, "before" if op == "d" else "after": row}, **more)


@pytest.fixture(scope="module")
def producer():
    return confluent_kafka.Producer({"test.mock.num.brokers": 1, "linger.ms": 0, "log_level": 0})


@pytest.fixture
def topic(producer, tmp_path):
    return Topic(tmp_path.name, producer)


@pytest.fixture
def follow(tmp_path, topic):
    world, made = real_world(tmp_path), []
    yield lambda rules=None, **settings: made.append(Followed(world, rules, **topic.settings | settings)) or made[-1]
    for each in made:
        each.close()
    world.ledger.close()


def edit_cursor(source, edit):
    source.restart()
    stream = cursors.load(source.world.ledger, "default", "s")
    edit(stream.cursor["partitions"])
    with source.world.ledger.database.write() as connection:
        write_stream(connection, "default", "s", stream)


def test_debezium_rows_are_added_changed_and_deleted(topic, follow):
    for id in (1, 2, 3, 4):
        topic.row("r", id, f"Order {id}", partition=id % 2)
    source = follow(**ROWS)
    assert len(source.settled("staff")) == 4
    topic.row("u", 1, "Order 1", who="board", partition=1)
    topic.row("d", 2)
    topic.send({"id": 3}, None, partition=1)
    assert (source.settled("staff"), source.texts("board")) == ({"4": "Order 4"}, {"1": "Order 1"})
    assert [(it.name, it.offset, it.stalled) for it in source.status.partitions[:3]] == [
        ("0", 2, False),
        ("1", 3, False),
        ("2", None, False),
    ]
    topic.send(None, {"op": "t"})
    topic.row("c", 5, "Order 5")
    source.until(lambda: source.ids == {"5"} and source.status.watermark_held)
    assert ("truncation" in source.sync().reason, source.sync(force=True).complete) == (True, True)


def test_a_schema_gives_dates_and_decimals_their_meaning(topic, follow):
    fields = [
        {"field": "day", "name": "io.debezium.time.Date"},
        {"field": "price", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}},
    ]
    payload = {"op": "c", "after": {"id": 1, "day": 20_454, "price": "BNI="}, "source": {"ts_ms": 1_767_225_600_000}}
    envelope = {"schema": {"fields": [{"field": "after", "fields": fields}]}, "payload": payload}
    topic.send({"schema": {}, "payload": {"id": 1}}, envelope)
    source = follow()
    source.settled()
    found = source.evidence()["1"]
    assert (found.metadata, found.freshness.changed_at) == (
        {"id": 1, "day": "2026-01-01", "price": 12.34},
        "2026-01-01T00:00:00Z",
    )


def test_reading_again_after_a_crash_brings_back_no_earlier_state(topic, follow, monkeypatch):
    topic.row("c", 1, "Pay", who="guest")
    topic.row("u", 1, "Pay", who="board")
    source = follow(**ROWS)
    source.settled()
    edit_cursor(source, lambda places: places["0"].update(offset=0, revision=0))
    monkeypatch.setattr("freshline_pipelines.connectors.common.kafka.log._MESSAGES_AT_ONCE", 0)
    for _ in range(10):
        source.watcher.follower.step()
        assert source.texts("guest") == {}
    assert source.settled("board") == {"1": "Pay"}


@pytest.mark.parametrize("before_ms", [1, 4_000_000_000_000])
def test_a_backlog_confirms_its_rows_only_as_of_when_they_were_logged(topic, follow, monkeypatch, before_ms):
    topic.row("c", 2, "Ferry full", timestamp=before_ms)
    topic.row("c", 1, "Ferry late", timestamp=1_600_000_000_000)
    source = follow(columns={"text": "body"})
    monkeypatch.setattr(cursors, "_confirm", lambda *_: None)
    source.until(lambda: source.ids)
    assert source.world.search("ferry").status == "stale-evidence"


def test_a_key_that_moves_to_an_added_partition_keeps_its_order(topic, follow):
    source = follow(**ROWS)
    source.settled()
    edit_cursor(source, lambda places: places.pop("3"))
    topic.row("d", 1, partition=3, timestamp=1_700_000_002_000)
    source.settled()
    topic.row("c", 1, "Earlier", timestamp=1_700_000_001_000)
    topic.row("c", 2, "First", timestamp=1_700_000_009_000)
    topic.row("u", 2, "Second", timestamp=1_700_000_003_000)
    assert source.settled("staff") == {"2": "Second"}


def test_a_message_that_cannot_be_read_withholds_its_row_or_else_holds_its_partition(topic, follow):
    topic.row("c", 1, "Ferry late")
    topic.row("c", 2, "Ramp stuck")
    source = follow(**ROWS)
    topic.send({"id": 1}, b"\0\0avro secret")
    topic.row("u", 2, "__debezium_unavailable_value")
    assert (source.settled("staff"), source.status.quarantined_count) == ({}, 2)
    topic.send(None, b"a secret", partition=2)
    topic.row("c", 3, "Cafe shut", partition=2)
    source.until(lambda: "3" in source.ids and source.status.watermark_held)
    assert "partition 2: the message at offset 0 cannot be read" in source.sync().reason
    assert "secret" not in source.status.model_dump_json()
    assert (source.sync(force=True).complete, source.settled("staff")) == (True, {"3": "Cafe shut"})


def test_an_unreadable_event_holds_its_partition_where_keys_are_not_ids(topic, follow):
    topic.send(b"customer-7", {"op": "upsert", "id": "order-1", "text": "Two tickets."})
    source = follow(format="events")
    assert [*source.settled()] == ["order-1"]
    source.restart()
    topic.send(b"customer-7", b'{"op": "delete", "id": "order-1"')
    source.until(lambda: source.status.watermark_held)
    assert ("offset 1 cannot be read" in source.status.watermark_held, source.status.quarantined_count) == (True, 0)


def test_no_message_keeps_those_behind_it_from_being_read(topic, follow):
    deep = b'{"a":' * 1_000 + b"1" + b"}" * 1_000
    topic.row("c", 1, "Ferry late")
    topic.row("c", 2, "Ramp stuck")
    topic.send({"id": 1}, b'{"op": "u", "after": {"id": 1, "body": %b}}' % deep)
    topic.row("u", 2, "Ramp free", timestamp=time.time_ns())
    source = follow(**ROWS)
    assert (source.settled("staff"), source.status.quarantined_count) == ({"2": "Ramp free"}, 1)
    topic.send(deep, None)
    topic.row("d", 2)
    source.until(lambda: "2" not in source.ids and source.status.watermark_held)
    assert "offset 4 cannot be read" in source.status.watermark_held


@pytest.mark.parametrize("place", [{"offset": 99}, {"offset": 0, "through_us": 1}])
def test_after_messages_were_lost_nothing_is_confirmed_until_it_is_read_anew(topic, follow, place):
    topic.row("c", 1, "Ferry late")
    source = follow(**ROWS)
    source.settled()
    edit_cursor(source, lambda places: places["0"].update(place))
    if "through_us" in place:  # The mock never compacts.
        source.watcher.follower.step()
        opened = source.watcher.follower._log
        opened._places[0].through_us = 1
        opened._skip_to(opened._places[0], 5)
    source.until(lambda: source.status.watermark_held)
    assert "messages were removed" in source.sync().reason
    assert (source.sync(force=True).complete, source.settled("staff")) == (True, {"1": "Ferry late"})


def compacted(source, monkeypatch, *offsets):
    """The mock never compacts, so these are dropped on their way."""
    take = TopicLog._take

    def but_those(log, message, delta):
        if message.error() or message.offset() not in offsets:
            take(log, message, delta)

    source.restart()
    monkeypatch.setattr(TopicLog, "_take", but_those)


@pytest.mark.parametrize("state", ["held", "loading"])
def test_a_tombstone_may_be_missed_while_a_partition_confirms_nothing(topic, follow, monkeypatch, state):
    topic.row("c", 1, "Ferry late")
    topic.send(None, b"junk" if state == "held" else {"op": "m"})
    source = follow(**ROWS, tombstone_retention="1s")
    source.until(lambda: source.status.partitions and source.status.partitions[0].offset == 1)
    if state == "loading":
        edit_cursor(source, lambda places: places["0"].update(through_us=None))
    compacted(source, monkeypatch, 2)
    topic.send({"id": 1}, None)
    time.sleep(1)
    source.until(lambda: "messages were removed" in (source.status.watermark_held or ""))


def test_a_tombstone_that_names_no_row_needs_the_delete_before_it(topic, follow, monkeypatch):
    def send(op, id, code):
        topic.send({"id": id}, {"op": op, "before" if op == "d" else "after": {"id": id, "code": code}})
        if op == "d":
            topic.send({"id": id}, None)

    for each in (("c", 1, "a"), ("c", 2, "b"), ("d", 1, "a")):
        send(*each)
    source = follow(key="code")
    assert [*source.settled()] == ["b"]
    compacted(source, monkeypatch, 1, 4)
    send("d", 2, "b")
    source.until(lambda: "messages were removed" in (source.status.watermark_held or ""))
    assert (source.sync(force=True).complete, source.settled()) == (True, {})


def test_the_gaps_of_compaction_and_of_transactions_hold_nothing_back(topic, follow):
    source = follow(**ROWS)
    source.settled()
    opened = source.watcher.follower._log
    ended = SimpleNamespace(error=lambda: confluent_kafka.KafkaError(-191), partition=lambda: 0, offset=lambda: 40)
    opened._arrived, opened._surveying, claimed_us = [ended], None, source.world.clock()
    opened._claims[0].append((40, claimed_us))
    assert opened.read().reached["0"] == (claimed_us, 39, None)


def test_new_rules_for_access_hide_all_until_the_topic_is_read_under_them(topic, follow):
    topic.row("c", 1, "Pay", who="board")
    source = follow(columns={"text": "body"})
    assert source.settled() == {"1": "Pay"}
    source.declare(**topic.settings | ROWS)
    assert source.texts() == {}
    source.until(lambda: source.texts("board"))
    assert source.texts() == {}


def test_events_are_those_of_a_push(topic, follow):
    source = follow(format="events", canary=True)
    for id, text, revision in [("a", "Second", 2), ("a", "First", 1), ("b", "Old", None), ("b", "New", None)]:
        topic.send(id.encode(), {"op": "upsert", "id": id, "text": text, "revision": revision})
    source.watcher.connector.write_canary("The canary sings here.")
    assert source.settled() == {"a": "Second", "b": "New"}
    assert source.world.texts("canary", ["canary:keeps"], tenant=PROBE_TENANT) == ["The canary sings here."]
    topic.send(b"a", None)
    topic.send(None, {"op": "access", "id": "b", "allow": ["board"]})
    assert (source.settled(), source.texts("board")) == ({}, {"b": "New"})
    topic.send(b"a", {"op": "upsert", "text": "Third", "revision": 3})
    assert source.settled() == {"a": "Third"}


def up(text, revision=None, **more):
    return {"op": "upsert", "text": text, "revision": revision, **more}


@pytest.mark.parametrize(
    ("messages", "served"),
    [
        ([up("Old", 2 * 10**18), None], {}),
        ([None, up("New", 1)], {"a": "New"}),
        ([up("Old"), None, up("New")], {"a": "New"}),
        ([up("Old", 5, allow=["guest"]), None, up("New", 6, allow=["board"])], {}),
        ([up("Old", 1), b"{broken", up("New", 3)], {"a": "New"}),
        ([up("Old", 7), {"op": "access", "allow": ["guest"]}, up("New", 8, allow=["board"])], {}),
    ],
)
def test_tombstones_and_revisions_give_the_same_end_when_they_are_read_again(topic, follow, messages, served):
    for each in messages:
        topic.send(b"a", each, timestamp=int(time.time() + 20) * 1_000)
    source = follow(format="events")
    assert source.settled("guest") == served
    edit_cursor(source, lambda places: places["0"].update(offset=0, revision=0))
    assert source.settled("guest") == served
    edit_cursor(source, lambda places: places["0"].update(is_lost=True))
    assert (source.sync(force=True).complete, source.settled("guest")) == (True, served)


@pytest.mark.parametrize("revision", [None, 4])
def test_a_tombstone_that_is_read_first_from_an_added_partition_holds(topic, follow, revision):
    topic.send(b"a", None, partition=3, timestamp=1_700_000_002_000)
    source = follow(format="events")
    source.settled()
    topic.send(b"a", up("Old", revision), timestamp=1_700_000_001_000)
    assert source.settled() == {}
    other = Topic(f"{topic.name}-2", topic.producer)
    other.send(b"a", up("Wanted", revision), timestamp=1_700_000_000_000)
    source.declare(**other.settings, format="events")
    source.until(lambda: source.texts() == {"a": "Wanted"})


def test_a_batch_that_was_read_under_other_rules_is_dropped(topic, follow, monkeypatch):
    source = follow(columns={"text": "body"})
    source.settled()
    topic.row("c", 1, "Pay", who="board")
    late = []
    with monkeypatch.context() as patch:
        patch.setattr(source.world, "submit", lambda *arguments: late.append(arguments))
        source.until(lambda: late)
    source.declare(**topic.settings | ROWS | {"topic": Topic(f"{topic.name}-2", topic.producer).name})
    source.settled()
    source.world.submit(*late[0])
    assert source.ids == set()


def test_rules_that_are_changed_back_midway_lose_nothing(topic, follow):
    topic.row("c", 1, "Pay")
    source = follow(**ROWS)
    source.settled()
    source.declare(**topic.settings)
    source.watcher.follower._open()
    source.declare(**topic.settings | ROWS)
    source.until(lambda: source.texts("staff") == {"1": "Pay"})


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"options": {"sasl.password": "x"}}, "options_env"), ({"format": "events", "key": "id"}, "key is for rows")],
)
def test_settings_that_cannot_be_meant_are_refused(follow, settings, cause):
    with pytest.raises(Invalid, match=cause):
        follow(**settings)


def test_its_revisions_do_not_become_another_kinds(follow):
    with pytest.raises(Conflict, match="holds kafka data"):
        follow().world.declare("s", kind="folder", path=".")
