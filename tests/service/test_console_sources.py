"""What the console says of sources that are loading, held, broken or stale, and of files that have moved."""

import re
import shutil

from playwright.sync_api import expect

from freshline.api.ingest import ScanManifest
from tests.core.world import upsert
from tests.pipelines.scanning import write
from tests.service.browsing import assert_accessible, become, follow, press, shows, visit

pytest_plugins = ["tests.service.pages", "tests.service.rewriting"]


def test_moved_held_and_unreadable_files_are_called_what_they_are(page, service, api, rewrite, tmp_path):
    def sync(*names):
        for name in names:
            api.call("POST", f"/v1/sources/{name}/sync")

    write(
        tmp_path, {"drive/a.md": "# Ferry times\n\nIt leaves at noon.", "drive/b.pdf": "not a PDF", "gone/a.md": "A."}
    )
    write(tmp_path / "held", {"a.md": "# Harbour dues\n\nThey are waived.", "b.md": "# Moorings\n\nThey are full."})
    folder = {"kind": "folder", "interval": "1h", "watch": False}
    rewrite({name: folder | {"path": str(tmp_path / name)} for name in ("drive", "held", "gone")})
    service.root.call("POST", "/v1/reload")
    sync("drive", "held", "gone")
    for old, new in (("a.md", "boats.md"), ("b.pdf", "lease.pdf")):
        (tmp_path / "drive" / old).rename(tmp_path / "drive" / new)
    shutil.rmtree(tmp_path / "gone")
    shutil.rmtree(tmp_path / "held")
    (tmp_path / "held").mkdir()
    sync("drive", "held", "gone")

    visit(page, "sources")
    expect(page.get_by_role("row", name=re.compile("^held"))).to_contain_text("2 removals held")
    expect(page.get_by_role("row", name=re.compile("^gone")).locator(".badge")).to_have_text(["cannot be read"])
    expect(page.get_by_role("main")).not_to_contain_text("freshline sync")
    follow(page, "gone")
    press(page, "Sync now")
    expect(page.get_by_role("status")).to_contain_text("Could not sync gone")
    expect(page.get_by_role("button", name="Sync now")).to_be_focused()
    visit(page, "source", name="held")
    press(page, "Sync now")
    press(page, "Cancel")
    expect(page.get_by_role("status")).to_contain_text("Nothing was removed from held")
    visit(page, "source", name="drive")
    expect(page.get_by_role("row", name="lease.pdf")).to_contain_text("save it again")
    visit(page, "erase", source="drive", name="boats.md")
    shows(page, "Ferry timesdrive/boats.md (id a.md)")

    become(page, api.as_caller().token)
    visit(page, "browse", title="harbour")
    expect(page.get_by_role("row", name="Harbour dues")).to_contain_text("stale")
    follow(page, "Harbour dues")
    shows(page, "did not find it, and its removal is held.")
    shows(page, "Whoever runs held")

    become(page, api.as_caller(roles=["auditor"]).token)
    visit(page, "history")
    page.get_by_label("Title, path or id").fill("ferry TIMES")
    press(page, "Show")
    shows(page, "Its file went from a.md to boats.md")
    visit(page, "history", name="a.md")
    expect(page.get_by_role("row")).to_have_count(4)
    assert_accessible(page)


def test_a_load_and_a_stream_show_how_far_they_are(page, api):
    status = api.call("GET", "/v1/status")
    well = status["sources"]["kb"] | {"progress": None}
    partition = {"watermark": status["generated_at"], "offset": 1200, "stalled": False, "held": None}
    stalled = partition | {"name": "7", "watermark": None, "stalled": True, "held": "the event at offset 3 is missing"}
    stream = {
        "kind": "kafka",
        "stale": True,
        "late_stage": "undiscovered",
        "partitions": [partition | {"name": "0"}, stalled],
    }
    status["sources"] = {
        "scans": well | {"progress": {"stage": "reading", "done": 1, "total": 24, "per_second": 0.2, "eta_s": 115}},
        "orders": well | stream | {"log": {"position": "0/16B3748", "retained_bytes": 3 * 2**20}},
    }
    page.route("**/v1/status?", lambda route: route.fulfill(json=status))
    visit(page, "sources")
    expect(page.get_by_role("row", name="scans").locator(".badge")).to_have_text(["loading"])
    shows(page, "1 of 24 documents · one every 5 s · about 115 s left")
    expect(page.get_by_role("row", name="orders").locator(".badge")).to_have_text(["1 partition stalled", "stale"])
    follow(page, "orders")
    rows = page.get_by_role("group", name="Partitions").locator("tbody tr")
    expect(rows).to_have_text([re.compile("7stalled.*offset 3 is missing"), re.compile("0not stalled.*1,200")])
    shows(page, re.compile("0/16B3748.*3 MiB"))
    assert_accessible(page)


def test_a_stream_that_waits_for_an_event_is_not_called_healthy(page, api):
    api.call("PUT", "/v1/sources/orders")
    api.send("orders", *(upsert(f"o{n}", "Two tickets.", partition="south", offset=n) for n in (1, 3)))
    api.call("POST", "/v1/sources/orders/heartbeat", {"partition": "south", "offset": 3})
    visit(page, "sources")
    row = page.get_by_role("row", name="orders")
    expect(row.locator(".badge").first).to_have_text("1 partition held")
    expect(row).to_contain_text(re.compile("offset 2 has not arrived.*never"))


def test_a_topic_is_not_said_to_be_unchanged_or_unreadable_and_has_a_remedy(page, api):
    status = api.call("GET", "/v1/status")
    now, held = status["generated_at"], "it cannot be read; if it changed nothing, run `freshline sync SOURCE --force`"
    scan = ScanManifest(source="kb", generation=1, started_at=now, complete=True).model_dump(mode="json")
    status["sources"]["kb"] |= {
        "kind": "kafka",
        "last_scan": scan | {"complete": False, "reason": held},
        "partitions": [{"name": "0", "watermark": now, "offset": 2, "stalled": False, "held": held}],
    } | dict.fromkeys(["last_error", "watermark_held"], held)
    page.route("**/v1/status?", lambda route: route.fulfill(json=status))
    page.route("**/sync", lambda route: route.fulfill(json=scan))
    visit(page, "source", name="kb")
    expect(page.locator(".source .badge").first).to_have_text("1 partition held")
    expect(page.locator(".problem")).to_have_text([re.compile("can accept it with a forced sync")])
    press(page, "Sync now")
    expect(page.get_by_role("status")).to_have_text("Caught up with kbIts log was read to the end.")


def test_a_name_leads_to_an_erased_document_and_not_to_one_that_is_like_it(page, api):
    api.send("kb", upsert("cv-1", "Ann can row."), upsert("cv-17", "Bob can sail."))
    api.call("POST", "/v1/erasures", {"source": "kb", "id": "cv-1"})
    visit(page, "erase", name="cv-1")
    shows(page, "Which document?")
    visit(page, "erase", source="kb", name="cv-1")
    shows(page, "It has been erased already")
    visit(page, "history", source="kb", name="cv-1")
    expect(page.locator(".timeline h2")).to_have_text(["Erased"])
