"""Commands that wait for long work, against a server that says how the work goes."""

import json
import signal
import subprocess
import sys

import pytest

from freshline_serve.cli import main


def job(state, **more):
    return {"job_id": "job-1", "state": state, "dashboard_url": "http://127.0.0.1/jobs/job-1", **more}


def requests(server):
    return [f"{request.method} {request.path}" for request in server.received]


@pytest.fixture(autouse=True)
def signed_in(server, monkeypatch, nothing_to_discover):
    monkeypatch.setenv("FRESHLINE_URL", server.url)
    monkeypatch.setenv("FRESHLINE_TOKEN", "secret")


@pytest.mark.parametrize(("state", "code"), [("succeeded", 0), ("failed", 1), ("stopped", 1)])
def test_a_job_is_followed_to_its_end(server, capsys, state, code):
    server.script = [job("pending"), job(state, done=3, total=4, message="its last words")]
    assert main(["backfill", "notes"]) == code
    assert capsys.readouterr().out == f"Job job-1  http://127.0.0.1/jobs/job-1\n{state}, 3 of 4 done: its last words\n"


def test_a_detached_job_is_left_running(server, capsys):
    server.script = [job("pending")]
    assert main(["reindex", "--model", "other", "--detach", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["job_id"] == "job-1"
    assert requests(server) == ["POST /v1/reindex"]


def test_a_job_is_cancelled_by_its_id(server):
    server.script = [job("stopped")]
    assert main(["backfill", "--cancel", "job-1"]) == 0
    assert requests(server)[0] == "DELETE /v1/jobs/job-1"


@pytest.mark.parametrize(("argv", "cancels"), [(["notes"], True), (["--follow", "job-1"], False)])
def test_ctrl_c_cancels_only_a_job_that_the_command_started(server, argv, cancels):
    server.script = [job("running")] * 1_000
    # A shell starts background jobs with SIGINT ignored, and Python would keep it so.
    code = "import signal as s, freshline_serve.cli as c; s.signal(s.SIGINT, s.default_int_handler); exit(c.main())"
    command = [sys.executable, "-c", code, "backfill", *argv]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert ("DELETE /v1/jobs/job-1" in requests(server)) == cancels


def test_a_held_scan_fails_until_it_is_forced(server, capsys):
    manifest = {"source": "docs", "generation": 1, "started_at": "2026-01-01T00:00:00Z", "listed": 1}
    server.script = [manifest | {"reason": "too much would go"}, manifest | {"complete": True, "removed": 40}]
    assert (main(["sync"]), main(["sync", "--force"])) == (1, 0)
    assert "incomplete: too much would go\ndocs: 1 listed, 40 removed\ncomplete" in capsys.readouterr().out
    assert requests(server)[1] == "POST /v1/sources/docs/sync?wait=searchable&force=true"


def test_ask_says_first_and_briefly_that_it_has_no_answer(server, capsys):
    at = "2026-01-01T00:00:00Z"
    clocks = dict.fromkeys(("observed_at", "indexed_at", "confirmed_at"), at)
    passage = {
        **{"source": "docs", "id": "a.md", "revision": 1, "digest": "d", "passage_id": "p", "score": 1, "metadata": {}},
        **dict.fromkeys(("revision_label", "title", "uri", "valid_from", "valid_until")),
        "location": {"heading": None, "page": None},
        "text": "A line.\n" * 20,
        "freshness": {"state": "fresh", "staleness_s": 1, "update_pending": False, "changed_at": None, **clocks},
    }
    refusal = {"status": "no-relevant-evidence", "reason": "it does not say", "answer_id": "a", "generated_at": at}
    server.script = [refusal | {"evidence": [passage] * 8}]
    assert main(["ask", "Why?"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "No answer. no-relevant-evidence: it does not say"
    assert (len(lines), lines[2], "A line." in str(lines)) == (9, "[1] a.md", False)


@pytest.mark.parametrize("command", ["search", "ask"])
def test_a_follow_up_takes_earlier_turns_and_says_what_was_searched(server, capsys, tmp_path, command):
    turns = [{"role": "user", "content": "Who takes leave?"}, {"role": "assistant", "content": "Fathers."}]
    (file := tmp_path / "turns.json").write_text(json.dumps(turns))
    found = {"status": "no-relevant-evidence", "answer_id": "a", "generated_at": "2026-09-01T00:00:00Z"}
    server.script = [found | {"searched": ["Is leave paid?"]}]
    assert main([command, "Is it paid?", "--history", str(file), "--after", "How long is leave?"]) == 0
    assert json.loads(server.received[0].body)["history"] == [*turns, {"role": "user", "content": "How long is leave?"}]
    assert "Searched for: Is leave paid?" in capsys.readouterr().out
