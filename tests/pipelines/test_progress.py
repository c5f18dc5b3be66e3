"""The count of each kind of source and stage, and the time that is left."""

import pytest

from freshline.api.admin import Job
from freshline_cluster.jobs.submitting import Jobs
from freshline_core.clock import SECOND_US
from freshline_core.embedding.queue import LIVE_DOCUMENTS, embed_next
from freshline_core.freshness import scans
from freshline_core.freshness.pace import marks_of, per_second
from freshline_core.freshness.status import service_status
from freshline_core.ledger.tokens import Caller
from freshline_pipelines.connectors.common.counting import Tally, tallied
from freshline_pipelines.connectors.contract import Item
from freshline_pipelines.fetching import in_batches
from freshline_pipelines.parsers import NeedsOcr
from freshline_serve.cli.operating import jobs
from tests.core.world import MODEL, TENANT, upload, upsert
from tests.pipelines.scanning import Source, eventually, write
from tests.pipelines.stand_ins import Website


def count(world, source="kb"):
    work = world.status(source).progress
    return work and (work.stage, work.done, work.total)


def embed(world, passages, after_s):
    world.clock.advance(after_s)
    embed_next(world.ledger, MODEL, world.embedder.passages, passages)


@pytest.mark.parametrize(
    ("commits", "now_s", "expected"),
    [
        ([(50, 10)], 51, None),
        ([(0, 1), (50, 10), (51, 10), (52, 10), (53, 10)], 53, 10),
        ([(at + late, 5) for at in range(0, 12, 2) for late in (0, 0.01, 0.02, 0.03)], 11, 10),
        ([(0, 10), (1, 10), (2, 10)], 30, None),
        ([(0, 1), (40, 1), (80, 1)], 130, 1 / 40),
    ],
    ids=["just begun", "after a pause", "in bursts", "stalled", "slow"],
)
def test_a_rate_counts_no_idle_time(commits, now_s, expected):
    marks = marks_of((int(at * SECOND_US), size) for at, size in commits)
    assert per_second(marks, now_s * SECOND_US) == (expected and pytest.approx(expected, rel=0.05))


def test_a_scan_is_counted_through_its_stages(world):
    world.source()
    generation = scans.begin_whole(world.ledger, TENANT, "kb").number
    assert count(world) == ("listing", 0, None)
    scans.renew(world.ledger, TENANT, "kb", generation, None, 70, None, stage="listing")
    assert count(world) == ("listing", 70, None)
    for after_s, done in ((14, 0), (14, 10), (2, 20), (2, 30)):
        world.clock.advance(after_s)
        scans.renew(world.ledger, TENANT, "kb", generation, 1, done, 90)
    reading = world.status().progress
    assert (count(world), (reading.per_second, reading.eta_s)) == (
        ("reading", 30, 90),
        pytest.approx((5, 12), rel=0.05),
    )
    world.send(*(upsert(str(n), f"text {n}") for n in range(30)))
    scans.fail_interrupted(world.ledger)
    assert count(world) == ("embedding", 0, 30)
    world.embed()
    for after_s, rate in ((0, 0.5), (61, 0)):
        world.clock.advance(after_s)
        rates = service_status(world.ledger, Caller("test", TENANT, ["admin"], [], None), 60).throughput
        assert (count(world), rates.embedded_per_s, rates.committed_per_s) == (None, rate, rate)


def test_a_source_waits_only_for_what_is_ahead_of_it_in_the_queue(world):
    for name, size in (("kb", 60), ("later", 400)):
        world.source(name)
        world.send(*(upsert(str(n), f"{name} {n}") for n in range(size)), source=name)
    for after_s in (0, 40, 1, 1, 1):
        embed(world, 10, after_s)
    assert count(world) == ("embedding", 50, 60)
    assert [world.status(name).progress.eta_s for name in ("kb", "later")] == pytest.approx([1, 41], rel=0.1)


def test_a_load_is_not_timed_by_the_stray_edits_before_it(world):
    world.source()
    for n in range(6):
        world.send(upsert(f"edit {n}", f"edit {n}"))
        embed(world, 1, 0)
        world.clock.advance(5)
    world.send(*(upsert(str(n), f"text {n}") for n in range(60)))
    assert world.status("kb").progress.eta_s is None
    for _ in range(3):
        embed(world, 10, 1)
    assert world.status("kb").progress.eta_s == pytest.approx(3, rel=0.1)


