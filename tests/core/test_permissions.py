"""Permissions lapse with their source, and a response tells nothing of what its caller may not see."""

import asyncio
from dataclasses import replace
from datetime import timedelta

import pytest

from freshline.api.search import SearchRequest
from freshline_core.audit.integrity.backup import backup, restore
from freshline_core.audit.integrity.verify import verify
from freshline_core.config import parse_config
from freshline_core.ledger.backups.restored import begin_anew
from freshline_core.ledger.tokens import Caller
from freshline_core.query.plan import plan
from freshline_core.query.recording.record import Origin
from freshline_pipelines.connectors.contract import Busy
from freshline_pipelines.connectors.folder import Folder
from freshline_pipelines.scanning.rules import apply_config
from freshline_pipelines.scanning.scan import Scanner
from tests.core.world import TENANT, upsert

TABLE = {"kind": "table", "path": "rows.csv", "key": "id", "columns": {"allow": "who"}}


def configure(world, **settings):
    config = parse_config({"sources": {"s": settings}, "data": world.config.data}, world.config.base)
    world.config = config.model_copy(update={"storage": world.config.storage})
    apply_config(world.ledger, world.config)
    return Scanner(world.ingest, world.config, "s")


def rows(world, *lines):
    (world.config.base / "rows.csv").write_text("\n".join(["id,who,text", *lines, ""]))


def seen(world, *principals):
    return sorted(world.ids(filters={}, principals=principals))


@pytest.mark.parametrize(
    ("settings", "limit_s"), [({}, 300), ({"class": "static"}, 300), ({"interval": "1h"}, 3 * 3_600)]
)
def test_permissions_that_a_source_supplies_fail_closed_when_it_falls_silent(world, settings, limit_s):
    rows(world, "a,hr,Pay")
    scanner = configure(world, **TABLE, **settings)
    scanner.scan()
    (world.config.base / "rows.csv").unlink()
    world.clock.advance(limit_s - 5)
    assert (scanner.scan().complete, seen(world, "hr")) == (False, ["a"])
    world.clock.advance(10)
    assert (seen(world, "hr"), world.status("s").access_limit_s) == ([], limit_s)
    assert "permissions" in world.search("pay", ["hr"]).reason
    assert "permissions" not in world.search("pay", ["sales"]).reason
    rows(world, "a,hr,Pay")
    scanner.scan()
    assert (seen(world, "hr"), verify(world.ledger, world.store).damage) == (["a"], [])


def test_a_slow_source_is_given_three_scans(world, monkeypatch):
    rows(world, "a,hr,Pay")
    scanner = configure(world, **TABLE)
    listing = scanner.connector.list
    monkeypatch.setattr(scanner.connector, "list", lambda *given: world.clock.advance(1_000) or listing(*given))
    scanner.scan()
    world.clock.advance(1_900)
    assert seen(world, "hr") == ["a"]
    world.clock.advance(200)
    assert seen(world, "hr") == []


def test_a_held_scan_and_a_nightly_export_still_confirm_permissions(world):
    taken = (world.clock.moment() - timedelta(hours=10)).isoformat()
    scanner = configure(world, **TABLE | {"columns": {"allow": "who", "snapshot_at": "at"}})
    for count in (12, 2, 2):
        lines = "".join(f"{id},hr,{taken}\n" for id in range(count))
        (world.config.base / "rows.csv").write_text(f"id,who,at\n{lines}")
        world.clock.advance(400)
        scanner.scan()
    assert seen(world, "hr") == ["0", "1"]


def test_access_that_the_configuration_sets_never_lapses(world):
    (world.config.base / "docs").mkdir()
    (world.config.base / "docs/pay.md").write_text("Pay")
    configure(world, kind="folder", path="docs", allow=["staff"], access={"pay.md": ["hr"]}).scan()
    world.clock.advance(10 * 86_400)
    assert (world.search("pay", ["hr"]).status, world.status("s").access_limit_s) == ("stale-evidence", None)


