"""The client commands, against the real service."""

import json
import os
import re
import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from freshline import Client
from freshline_serve.cli import main
from tests.running import FRESHLINE, eventually

REFUNDS = "Refunds are given within 30 days of purchase."


@pytest.fixture(autouse=True)
def client(service, api, monkeypatch):
    monkeypatch.setenv("FRESHLINE_URL", service.url)
    monkeypatch.setenv("FRESHLINE_TOKEN", api.token)
    with Client() as client:
        with client.confirming("kb"):
            client.upsert("kb", "refunds", REFUNDS, title="Refunds", metadata={"territory": "DE", "year": 2024})
        yield client


@pytest.fixture
def run(capsys):
    def run(*argv, code=0):
        returned = main(argv)
        output = capsys.readouterr()
        assert returned == code, output
        return json.loads(output.out) if "--json" in argv else output.out or output.err

    return run


def test_search_and_ask_cite_their_evidence(run):
    assert re.match(rf"\[1\] Refunds\n +kb/refunds · revision \d+ · fresh.*\n +{REFUNDS}\n", run("search", "refunds"))
    assert re.search(r"30 days.*\[1\] Refunds.*Known to hold as of 20", run("ask", "When are refunds given?"), re.S)


def test_an_abstention_explains_itself(run):
    output = run("search", "refunds", "--max-staleness", "0")
    assert output.startswith("stale-evidence: ")
    assert "withheld kb/refunds" in output
    assert REFUNDS not in output


def test_filters(run):
    def matches(*filters):
        return len(run("search", "--json", *(f"--filter={text}" for text in filters))["evidence"])

    assert matches("territory=AT", "territory=DE") == matches("year>=2020", "year<2025") == matches("year=2024") == 1
    assert matches("territory!=AT") == matches("$id^=ref") == matches('{"$or": [{"year": 2024}]}') == 1
    assert matches("year>2024") == matches("territory=AT") == 0


def test_listings_and_documents(run, client, tmp_path):
    client.upload("kb", "ferry.md", b"# Ferry\n\nIt leaves at noon.\n", metadata={"territory": "DE", "year": 2025})
    assert re.search(r"kb +push .* territory", run("sources"))
    listing = run("search", "--sort=-year", "--count", "--facet", "territory")
    assert re.search(r"kb/ferry\.md.*kb/refunds.*2 documents in all\nterritory: DE \(2\)", listing, re.S)
    assert run("show", "kb", "refunds").endswith(f"\n\n{REFUNDS}\n")
    run("show", "kb", "ferry.md", f"--original={tmp_path / 'copy.md'}")
    assert (tmp_path / "copy.md").read_bytes() == b"# Ferry\n\nIt leaves at noon.\n"
    assert "File exists" in run("show", "kb", "ferry.md", f"--original={tmp_path / 'copy.md'}", code=1)
    assert run("sources", "--delete", "kb") == "Deleted kb and its 2 documents.\n"


def test_an_answer_is_checked(run, client):
    answer_id = run("ask", "When are refunds given?", "--json")["answer_id"]
    assert run("check", answer_id) == "current\n"
    client.upsert("kb", "refunds", REFUNDS.replace("30", "14"))
    assert run("check", answer_id, code=1).startswith("outdated\n    edited kb/refunds\n")
    eventually(lambda: answer_id in run("outdated"))


def test_what_did_the_system_know(run, client):
    then = datetime.now(UTC).strftime("%H:%M:%S.%fZ")
    client.delete("kb", "refunds")
    assert REFUNDS not in run("search")
    assert REFUNDS in run("search", "--as-of", then)


def test_why_did_a_removed_listing_appear(run, client):
    answer_id = run("search", "refunds", "--json")["answer_id"]
    client.send("kb", [{"op": "delete", "id": "refunds", "changed_at": datetime.now(UTC) - timedelta(hours=1)}])
    output = run("answers", "kb", "refunds", "--since", "yesterday")
    assert re.search(rf"{answer_id}.*since deleted.*after the answer; the source had already changed", output, re.S)
    assert run("answers", "--until", "2h ago") == "No answers match.\n"
    assert re.search(rf"{REFUNDS}.*CANDIDATE.*kb/refunds", run("answers", answer_id), re.S)
    assert "identical to the recorded answer" in run("replay", answer_id)


def test_history_shows_corrections(run, client):
    client.upsert("kb", "refunds", REFUNDS.replace("30", "14"))
    assert re.search(r"corrects.*-Refunds .* 30 .*\+Refunds .* 14 ", run("history", "kb", "refunds", "--diff"), re.S)
    assert run("history", "kb", "refunds", "--json")["id"] == "refunds"


def test_status_check_fails_once_something_is_wrong(run, client):
    assert re.search(r"kb +standard +1 .* ok\n", run("status", "--check"))
    client.upload("kb", "broken.pdf", b"not a PDF")
    assert re.search(r"late: parse failure.*broken\.pdf: ", run("status", "--check", code=1), re.S)
    assert "processing" in run("status", "kb")
    assert run("retry", "kb") == "Retried 1 document; 1 still quarantined.\n"


def test_sync_finds_the_local_service_by_its_data_folder(run, service, monkeypatch):
    monkeypatch.delenv("FRESHLINE_TOKEN")
    assert re.fullmatch(r"handbook: \d+ listed.*\ncomplete, .*\n", run("sync", "handbook", f"--data={service.data}"))


def test_erase(run):
    assert run("erase", "kb", "refunds", "--dry-run").startswith("dry-run: nothing was changed")
    receipt = run("erase", "kb", "refunds", "--json")
    assert receipt["state"] == "purged"
    assert run("erase", "--show", receipt["erasure_id"]).startswith("purged: ")
    assert run("erase", "--lift", receipt["erasure_id"]).startswith("lifted: ")
    assert "SOURCE and ID" in run("erase", "kb", code=1)


def test_tokens(run, client):
    secret = run(
        "token", "create", "--role", "reader,auditor", "--principal", "cn=a,dc=b", "--expires", "in 1d"
    ).strip()
    with Client(client.url, secret) as holder:
        info = holder.whoami()
    assert (info.roles, info.principals) == (["reader", "auditor"], ["cn=a,dc=b"])
    assert info.id in run("token", "list")
    assert run("token", "revoke", info.id, "--json") == {"revoked": info.id}
    assert info.id not in run("token", "list")


def test_an_error_is_one_line_that_names_the_cause(run):
    causes = {
        "search refunds -k 0": "k: ",
        "status missing": "choose from: kb",
        "sync kb": "push",
        "replay missing": "answer",
        "status --data /no/such/folder": "no service is running",
    }
    for command, cause in causes.items():
        assert re.fullmatch(rf"freshline: .*{cause}.*\n", run(*command.split(), code=1))


def test_documents_cannot_drive_the_terminal(run, client, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    tricks = "[bold]x[/nothing] :smile: \x1b]0;title\x07 \x9b2J \u202e"
    client.upsert("kb", tricks, f"Ferries {tricks}", title=tricks)
    for argv in (["search", "ferries"], ["history", "kb", tricks], ["answers"]):
        output = re.sub(r"\x1b\[[\d;]*m", "", run(*argv))
        assert "[bold]x[/nothing] :smile:" in output
        assert not re.search("[\x1b\x07\x9b\u202e]", output)
    assert run("search", "ferries", "--json")["evidence"][0]["id"] == tricks


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as closed:
        for flags in ([], ["--json"]):
            done = subprocess.run([*FRESHLINE, "search", "refunds", *flags], stdout=closed, stderr=subprocess.PIPE)
            assert (done.returncode, done.stderr) == (141, b"")
