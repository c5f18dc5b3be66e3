"""Events without a revision count in the order in which they arrived, however late they are committed."""

from itertools import permutations

import pytest

from freshline.errors import Conflict
from freshline_core.audit.integrity.backup import backup, restore
from freshline_core.audit.integrity.verify import verify
from freshline_core.ledger.writes.arrivals import SILENCE_S, Arrivals
from freshline_core.shards import removal
from freshline_pipelines.scanning.rules import apply_config
from tests.core.world import TENANT, access, delete, upload, upsert


def seen(world, id):
    return [world.texts(filters={"$id": id}, principals=[each]) for each in "xy"]


@pytest.mark.parametrize(
    "events",
    [
        [upsert("", "one"), delete(""), upsert("", "one")],
        [upsert("", "one"), upsert("", "two"), delete("")],
        [delete(""), upsert("", "one", allow=["x"]), delete("")],
        [upsert("", "one", allow=["x"]), access("", ["y"]), upsert("", "two")],
        [access("", []), upsert("", "one", allow=["x"]), access("", [])],
        [upsert("", "one", allow=["x"]), access("", ["y"]), access("", "malformed")],
        [upsert("", "one"), access("", "malformed"), access("", ["y"])],
    ],
)
def test_any_order_of_commits_ends_as_the_order_of_arrival_does(world, events):
    world.send(*(each | {"id": "in order"} for each in events))
    for number, order in enumerate(permutations(enumerate(events, 1))):
        for ticket, event in order:
            world.send(event | {"id": str(number)}, ticket=ticket)
        assert seen(world, str(number)) == seen(world, "in order"), order
    assert verify(world.ledger, world.store).damage == []


def test_a_late_event_is_told_that_it_was_superseded(world):
    assert world.send(delete("a"), access("b", []), ticket=2) == ["applied", "applied"]
    assert world.send(upsert("a", "old"), access("b", ["x"]), ticket=1) == ["superseded", "superseded"]


def test_a_late_delete_ends_the_text_whose_successor_is_not_parsed_yet(world):
    world.send(upsert("a", "old"), ticket=1)
    parse = upload(world, "a", b"new", ticket=3)
    world.send(delete("a"), ticket=2)
    assert world.texts(filters={}) == []
    parse()
    assert world.texts(filters={}) == ["new"]


def test_gateways_share_one_order_and_a_retry_keeps_its_place(world):
    one, other = Arrivals(world.ledger), Arrivals(world.ledger)
    with one.arrive(TENANT, "kb") as batch:
        first = batch.ticket("key")
    world.clock.advance(-3_600)
    assert one.arrive(TENANT, "elsewhere").ticket() > first
    assert other.arrive(TENANT, "kb").ticket("another key") > first
    assert other.arrive(TENANT, "kb").ticket("key") == first


def test_a_heartbeat_waits_for_earlier_writes_unless_their_gateway_has_died(world):
    one, other = Arrivals(world.ledger), Arrivals(world.ledger)
    batch, lost = one.arrive(TENANT, "kb"), one.arrive(TENANT, "lost")
    lost.ticket()
    one.under_way.discard(lost)
    beat = other.arrive(TENANT, "kb")
    assert (beat.is_next(), other.arrive(TENANT, "idle").is_next()) == (False, True)
    batch.end()
    one.arrive(TENANT, "kb").ticket()
    assert (beat.is_next(), other.arrive(TENANT, "lost").is_next()) == (True, False)
    world.clock.advance(SILENCE_S + 1)
    assert other.arrive(TENANT, "lost").is_next()


def test_tickets_go_on_rising_after_a_restore(world, tmp_path):
    world.send(upsert("a", "one"), ticket=Arrivals(world.ledger).arrive(TENANT, "kb").ticket() + 5)
    backup(world.ledger, tmp_path / "backup")
    world.ledger.close()
    restore(tmp_path / "backup", world.config, replace=True, clock=world.clock)
    world.reopen()
    assert world.send(delete("a"), ticket=Arrivals(world.ledger).arrive(TENANT, "kb").ticket()) == ["applied"]


def test_a_deletion_that_was_cut_short_is_finished_before_the_name_is_used_again(world, monkeypatch):
    events = [upsert("a", "one", 5, allow=["x"]), upsert("b", "two", 5), upsert("c", "three", 5, offset=9)]
    world.send(*events, delete("c", 6))
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(world, "submit", lambda *_: 1 / 0)
        removal.delete_source(world.ledger, world, TENANT, "kb")
    with pytest.raises(Conflict, match="being deleted"):
        world.source()
    apply_config(world.ledger, type(world.config).model_validate({"sources": {"kb": {}}}))
    assert world.ids(filters={}, principals=["x"]) == []
    assert world.send(*events[:2], upsert("c", "three", offset=1)) == ["applied"] * 3
    assert (len(world.ids(filters={}, principals=["x"])), world.beat().held) == (3, None)
    assert verify(world.ledger, world.store).damage == []


def test_a_source_made_again_inherits_no_access_from_its_old_documents(world):
    world.send(upsert("a", "one", allow=["x"]), upsert("b", "two", 5), access("b", "malformed", 6))
    removal.delete_source(world.ledger, world, TENANT, "kb")
    world.source(allow=["y"])
    world.send(upsert("a", "one"), upsert("b", "two", 5))
    assert (seen(world, "a"), seen(world, "b")) == ([[], ["one"]], [[], ["two"]])
    assert verify(world.ledger, world.store).damage == []
