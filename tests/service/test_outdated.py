"""Documents, checks, the feed and the served clock, on the real service."""

import runpy
from pathlib import Path

import pytest

from freshline.client import AnswerCache, Client
from freshline.errors import NotFound
from freshline_serve.cli.parser import build_parser
from tests.running import eventually

EXAMPLE = Path(__file__).parents[2] / "examples" / "cache" / "cache.py"


@pytest.fixture
def admin(service, api):
    with Client(service.url, api.token) as client:
        yield client


def test_the_cache_example_runs(admin, capsys):
    runpy.run_path(str(EXAMPLE))["main"](admin)
    first, elsewhere, corrected, told = capsys.readouterr().out.split("\n", 3)
    assert ("(new)" in first, "(cached)" in elsewhere, "25 days" in elsewhere) == (True, True, True)
    assert ("(new)" in corrected, "28 days" in corrected) == (True, True)
    assert told.endswith("leave was edited\n")


def test_one_cache_keeps_its_callers_apart(service, admin):
    admin.upsert("kb", "pay", "The bonus is 900 euros a year.", allow=["hr"])
    cache, question = AnswerCache(size=2), "How much is the bonus?"
    tokens = [admin.create_token(roles=["reader", "auditor"], principals=each).token for each in (["hr"], [])]
    with Client(service.url, tokens[0]) as hr, Client(service.url, tokens[1]) as guest:
        given = [each.cached_answer(cache, question, budget_ms=30_000) for each in (hr, guest, hr)]
        assert [(bool(each.answer), each.reused) for each in given] == [(True, False), (False, False), (True, True)]
        admin.set_access("kb", "pay", [])
        assert hr.cached_answer(cache, question, budget_ms=30_000).answer is None


def test_an_original_is_an_attachment_that_cannot_run(api, admin):
    page = b"<html><body><p>Opening hours.</p><script>alert(1)</script></body></html>"
    admin.upload("kb", "hours.html", page, id="hours")
    response = api.get("/v1/sources/kb/original", params={"id": "hours"})
    assert (response.content, response.headers["content-type"]) == (page, "application/octet-stream")
    assert response.headers["content-disposition"].startswith('attachment; filename="hours.html"')
    assert "sandbox" in response.headers["content-security-policy"]
    assert admin.answer_record(response.headers["x-answer-id"]).kind == "document"
    with pytest.raises(NotFound):
        admin.document("kb", "minutes")


def test_a_change_is_seen_served_without_a_trace_in_the_log(api, admin):
    admin.upsert("kb", "a", "Refunds take a week.", allow=["staff"])
    clocks = eventually(lambda: (c := admin.history("kb", "a").events[-1].clocks).served_at and c, 60)
    assert clocks.served_at > clocks.indexed_at
    assert admin.answers().answers == []
    admin.search("refunds", principals=["staff"], budget_ms=30_000)
    eventually(lambda: 'freshline_evidence_age_seconds_count{since="confirmed"} 1.0' in admin.metrics(), 10)


def test_the_command_line_compares_finds_and_lists(admin, monkeypatch, capsys):
    def run(*arguments):
        args = build_parser().parse_args(arguments)
        return args.run(args), capsys.readouterr().out

    monkeypatch.setenv("FRESHLINE_URL", admin.url)
    monkeypatch.setenv("FRESHLINE_TOKEN", admin.create_token(["admin"], name="Ann").token)
    admin.upsert("kb", "a", "Refunds take 7 days.", title="Money back", metadata={"fee": 1})
    given = admin.search("refunds", budget_ms=30_000)
    admin.upsert("kb", "a", "Refunds take 9 days.", title="Money back", metadata={"fee": 2})
    code, told = run("check", "--compare", given.answer_id)
    assert (code, "fee: 1 → 2" in told, "- Refunds take 7" in told, "+ Refunds take 9" in told) == (1, True, True, True)
    assert ("Money back" in run("find", "money")[1], "Ann" in run("token", "list")[1]) == (True, True)
    assert admin.erase("kb", "a").erasure_id in run("erase", "--list")[1]
