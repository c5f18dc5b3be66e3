"""What the Gateway does with a write before an owner sees it."""

import asyncio
import json
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from freshline.api.ingest import Event
from freshline.errors import Overloaded, TooLarge
from freshline_core.config import Config
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.migrations import upgrade
from freshline_serve.http import bodies
from freshline_serve.writes import MAX_WAITING, Writes

TEXT = st.text('\\",:[{aé', max_size=12)
VALUES = st.recursive(
    TEXT, lambda inner: st.lists(inner, min_size=1) | st.dictionaries(TEXT, inner, min_size=1), max_leaves=12
)


def inside(value):
    inner = [] if isinstance(value, str) else [*value, *value.values()] if isinstance(value, dict) else value
    return len(inner) + sum(map(inside, inner))


@settings(max_examples=100, derandomize=True, database=None, deadline=None)
@given(VALUES, st.integers(1, 9))
def test_values_are_counted_exactly_wherever_the_slices_fall(value, slice_chars):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bodies, "_SLICE_CHARS", slice_chars)
        bodies.limit_values(json.dumps([value]), inside([value]), "")
        with pytest.raises(TooLarge):
            bodies.limit_values(json.dumps([value]), inside([value]) - 1, "")


def test_a_huge_batch_is_refused_without_being_parsed(monkeypatch):
    monkeypatch.delattr(bodies, "parse")
    with pytest.raises(TooLarge, match="at most 1,000"):
        bodies.read_batch(b'{"events":[' + b'{"op":"delete","id":"a"},' * 1_600_000 + b"{}]}")


def test_an_event_with_very_many_keys_gets_one_complaint():
    with pytest.raises(ValidationError, match="key0: unknown key") as raised:
        Event.model_validate({"op": "delete", "id": "a", **{f"key{number}": 0 for number in range(10_000)}})
    assert raised.value.error_count() == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_batch_is_read_as_it_was_saved(encoding):
    assert bodies.read_batch('{"events": [{"id": "é", "revision": 3}]}'.encode(encoding)) == [
        {"id": "é", "revision": 3}
    ]


def test_only_a_batch_without_upserts_withdraws():
    delete = {"op": "delete", "id": '"op": "upsert"'}
    assert bodies.only_withdraws(json.dumps({"events": [delete, {"op": "access"}]}).encode())
    assert not bodies.only_withdraws(json.dumps({"events": [delete, {"op": "upsert"}]}, indent=2).encode())


def test_a_delete_passes_a_full_queue_and_a_heartbeat_passes_neither(tmp_path):
    ledger = Ledger.open(Config(data=tmp_path))
    upgrade(ledger)

    async def scenario():
        writes, release, source = Writes(ledger, None), threading.Event(), ("t", "s")
        arrivals = [writes.arrivals.arrive(*source) for _ in range(MAX_WAITING)]
        stuck = [asyncio.create_task(writes.content.run(release.wait, each)) for each in arrivals]
        stuck += [asyncio.create_task(writes.settings.run(release.wait)) for _ in range(500)]
        heartbeat = asyncio.create_task(writes.settled(*source))
        try:
            await asyncio.sleep(0.2)
            with pytest.raises(Overloaded):
                await writes.content.run(release.wait)
            assert await writes.withdrawals.run(lambda: "deleted") == "deleted"
            assert not heartbeat.done()
        finally:
            release.set()
        await asyncio.gather(heartbeat, *stuck)

    asyncio.run(scenario())