def test_files_that_wait_for_ocr_are_not_counted_as_read(world, tmp_path, monkeypatch):
    def parse(payload, filename, wait_for_ocr, parse=world.ingest._parser.parse):
        if not wait_for_ocr and payload != b"Typed.":
            raise NeedsOcr
        world.clock.advance(5)
        return parse(payload, filename, wait_for_ocr)

    monkeypatch.setattr(world.ingest._parser, "parse", parse)
    write(tmp_path / "scans", {"typed.txt": "Typed.", **{f"{n}.txt": f"Scan {n}." for n in range(23)}})
    assert world.declare("scans", kind="folder", path="scans").scan().complete
    assert count(world, "scans") == ("reading", 1, 24)
    assert all(world.ingest.read_next_scan() for _ in range(3))
    assert (count(world, "scans"), world.status("scans").progress.eta_s) == (
        ("reading", 4, 24),
        pytest.approx(100, rel=0.1),
    )
    for state, stage, message in (
        ("running", "reading documents", None),
        ("succeeded", "embedding passages", "20 of 24"),
    ):
        job = Job(job_id="1", state=state, dashboard_url=None)
        Jobs(world.ledger)._add_progress(job, TENANT, "backfill", "scans")
        assert (job.stage, job.message and job.message[-18:-10]) == (stage, message)


def test_a_small_folder_is_counted_while_it_is_read(world, tmp_path, monkeypatch):
    def fetch(item):
        if len(fetched) == 27:
            assert eventually(lambda: count(world, "docs") == ("reading", 27, 45))
        fetched.append(item)
        return read(item)

    write(tmp_path / "docs", {f"{n}.md": f"Note {n}." for n in range(45)})
    scanner, fetched = world.declare("docs", kind="folder", path="docs"), []
    read = scanner.connector.fetch
    monkeypatch.setattr(scanner.connector, "fetch", fetch)
    assert (scanner.scan().added, len(fetched)) == (45, 45)


@pytest.mark.parametrize(("items", "fewest", "steps"), [(15, 15, 1), (45, 8, 5), (400, LIVE_DOCUMENTS + 1, 12)])
def test_a_few_changes_stay_one_commit_and_a_large_load_stays_out_of_the_live_lane(items, fewest, steps):
    sizes = [*map(len, in_batches([(Item(str(n), str(n), ""), True) for n in range(items)]))]
    assert (sum(sizes), min(sizes) >= fewest, len(sizes)) == (items, True, steps)


def test_a_listing_counts_files_rows_and_pages(tmp_path, server):
    def listed(**settings):
        with tallied(tally):
            Source(tmp_path, **settings).scan()
        return tally.done, tally.total

    def answer(request):
        seen.append((tally.done, tally.total))
        return website(request)

    write(tmp_path, {"docs/a.md": "A", "docs/b.md": "B", "docs/c.unknown": "C", "rows.csv": "id\n1\n2\n3\n"})
    tally = Tally()
    assert listed(kind="folder", path="docs") == (2, None)
    tally = Tally()
    assert listed(kind="table", path="rows.csv", key="id") == (3, None)
    programme = '<programme channel="a" start="2026010{}100000 +0000"><title>News</title></programme>'
    entries = "".join(f"<item><guid>{id}</guid><title>News</title></item>" for id in "ab")
    write(tmp_path, {"guide.xml": f"<tv>{programme.format(1)}{programme.format(2)}</tv>"})
    write(tmp_path, {"feed.xml": f'<rss version="2.0"><channel>{entries}</channel></rss>'})
    for kind, path in (("xmltv", "guide.xml"), ("feed", "feed.xml")):
        tally = Tally()
        assert listed(kind=kind, path=path) == (2, 2)
    website, tally, seen, server.answer = Website(), Tally(), [], answer
    website.pages = {"/": '<a href="a">A</a> <a href="b">B</a>', "/a": "<p>Apples", "/b": "<p>Beans"}
    assert (listed(kind="site", url=f"{server.home}/", delay=0), seen[-1]) == ((3, 3), (2, 3))


def test_a_failed_change_misses_its_objective_without_a_made_up_delay(world):
    world.source()
    upload(world, "broken", b"\0\1\2" * 100)()
    world.clock.advance(90)
    slo = world.status().slo
    assert (slo.state, slo.missed, slo.unserved, slo.p99) == ("breached", 1, 1, None)


def test_a_piped_backfill_prints_each_stage(monkeypatch, capsys):
    def job(state, **fields):
        return Job(job_id="1", state=state, dashboard_url=None, **fields)

    class Client:
        def job(self, _):
            return next(later)

    reading = job("running", stage="reading documents", done=20, total=45, per_second=5, eta_s=5)
    later = iter([job("running", stage="listing", done=45), reading, reading, job("succeeded")])
    monkeypatch.setattr(jobs, "_POLL_S", 0)
    assert jobs._watch(Client(), job("pending")).state == "succeeded"
    lines = ["pending", "listing: 45", "reading documents: 20 of 45, 5.0 a second, 5s left"]
    assert capsys.readouterr().err.splitlines() == lines
