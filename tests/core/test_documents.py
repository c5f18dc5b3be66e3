"""Whole documents, their files, and the passages around a piece of evidence."""

import asyncio
from datetime import timedelta
from email.message import Message
from functools import partial

import pytest

from freshline.errors import Conflict, Forbidden, NotFound
from freshline_cluster.scheduling.unfinished import Finisher
from freshline_core.audit.answers.log import find_answers, full_record, load_answer
from freshline_core.audit.erasure.erase import erase
from freshline_core.ledger.sources.policies import Analysis
from freshline_core.ledger.tokens import Caller
from freshline_core.query.documents import plan_reading, read_document, read_original
from freshline_core.query.recording.record import Origin
from freshline_core.shards.backlog import Unfinished
from freshline_core.shards.changes import Change, Content, Extracted
from freshline_serve.http.attachments import attachment
from tests.core.test_outdated import HANDBOOK, checked, feed
from tests.core.world import TENANT, delete, upload, upsert
from tests.pipelines.files import workbook


def read(world, id, how=read_document, source="kb", roles=("admin",), **fields):
    arrived_us = world.clock()
    caller = Caller("test", TENANT, list(roles), [], None)
    query = plan_reading(caller, source, id, arrived_us, **fields)
    how = partial(how, caller=caller) if how is read_original else how
    return asyncio.run(how(world.ledger, world.searcher, query, Origin("test"), arrived_us))


def test_a_document_is_read_whole_now_and_as_of_a_time_and_is_recorded(world):
    upload(world, "a b", HANDBOOK.encode())()
    world.send(upsert("a  b", "Another."))
    first, then = read(world, "a b"), world.clock.moment()
    assert (first.status, first.document.text) == ("evidence-ready", HANDBOOK)
    assert full_record(world.ledger, load_answer(world.ledger, TENANT, first.answer_id)).evidence == [first.document]
    assert (checked(world, first), world.replay(first).identical) == (("current",), True)

    upload(world, "a b", HANDBOOK.replace("annex", "depot").encode())()
    assert "depot" in read(world, "a b").document.text
    assert read(world, "a b", as_of=then).document.text == HANDBOOK
    assert read(world, "a b", read_original, as_of=then)[1:] == ("a.txt", HANDBOOK.encode(), False)
    assert len(find_answers(world.ledger, TENANT, ("kb", "a b")).answers) == 4
    assert (checked(world, first)[0], feed(world)) == ("outdated", [(first.answer_id, ("a b", "edited"))])


def test_a_new_title_does_not_outdate_a_reading(world):
    world.send(upsert("a", HANDBOOK, title="Handbook"))
    first = read(world, "a")
    world.send(upsert("a", HANDBOOK, title="Staff handbook"))
    assert (checked(world, first), feed(world)) == (("current",), [])


@pytest.mark.parametrize("how", [read_document, read_original])
def test_whatever_keeps_a_document_from_the_caller_is_the_same_404(world, how):
    ended = world.clock.moment() - timedelta(days=1)
    ids = ("hidden", "deleted", "erased", "ended", "absent")
    world.send(upsert("hidden", "x", allow=["hr"]), upsert("deleted", "x"), upsert("erased", "x"))
    world.send(upsert("ended", "x", valid_until=ended), delete("deleted"))
    erase(world.ledger, world.store, TENANT, "kb", "erased")
    causes = set()
    for source, id in [*(("kb", id) for id in ids), ("nowhere", "hidden")]:
        with pytest.raises(NotFound) as refusal:
            read(world, id, how, source)
        causes.add(str(refusal.value))
    assert len(causes) == 1
    assert read(world, "hidden", how, principals=["hr"]).answer_id
    assert read(world, "ended", how, valid_at=ended - timedelta(days=1)).answer_id
    for fields in ({"principals": ["hr"]}, {"as_of": world.clock.moment()}):
        with pytest.raises(Forbidden):
            read(world, "hidden", how, roles=["reader"], **fields)


