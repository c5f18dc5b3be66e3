"""An abstention names the cause that lies in a source, to a caller who may know of it."""

import asyncio
import os
from datetime import datetime, timedelta

import pytest

from freshline.api.search import SearchRequest
from freshline_core.audit.answers.log import load_answer
from freshline_core.freshness import scans
from freshline_core.ledger.tokens import Caller
from freshline_core.query.plan import plan
from freshline_core.query.recording import responder
from freshline_core.query.recording.record import Origin
from freshline_pipelines.connectors.contract import SourceError
from tests.core.test_changes import ask
from tests.core.world import START, TENANT, upload, upsert

ADMIN = Caller("test", TENANT, ["admin"], [], None)
QUESTION = "What is the mileage rate?"
UNREADABLE = "docs cannot be read, as its last scan failed"


@pytest.fixture
def folder(config):
    (config.base / "docs").mkdir()
    (config.base / "docs/dogs.md").write_text("Dogs are welcome on the upper deck.")
    return config.base / "docs"


def declare(world, rules=None, **settings):
    return world.declare("docs", rules, kind="folder", path="docs", **settings)


def reason(world, question=QUESTION, **fields):
    """Which a search and an answer agree on, and which leaves both to be replayed."""
    results = [world.search(question, answer=answer, **fields) for answer in (False, True)]
    assert [(each.evidence, world.replay(each).identical) for each in results] == [([], True)] * 2
    assert results[0].reason == results[1].reason
    return results[0].reason


def readers_reason(world):
    query = plan(Caller("r", TENANT, ["reader"], [], None), SearchRequest(query=QUESTION), now := world.clock())
    return asyncio.run(world.searcher.search(query, Origin("r"), now)).reason


def test_a_load_is_named_until_it_has_ended(world, folder):
    scanner = declare(world)
    assert reason(world).startswith("docs is still loading, as its first scan has not ended")
    assert "principals" not in reason(world) and "still loading" in ask(world, ADMIN).reason
    scanner.scan()
    assert reason(world).startswith("docs is still loading, and some passages are as yet found only by their words")
    assert readers_reason(world) == reason(world)
    assert "loading" not in world.search(filters={"$id": "none"}).reason
    world.embed()
    assert reason(world).startswith("nothing that this caller may see is relevant")
    assert "docs" not in reason(world)


def test_an_upload_that_waits_to_be_read_is_a_load(world):
    finish = upload(world, "a", b"Dogs are welcome.")
    assert reason(world).startswith("kb is still loading, and some documents wait to be read")
    finish()
    world.embed()
    assert "loading" not in reason(world)


def test_a_missing_folder_is_named_until_a_scan_lists_it(world, config):
    scanner = declare(world)
    scanner.scan()
    assert reason(world) == f"{UNREADABLE}; `freshline status` says why"
    generation = scans.begin_whole(world.ledger, TENANT, "docs")
    assert reason(world).startswith(UNREADABLE)
    scans.renew(world.ledger, TENANT, "docs", generation.number, world.clock())
    assert reason(world).startswith("docs is still loading")


def test_an_unreadable_folder_is_named(world, folder, monkeypatch):
    def refusing(path):
        raise PermissionError(13, "Permission denied")

    scanner = declare(world)
    with monkeypatch.context() as patch:
        patch.setattr(os, "scandir", refusing)
        scanner.scan()
    assert reason(world).startswith(UNREADABLE)


def test_scans_that_begin_to_fail_are_named_without_their_error(world, folder, monkeypatch):
    def raising(*_):
        raise SourceError("cannot open merger.md")

    scanner = declare(world, {"max_staleness": 60})
    scanner.scan()
    world.embed()
    with monkeypatch.context() as patch:
        patch.setattr(scanner.connector, "list", raising)
        scanner.scan()
    assert reason(world).startswith("nothing that this caller may see is relevant") and UNREADABLE in reason(world)
    world.clock.advance(61)
    stale = world.search("dogs")
    assert (stale.status, UNREADABLE in stale.reason) == ("stale-evidence", True)
    assert "merger" not in str(load_answer(world.ledger, TENANT, stale.answer_id).body)
    scanner.scan()
    assert UNREADABLE not in reason(world)


