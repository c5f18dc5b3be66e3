"""Scans of a real folder and a real table, from listing to search."""

import os
import shutil

import pytest

from freshline_core.audit.erasure.erase import erase
from freshline_core.audit.history import history
from freshline_core.freshness import scans
from freshline_core.shards.backlog import outmoded
from freshline_pipelines.connectors.contract import Listing, SourceError
from freshline_pipelines.parsers import parser_version
from tests.core.world import TENANT


@pytest.fixture
def folder(config):
    (config.base / "docs").mkdir()
    for number in range(20):
        (config.base / "docs" / f"{number}.md").write_text(f"# Note\n\nThe marker is m{number}x.")
    return config.base / "docs"


@pytest.fixture
def scanner(world, folder):
    scanner = world.declare("docs", {"max_staleness": 60}, kind="folder", path="docs")
    assert counts(scanner.scan()) == (20, 0, 0)
    assert world.embed() == 20
    return scanner


def counts(manifest):
    assert manifest.complete, manifest.reason
    return manifest.added, manifest.changed, manifest.removed


def test_a_clean_scan_renews_freshness_and_embeds_nothing(world, scanner, folder):
    world.clock.advance(61)
    assert "freshline sync docs" in world.search("m1x").reason
    for path in folder.iterdir():
        os.utime(path, (1, 1))
    manifest = scanner.scan()
    assert (counts(manifest), manifest.unchanged, world.embed()) == ((0, 0, 0), 20, 0)
    assert world.search("m1x").evidence[0].freshness.confirmed_at == manifest.started_at


def test_edits_removals_and_renames(world, scanner, folder):
    before = world.clock.moment()
    (folder / "0.md").write_text("# Note\n\nRewritten.")
    (folder / "1.md").unlink()
    (folder / "2.md").rename(folder / "moved.md")
    assert (counts(scanner.scan()), world.embed()) == ((0, 2, 1), 1)
    assert [(each.id, each.uri) for each in world.search("m2x", k=1).evidence] == [("2.md", "moved.md")]
    assert world.search("m2x", as_of=before).evidence[0].uri == "2.md"
    assert "1.md" not in world.ids("m1x", min_relevance=0)


def test_a_change_of_access_alone_is_not_a_correction(world, scanner):
    narrowed = world.declare("docs", kind="folder", path="docs", access={"3.md": ["hr"]})
    assert (counts(narrowed.scan()), world.embed()) == ((0, 1, 0), 0)
    assert ("3.md" in world.ids("m3x", min_relevance=0), world.ids("m3x", ["hr"])[0]) == (False, "3.md")
    assert history(world.ledger, TENANT, "docs", "3.md").events[-1].kind == "access-changed"


def raising(*_):
    raise SourceError("the server is down")


@pytest.mark.parametrize(
    ("listing", "cause"),
    [
        (raising, "down"),
        (lambda *_: Listing(), "--force"),
        (lambda *_: Listing(incomplete="no subfolder"), "subfolder"),
    ],
)
def test_a_bad_listing_removes_nothing_and_confirms_nothing(world, scanner, monkeypatch, listing, cause):
    watermark = world.status("docs").watermark
    monkeypatch.setattr(scanner.connector, "list", listing)
    assert cause in scanner.scan().reason
    status = world.status("docs")
    assert (status.documents, status.watermark, status.late_stage) == (20, watermark, "undiscovered")
    assert cause in status.last_error


def test_a_large_removal_waits_for_force(world, scanner, folder):
    for number in range(15):
        (folder / f"{number}.md").unlink()
    assert (scanner.scan().complete, world.status("docs").documents) == (False, 20)
    assert counts(scanner.scan(force=True)) == (0, 0, 15)
    for number in range(15, 19):
        (folder / f"{number}.md").unlink()
    assert counts(scanner.scan()) == (0, 0, 4)


def test_a_scan_that_was_killed_ends_as_failed(world, scanner):
    scans.begin_whole(world.ledger, TENANT, "docs")
    world.clock.advance(61)
    assert "interrupted" in world.status("docs").last_error
    assert world.search("m1x").status == "stale-evidence"
    assert counts(scanner.scan()) == (0, 0, 0)
    assert world.status("docs").last_error is None


@pytest.mark.parametrize("later", ["edit", "revert", "delete"])
def test_a_slow_scan_cannot_undo_a_later_one(world, scanner, folder, monkeypatch, later):
    path, fetch = folder / "0.md", scanner.connector.fetch
    original = path.read_text()
    path.write_text("slow words")

    def overtaken(item):
        record = fetch(item)
        path.unlink() if later == "delete" else path.write_text(original if later == "revert" else "later words")
        world.clock.advance(scans.LEASE_S + 1)
        assert world.declare("docs", kind="folder", path="docs").scan().complete
        return record

    monkeypatch.setattr(scanner.connector, "fetch", overtaken)
    scanner.scan()
    assert "slow words" not in world.texts("slow words", min_relevance=0)


