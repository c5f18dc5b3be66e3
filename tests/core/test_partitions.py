"""A push source's watermark is the lowest of its partitions'."""

from datetime import timedelta

import pytest

from freshline.errors import Invalid
from freshline_core.audit.integrity.verify import verify
from freshline_core.freshness import watermarks
from tests.core.world import upsert


@pytest.fixture(autouse=True)
def two(world):
    world.source(rules={"max_staleness": 60})
    world.send(upsert("a", "Ferry late", partition="north", offset=1), upsert("b", "Ramp", partition="south", offset=7))


def stalled(world):
    return [each.name for each in world.status().partitions if each.stalled]


def test_a_stalled_partition_makes_the_source_stale_and_an_idle_one_does_not(world):
    assert (world.beat(partition="north").watermark, world.status().staleness_s) == (None, None)
    assert world.beat(partition="south").watermark == world.status().partitions[0].watermark
    world.clock.advance(61)
    world.beat(partition="north")
    status = world.status()
    assert (status.stale, stalled(world), world.search("ferry").status) == (True, ["south"], "stale-evidence")
    assert "south" in status.watermark_held
    world.beat(partition="south")
    assert (world.status().stale, stalled(world), world.ids("ferry")) == (False, [], ["a"])
    assert verify(world.ledger, world.store).damage == []


@pytest.mark.parametrize("first", [0, 17])
def test_a_heartbeat_waits_for_the_first_event_of_its_partition(world, first):
    assert f"west: the event at offset {first} has not" in world.beat(partition="west", offset=first).held
    world.send(upsert("c", "Cafe", partition="west", offset=first))
    assert world.status().watermark_held is None


def test_offsets_count_within_their_partition(world):
    world.send(upsert("c", "Cafe", partition="north", offset=3), upsert("d", "Deck", partition="south", offset=8))
    world.beat(partition="south", offset=8)
    held = world.beat(partition="north", offset=3)
    assert (held.watermark, held.held) == (None, "partition north: the event at offset 2 has not arrived; send it")
    world.send(upsert("e", "Exit", partition="south", offset=9), upsert("f", "Fuel", partition="north", offset=2))
    assert world.status().watermark is not None
    assert [each.offset for each in world.status().partitions] == [3, 9]


def test_a_partition_that_appears_holds_the_watermark_and_may_take_it_back(world):
    world.beat(partition="north")
    reached = world.beat(partition="south").watermark
    world.send(upsert("c", "Cafe", partition="west"))
    world.beat(partition="north")
    assert world.beat(partition="south").watermark == reached
    earlier = reached - timedelta(seconds=30)
    assert world.beat(partition="west", complete_through=earlier).watermark == earlier


def test_a_heartbeat_without_a_partition_speaks_for_no_other(world):
    world.clock.advance(61)
    assert (world.beat().watermark, stalled(world)) == (None, ["north", "south"])


def test_a_closed_partition_counts_until_its_offsets_have_arrived(world):
    world.beat(partition="north")
    assert world.beat(partition="south", offset=8, closed=True).watermark is None
    world.send(upsert("c", "Cafe", partition="south", offset=8))
    assert world.beat(partition="south", offset=8, closed=True).held is None
    world.clock.advance(61)
    world.beat(partition="north")
    assert ([each.name for each in world.status().partitions], world.status().stale) == (["north"], False)


def test_a_close_may_overtake_its_partitions_only_event_and_a_new_event_opens_it_again(world):
    assert "west" in world.beat(partition="west", offset=1, closed=True).held
    for offset, names in [(1, 2), (1, 2), (2, 3)]:
        world.send(upsert("c", "Cafe", partition="west", offset=offset))
        assert len(world.status().partitions) == names


def test_there_is_a_limit_to_partitions(world, monkeypatch):
    monkeypatch.setattr(watermarks, "MAX_PARTITIONS", 2)
    with pytest.raises(Invalid, match="close those that have ended"):
        world.beat(partition="west")
    world.beat(partition="south", closed=True)
    assert world.beat(partition="west").held is None
    assert world.send(upsert("c", "Cafe", partition="a\nb")) == ["rejected"]