def test_a_revocation_needs_no_fetch_and_old_text_gains_no_reader(world, monkeypatch):
    rows(world, "a,hr;sales,Old", "b,hr,Secret")
    scanner = configure(world, **TABLE, list_separator=";")
    scanner.scan()
    rows(world, "a,hr,Old", "b,hr;sales,Public")

    def busy(item):
        raise Busy("the source", 1)

    with monkeypatch.context() as patch:
        patch.setattr(scanner.connector, "fetch", busy)
        assert not scanner.scan().complete
    assert (seen(world, "sales"), seen(world, "hr")) == ([], ["a", "b"])
    world.clock.advance(2)
    assert (scanner.scan().complete, seen(world, "sales")) == (True, ["b"])


def test_after_a_restore_restricted_documents_wait_for_a_scan(world, tmp_path):
    rows(world, "a,hr,Pay", "b,hr,Leave")
    scanner = configure(world, **TABLE)
    scanner.scan()
    world.send(upsert("open", "Open"))
    backup(world.ledger, tmp_path / "backup")
    rows(world, "a,board,Pay", "b,hr,Leave")
    scanner.scan()
    world.ledger.close()
    assert restore(tmp_path / "backup", world.config, replace=True, clock=world.clock).damage == []
    world.reopen()
    scanner = configure(world, **TABLE)
    assert seen(world, "hr") == ["open"]
    scanner.scan()
    assert seen(world, "hr") == ["b", "open"]


def test_after_a_restore_the_lack_of_a_restriction_waits_for_a_scan_too(world, monkeypatch):
    monkeypatch.setattr(Folder, "access_from", "restrictions")
    (world.config.base / "docs").mkdir()
    (world.config.base / "docs/pay.md").write_text("Pay")
    scanner = configure(world, kind="folder", path="docs")
    scanner.scan()
    begin_anew(world.ledger)
    assert seen(world) == []
    scanner.scan()
    assert seen(world) == ["pay.md"]


def test_a_refetch_does_not_confirm_a_document_whose_access_has_changed(world, monkeypatch):
    rows(world, "a,hr,Pay")
    scanner = world.declare("s", {"max_staleness": 60, "on_stale": "refetch"}, **TABLE)
    scanner.scan()
    world.clock.advance(61)
    assert seen(world, "hr") == ["a"]
    listing = scanner.connector.list({}, {})
    listing.items = [replace(item, allow=("board",)) for item in listing.items]  # As a wiki's, with one fingerprint.
    monkeypatch.setattr(type(scanner.connector), "look", lambda *_: listing)
    assert seen(world, "hr") == []


@pytest.mark.parametrize("embargo", [False, True])
def test_an_embargo_holds_whatever_time_is_asked_about(world, embargo):
    world.source(embargo=embargo)
    start = world.clock.moment() + timedelta(hours=1)
    world.send(upsert("a", "The merger is announced.", valid_from=start.isoformat(), metadata={"deal": 1}))
    world.send(upsert("b", "The canteen opens at noon."))
    world.serve()
    assert world.ids("merger announced", valid_at=start) == ([] if embargo else ["a"])
    assert ("valid_at" in world.search("merger announced").reason) != embargo
    assert ("no document has the field" in world.search(filters={"deal": 1}).reason) == embargo
    world.clock.advance(3_601)
    assert world.ids("merger announced") == ["a"]


@pytest.mark.parametrize("settings", [{"allow": ["hr"]}, {}])
@pytest.mark.parametrize("age_s", [0, 10 * 86_400])
def test_to_a_reader_a_source_with_nothing_to_see_is_like_one_that_is_absent(world, settings, age_s):
    world.source("secret", **settings)
    world.send(upsert("a", "Pay", allow=["hr"]), source="secret")
    world.beat("secret")
    world.clock.advance(age_s)

    def reply(source):
        caller, now_us = Caller("test", TENANT, ["reader"], [], None), world.clock()
        query = plan(caller, SearchRequest(query="pay", sources=[source], budget_ms=60_000), now_us)
        found = asyncio.run(world.searcher.search(query, Origin("test"), now_us))
        return found.model_dump(exclude={"answer_id", "generated_at", "timings_ms"})

    assert reply("secret") == reply("absent")