def test_a_stale_document_is_withheld_or_labelled_as_its_class_says(world):
    world.source(rules={"max_staleness": 60})
    world.send(upsert("a", "Old news."))
    world.clock.advance(61)
    found = read(world, "a")
    assert (found.status, found.document) == ("stale-evidence", None)
    with pytest.raises(Conflict, match="stale"):
        read(world, "a", read_original)
    world.source(rules={"max_staleness": 60, "on_stale": "label"})
    assert read(world, "a").document.freshness.state == "stale"
    assert read(world, "a", read_original)[2:] == (b"Old news.", True)


def observe(world, name, payload, **more):
    change = Change("upsert", name, world.clock(), content=Content(payload=payload, filename=name), **more)
    return Unfinished(name, world.submit(TENANT, "kb", [change])[0].awaits)


def test_a_file_that_hides_something_is_for_auditors(world):
    hiding, plain = workbook(["Pay"], Rota=[["Ann"]], Pay=[[90_000]]), workbook(Rota=[["Ann"]])
    files = [observe(world, "a.xlsx", hiding), observe(world, "b.xlsx", plain)]
    world.ingest.stored(TENANT, "kb", [*files, observe(world, "c.xlsx", hiding, allow=["hr"])])
    world.send(upsert("d", "Pushed <!-- text -->"))

    def fetch(id, *roles):
        return read(world, id, read_original, roles=["reader", *roles]).data

    for roles in ([], ["delegate", "writer", "operator"]):
        with pytest.raises(Forbidden, match=r"hidden.*auditor"):
            fetch("a.xlsx", *roles)
    (summary,) = find_answers(world.ledger, TENANT, None, limit=1).answers
    record = full_record(world.ledger, load_answer(world.ledger, TENANT, summary.answer_id))
    assert (record.status, record.evidence, record.citations) == ("no-authorized-evidence", [], [])
    assert ([each.id for each in record.withheld], world.replay(summary).identical) == (["a.xlsx"], True)
    with pytest.raises(NotFound):
        fetch("c.xlsx")
    assert "Ann" in read(world, "a.xlsx", roles=["reader"]).document.text
    assert (fetch("b.xlsx"), fetch("d")) == (plain, b"Pushed <!-- text -->")
    assert fetch("a.xlsx", "auditor") == fetch("a.xlsx", "admin") == hiding
    world.source(originals="readers")
    assert fetch("a.xlsx") == hiding


def test_a_file_that_an_older_version_read_is_refused_until_it_is_read_again(world, monkeypatch):
    monkeypatch.setattr("freshline_cluster.priority.lower", lambda level: None)
    old = world.extractor.extract("kb", "a.txt", None, "The rota.", Analysis("en"), "text/3.1")
    world.submit(TENANT, "kb", [Extracted(*observe(world, "a.txt", b"The rota."), old)])
    world.embed()
    with pytest.raises(Forbidden, match="not yet been checked"):
        read(world, "a.txt", read_original, roles=["reader"])
    Finisher(world.ingest, lambda: world.extractor).read_outmoded()
    assert (read(world, "a.txt", read_original, roles=["reader"]).data, world.embed()) == (b"The rota.", 0)


def test_context_adds_the_passages_on_either_side(world):
    sections = [f"# Part {word}\n\n" + f"The {word} section goes on about the {word}. " * 12 for word in "pqrst"]
    world.send(upsert("a", "\n\n".join(each.strip() for each in sections).replace("The r section", "The zebra", 1)))
    plain, wider = (world.search("zebra", k=1, min_relevance=0, context=n).evidence[0] for n in (0, 1))
    assert (plain.context, wider.text) == (None, plain.text)
    assert [f"the {word}." in wider.context for word in "pqrst"] == [False, True, True, True, False]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("pay/bands 2026.pdf", "bands 2026.pdf"),
        ("..\\..\\évaluation 年.docx", "évaluation 年.docx"),
        ('a"; filename="b.exe\r\nSet-Cookie: c=d', 'a"; filename="b.exeSet-Cookie: c=d'),
        ("invoice\u202efdp.exe", "invoicefdp.exe"),
        ("folder/..", "document"),
    ],
)
def test_an_attachments_name_is_safe_in_a_header(path, name):
    header, message = attachment(path), Message()
    message["content-disposition"] = header
    assert (header.isascii(), header.isprintable(), header.count('"')) == (True, True, 2)
    assert message.get_params(header="content-disposition")[-1][1][2].encode("latin-1").decode() == name
