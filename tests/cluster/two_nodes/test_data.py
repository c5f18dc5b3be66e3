"""Loading data and moving it, while edits and queries go on."""

import json
import sys
from contextlib import contextmanager, suppress

import psutil

from freshline_core.embedding.choice import get_choice
from freshline_core.freshness.scans import fail_interrupted
from freshline_core.index.segments.manifest import get_catalog
from tests.cluster import corpus
from tests.running import eventually

NOTES, DISTINCT_NOTES = 2_000, 600
DRIVER = "freshline_cluster.job"


def submit(service, source):
    return json.loads(service.run("backfill", source, "--detach", "--json").stdout)["job_id"]


def outcome(service, job_id):
    return json.loads(service.run("backfill", "--follow", job_id, "--json").stdout)["state"]


@contextmanager
def paused(processes):
    assert processes
    for process in processes:
        process.suspend()
    try:
        yield
    finally:
        for process in processes:
            process.resume()


def test_a_backup_of_sqlite_gives_the_same_answers_on_the_cluster(service, backup):
    api = service.root
    passages = [each["passage_id"] for each in api.search("when are refunds paid", sources=["kb"])["evidence"]]
    assert passages == [each["passage_id"] for each in backup.answer["evidence"]] != []
    assert api.call("POST", f"/v1/answers/{backup.answer['answer_id']}/replay")["identical"]
    assert "salaries" not in api.ids("salaries")
    assert "salaries" in api.ids("salaries", principals=["hr"])


def test_a_backfill_that_is_killed_midway_resumes_and_embeds_nothing_twice(service, cluster, traffic):
    api = service.root
    # Two workers may each embed a text that neither has stored yet, so the one that repeats is there beforehand.
    corpus.write_notes(notes := service.folder / "notes", 1, 1)
    api.call("POST", "/v1/sources/notes/sync", wait="embedded")
    corpus.write_notes(notes, NOTES, 1)
    corpus.write_notes(notes, DISTINCT_NOTES, DISTINCT_NOTES)
    with traffic():
        job_id = submit(service, "notes")
        eventually(lambda: api.status("notes")["documents"] > 1, timeout_s=240, pause_s=0.1)
        for process in cluster.processes(DRIVER):
            with suppress(psutil.NoSuchProcess):  # Its shell may have gone with it.
                process.kill()
        assert outcome(service, job_id) == "failed"
        kept = api.status("notes")["documents"]
        assert kept < NOTES

        output = cluster.run(
            "ray.scripts.scripts", "job", "submit", "--", sys.executable, "-m", DRIVER, "backfill", "notes"
        )
    assert f"listed {NOTES}: " in output
    assert f"{NOTES - 1} added" not in output
    status = api.status("notes")
    assert (status["documents"], status["vectors_pending"], status["passages_embedded"]) == (NOTES, 0, DISTINCT_NOTES)


def test_a_slow_backfill_of_a_table_does_not_overwrite_a_newer_change(service, cluster, ledger):
    api, table = service.root, service.folder / "films.jsonl"
    corpus.write_films(table)
    job_id = submit(service, "films")
    eventually(lambda: cluster.processes("ParseAndCommit"), timeout_s=240, pause_s=0.2)  # It has its listing by then.
    with paused(cluster.processes(DRIVER)):
        fail_interrupted(ledger)  # Saves waiting for the job's lease to run out.
        corpus.write_films(table, first_plot="Film f0x is a tragedy.")
        manifest = api.call("POST", "/v1/sources/films/sync")
        assert (manifest["complete"], manifest["listed"], manifest["duplicate_keys"]) == (True, corpus.FILMS, ["f1"])
    assert outcome(service, job_id) == "succeeded"
    assert api.status("films")["documents"] == corpus.FILMS
    assert corpus.film(api, 0, "red") == ["Film f0x is a tragedy."]
    assert (corpus.film(api, 1, "red"), corpus.film(api, 1, "blue")) == ([], ["Film f1x is a comedy."])


def test_reindex_switches_models_while_edits_and_queries_go_on(service, ledger, traffic):
    api = service.root
    with traffic():
        job_id = json.loads(service.run("reindex", "--model", corpus.OTHER_MODEL, "--detach", "--json").stdout)[
            "job_id"
        ]
        eventually(lambda: get_choice(ledger).earlier or get_choice(ledger).building, timeout_s=240)
        api.send("kb", {"op": "upsert", "id": "dogs", "text": "Dogs are welcome in the office."})

        def answers_until_done():
            assert api.ids("when are refunds paid", sources=["kb"], rerank=False)[0] == "refunds"
            return api.call("GET", f"/v1/jobs/{job_id}")["state"] not in ("pending", "running")

        eventually(answers_until_done, timeout_s=400, pause_s=0.5)
    assert outcome(service, job_id) == "succeeded"
    assert get_catalog(ledger, "default").model == corpus.OTHER_MODEL
    eventually(lambda: api.status("kb")["vectors_pending"] == 0)
    # No word in common, so only the new model's vectors can find it.
    assert api.ids("pet puppy", sources=["kb"], min_relevance=0, rerank=False)[0] == "dogs"