@pytest.mark.parametrize("rules", [{}, {"on_quarantine": "block"}])
def test_files_that_are_all_quarantined_are_named(world, folder, rules):
    (folder / "dogs.md").rename(folder / "dogs.docx")
    assert declare(world, rules).scan().quarantined == 1
    assert reason(world) == "documents of docs cannot be read, and are quarantined; `freshline status` says why"


def test_a_time_before_the_data_is_named_with_one_that_will_do(world, folder):
    def advance():
        world.clock.advance(60)
        return world.clock.moment()

    unadded = advance()
    advance()
    scanner = declare(world)
    unscanned = advance()
    advance()
    scanner.scan()
    advance()
    assert reason(world, as_of=START - timedelta(days=1)).startswith(
        "`as_of` is before Freshline first started, at 2030-03-01T09:00:01Z"
    )
    assert reason(world, as_of=unadded) == "`as_of` is before docs was added, at 2030-03-01T09:02:01Z"
    assert reason(world, as_of=unadded, sources=["kb"]).startswith("there was nothing in scope at `as_of`")
    said, _, time = reason(world, as_of=unscanned).partition(", at ")
    assert said == "`as_of` is before the first scan of docs ended"
    assert world.ids("dogs", as_of=datetime.fromisoformat(time)) == ["dogs.md"]


def test_a_source_that_the_caller_may_not_know_of_is_not_named(world):
    world.clock.advance(60)
    then = world.clock.moment()
    usual, readers, past = reason(world), readers_reason(world), reason(world, as_of=then)
    declare(world, allow=["hr"]).scan()
    assert (reason(world), reason(world, as_of=then)) == (usual, past)
    assert reason(world, principals=["hr"]).startswith(UNREADABLE)
    declare(world).scan()
    assert (readers_reason(world), reason(world, sources=["kb"])) == (readers, usual)


@pytest.mark.parametrize("embargo", [False, True])
def test_a_document_that_the_caller_may_not_see_is_no_cause(world, embargo):
    world.source(embargo=embargo)
    world.send(upsert("open", "Dogs are welcome."))
    world.embed()
    usual = reason(world)
    hidden = {"valid_from": "2040-01-01T00:00:00Z"} if embargo else {"allow": ["hr"]}
    world.send(*(upsert(str(each), f"Cats number {each}.", **hidden) for each in range(100)))
    world.send(upsert("rejected", "Cats.", title=7, **hidden))
    assert (reason(world), world.status().quarantined_count) == (usual, 1)
    world.send(upsert("last", "Birds are welcome."))
    assert reason(world).startswith("kb is still loading, and some passages")


def test_a_quarantined_document_is_named_to_its_own_readers(world, folder):
    (folder / "pay.docx").write_text("No zip.")
    declare(world, access={"pay.docx": ["hr"]}).scan()
    world.embed()
    assert ["quarantined" in reason(world, principals=each) for each in (["hr"], ["sales"])] == [True, False]


def test_a_search_that_succeeds_looks_for_no_cause(world, monkeypatch):
    monkeypatch.delattr(responder, "explained")
    world.send(upsert("a", "Dogs are welcome."))
    assert world.ids("dogs") == ["a"]


@pytest.mark.parametrize("meant", [{"allow": "hr"}, {"allow": [7]}, {"alow": ["hr"]}])
def test_a_document_whose_access_was_not_understood_is_no_cause_to_a_reader(world, meant):
    world.send(upsert("open", "Dogs are welcome."))
    world.embed()
    usual = readers_reason(world)
    assert world.send(upsert("pay", "Cats.", **meant)) == ["rejected"]
    assert (readers_reason(world), "quarantined" in reason(world)) == (usual, True)