def test_a_new_splitter_processes_files_again_without_logging_corrections(world, scanner, monkeypatch):
    monkeypatch.setattr(world.extractor, "pipeline", lambda language: "newer")
    world.ingest.stored(TENANT, "docs", outmoded(world.ledger, TENANT, "docs", "newer", parser_version))
    assert [each.kind for each in history(world.ledger, TENANT, "docs", "0.md").events][1:] == [
        "committed",
        "reprocessed",
    ]
    assert (outmoded(world.ledger, TENANT, "docs", "newer", parser_version), world.embed()) == ([], 0)
    assert (world.ids("m0x")[0], world.status("docs").passages) == ("0.md", 20)


def test_a_file_that_cannot_be_parsed_is_quarantined_and_the_rest_go_on(world, scanner, folder):
    (folder / "binary.txt").write_bytes(bytes(range(256)) * 8)
    (folder / "fine.txt").write_text("fine")
    (folder / "photos.zip").write_bytes(b"")
    manifest, status = scanner.scan(), world.status("docs")
    assert (manifest.complete, manifest.quarantined, manifest.skipped) == (True, 1, 1)
    assert ([each.id for each in status.quarantined], status.coverage) == (["binary.txt"], 21 / 22)


def test_an_erased_file_does_not_return_by_scan_or_rename(world, scanner, folder):
    erase(world.ledger, world.store, TENANT, "docs", "0.md")
    assert scanner.scan().rejected == 1
    shutil.move(folder / "0.md", folder / "renamed.md")
    assert scanner.scan().rejected == 1
    assert not any("m0x" in text for text in world.texts("m0x", min_relevance=0))


def test_reconciliation_finds_and_repairs_a_change_that_left_no_trace(world, scanner, monkeypatch):
    fetch = scanner.connector.fetch
    silently = lambda item: type(fetch(item))(text="drifted") if item.id == "7.md" else fetch(item)  # noqa: E731
    monkeypatch.setattr(scanner.connector, "fetch", silently)
    assert scanner.reconcile(50) == (20, 1)
    assert world.ids("drifted")[0] == "7.md"


def test_refetch_serves_what_is_unchanged_and_the_new_text_of_what_is_not(world, folder):
    world.declare("docs", {"max_staleness": 60, "on_stale": "refetch"}, kind="folder", path="docs").scan()
    world.clock.advance(61)
    (folder / "1.md").write_text("m1x has changed")
    (folder / "2.md").unlink()
    unchanged = world.search("m0x", k=1)
    assert (unchanged.evidence[0].freshness.state, world.replay(unchanged).identical) == ("fresh", True)
    changed = world.search("m1x", k=1)
    assert ([each.text for each in changed.evidence], world.replay(changed).identical) == (["m1x has changed"], True)
    assert (changed.evidence[0].freshness.state, world.search("m2x", k=1).status) == ("fresh", "stale-evidence")


def test_a_table_commits_only_the_rows_that_differ(world, config):
    rows = {str(number): f"Film number f{number}x" for number in range(30)}

    def scan():
        lines = (f"{id},{text}\n" for id, text in rows.items())
        (config.base / "films.csv").write_text("id,title\n" + "".join(lines))
        return counts(world.declare("films", kind="table", path="films.csv", key=["id"]).scan())

    assert (scan(), world.embed()) == ((30, 0, 0), 30)
    before, rows["3"], rows["new"] = world.clock.moment(), "Retitled", "Brand new"
    del rows["4"]
    assert (scan(), world.embed()) == ((1, 1, 1), 2)
    assert ("4" in world.ids("f4x", min_relevance=0), world.ids("f4x", as_of=before)[0]) == (False, "4")


@pytest.mark.parametrize("move", [os.rename, lambda old, new: (shutil.copytree(old, new), shutil.rmtree(old))])
def test_moving_most_of_a_source_is_not_held_as_a_removal(world, folder, move):
    (folder / "old").mkdir()
    for number in range(20):
        (folder / f"{number}.md").rename(folder / "old" / f"{number}.md")
    scanner = world.declare("docs", kind="folder", path="docs")
    assert (counts(scanner.scan()), world.embed()) == ((20, 0, 0), 20)
    move(folder / "old", folder / "new")
    assert counts(scanner.scan()) == ((0, 20, 0) if move is os.rename else (20, 0, 20))
    assert world.search("m3x", k=1).evidence[0].uri == "new/3.md"


def test_an_unexpected_failure_logs_its_frames_and_not_its_message(world, scanner, monkeypatch, caplog):
    def faulty_listing(known, cursor):
        raise KeyError(" ".join(["private", "words"]))

    monkeypatch.setattr(scanner.connector, "list", faulty_listing)
    reason = scanner.scan().reason
    assert ("KeyError" in reason, "in faulty_listing" in caplog.text) == (True, True)
    assert "private words" not in reason + caplog.text


def test_a_row_that_an_export_lacks_was_deleted_by_the_time_of_the_export(world, config):
    scanner = world.declare("films", kind="table", path="films.csv", key="id", columns={"snapshot_at": "at"})
    for ids in ("ab", "a"):
        taken_at = world.clock.moment()
        (config.base / "films.csv").write_text("id,at\n" + "".join(f"{id},{taken_at.isoformat()}\n" for id in ids))
        world.clock.advance(100)
        scanner.scan()
    assert history(world.ledger, TENANT, "films", "b").events[-1].clocks.detection_s == pytest.approx(100, abs=1)
