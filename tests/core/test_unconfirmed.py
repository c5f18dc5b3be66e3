"""What a scan could not confirm is not served as if it had."""

import os

import pytest

from freshline_core.audit.history import history
from freshline_core.audit.integrity.verify import verify
from freshline_core.freshness import scans
from tests.core.world import TENANT

DAY_S = 86_400


def states(world):
    """What a listing of everything says of each document."""
    found = world.search(filters={}, k=100, count=True)
    assert found.total == len(found.evidence) or not found.evidence
    return {each.id: each.freshness.state for each in found.evidence} | {each.id: "withheld" for each in found.withheld}


def having(world, state):
    return sorted(id for id, found in states(world).items() if found == state)


@pytest.fixture(params=["folder", "table"])
def source(request, world, config):
    """Takes the ids that the source is to hold, and scans it."""
    folder, table = config.base / "docs", config.base / "rows.csv"
    folder.mkdir()
    settings = {"path": "docs"} if request.param == "folder" else {"path": "rows.csv", "key": "id"}
    scanner = world.declare("docs", kind=request.param, **settings)

    def holding(numbers, **options):
        ids = named(numbers)
        table.write_text("id,text\n" + "".join(f"{id},About {id}\n" for id in ids))
        for path in folder.iterdir():
            if path.name not in ids:
                path.unlink()
        for id in set(ids) - {path.name for path in folder.iterdir()}:
            (folder / id).write_text(f"About {id}")
        return scanner.scan(**options)

    assert holding(range(12)).complete
    return holding


def named(numbers):
    return [f"{number:02}.md" for number in numbers]


def test_what_a_complete_listing_lacked_is_stale_at_once(world, source):
    before, asked = world.clock.moment(), world.search("About 11.md", k=1)
    assert "held" in source(range(4)).reason
    assert (having(world, "fresh"), having(world, "withheld")) == (named(range(4)), named(range(4, 12)))
    source(range(3))
    assert (having(world, "fresh"), world.status("docs").documents) == (named(range(3)), 12)
    assert "did not find it" in world.search("About 11.md", filters={"$id": "11.md"}).reason
    assert (len(world.ids(filters={}, k=100, as_of=before)), world.replay(asked).identical) == (12, True)

    assert source(range(12)).complete
    world.compact()
    assert having(world, "fresh") == named(range(12))
    kinds = [each.kind for each in history(world.ledger, TENANT, "docs", "11.md").events]
    assert (kinds[-2:], verify(world.ledger, world.store).damage) == (["missing", "found"], [])


@pytest.mark.parametrize("scanned_between", [False, True])
def test_force_removes_only_what_was_shown(world, source, scanned_between):
    assert "9 of 12" in source(range(3)).reason
    if scanned_between:
        source([])
    forced = source([], force=True)
    assert (forced.removed, forced.complete, world.status("docs").documents) == (9, False, 3)
    assert source([], force=True).removed == 3


def test_force_goes_by_the_scan_that_it_names_or_that_was_reported(world, source):
    first, second, _ = source(range(5)), source(range(2)), source([])
    scans.show(world.ledger, TENANT, second)
    assert source([], force=True, shown=first.generation).removed == 7
    assert source([], force=True).removed == 3


def test_a_folder_that_cannot_be_listed_holds_only_itself(world, config, monkeypatch):
    for path in ("a.md", "b.md", "locked/c.md", "locked too/d.md"):
        (config.base / "docs" / path).parent.mkdir(parents=True, exist_ok=True)
        (config.base / "docs" / path).write_text(f"About {path}")
    scanner, scandir = world.declare("docs", kind="folder", path="docs"), os.scandir
    scanner.scan()

    def refusing(path):
        if os.fspath(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    (config.base / "docs/locked").rename(config.base / "away")
    (config.base / "docs/locked").mkdir()
    (config.base / "docs/a.md").unlink()
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        manifest = scanner.scan()
        assert (manifest.removed, "locked" in manifest.reason) == (1, True)
        assert having(world, "fresh") == ["b.md", "locked too/d.md", "locked/c.md"]
        world.clock.advance(DAY_S + 1)
        scanner.scan()
        assert (having(world, "fresh"), having(world, "withheld")) == (["b.md", "locked too/d.md"], ["locked/c.md"])
    (config.base / "away/c.md").rename(config.base / "docs/locked/c.md")
    assert (scanner.scan().complete, having(world, "withheld")) == (True, [])


@pytest.mark.parametrize("dates", ["different", "alike", "none"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_feed_withdraws_from_its_middle_and_does_not_confirm_what_scrolled_off(world, config, dates, order):
    scanner = world.declare("news", kind="feed", path="feed.xml")

    def publish(*days):
        date = "" if dates == "none" else "<pubDate>{} Feb 2030 10:00:00 GMT</pubDate>"
        entries = (
            f"<item><guid>e{day}</guid><title>Day {day}</title>{date.format(day if dates == 'different' else 1)}</item>"
            for day in days[::order]
        )
        (config.base / "feed.xml").write_text(f'<rss version="2.0"><channel>{"".join(entries)}</channel></rss>')
        assert scanner.scan().complete

    publish(4, 3, 2, 1)
    publish(5, 4, 2)
    assert states(world) == dict.fromkeys(["e1", "e2", "e4", "e5"], "fresh")
    world.clock.advance(DAY_S + 1)
    assert scanner.scan().complete
    assert (having(world, "fresh"), having(world, "withheld")) == (["e2", "e4", "e5"], ["e1"])
