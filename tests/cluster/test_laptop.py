"""Ray Data, jobs and Prometheus under a plain `freshline up`, on SQLite."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path

import httpx
import pytest

from freshline_cluster.jobs.lanes import LARGE_ITEMS
from freshline_cluster.launcher.files import ray_logs
from freshline_core.config import Config
from freshline_core.embedding.choice import get_choice
from freshline_core.ledger.ledger import Ledger
from tests.cluster import corpus
from tests.cluster.servers import LOOPBACK, free_port
from tests.running import Service, eventually

ROOT = Path(__file__).parents[2]
MONITORING = ROOT / "cluster" / "monitoring"
NOTES = LARGE_ITEMS + 1


@pytest.fixture(scope="module")
def laptop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("laptop")
    (folder / "notes").mkdir()
    corpus.write_notes(folder / "notes", NOTES, distinct=20)
    corpus.write_films(folder / "films.parquet")
    sources = {"notes": corpus.UNWATCHED_FOLDER | {"path": "notes"}, "films": corpus.TABLE | {"path": "films.parquet"}}
    (folder / "handbook").mkdir()
    sources["handbook"] = corpus.UNWATCHED_FOLDER | {"path": "handbook"}
    with Service(folder, {"sources": sources, "reranker": {"model": None}}) as service:
        yield service


def stages_run(service):
    return "".join(log.read_text() for log in ray_logs(service.data).glob("ray-data/*.log"))


def scan(service, source):
    return service.root.call("POST", f"/v1/sources/{source}/sync")


def test_a_large_folder_is_scanned_by_ray_data(laptop):
    assert scan(laptop, "notes")["complete"]
    assert laptop.root.status("notes")["documents"] == NOTES
    assert "scan notes" in stages_run(laptop)


def test_a_large_parquet_file_is_listed_and_loaded_by_ray_data(laptop):
    manifest = scan(laptop, "films")
    assert (manifest["complete"], manifest["listed"], manifest["duplicate_keys"]) == (True, corpus.FILMS, ["f1"])
    assert corpus.film(laptop.root, 1, "blue") == ["Film f1x is a comedy."]
    assert corpus.film(laptop.root, 1, "red") == []
    assert "list films" in stages_run(laptop)
    assert "scan films" in stages_run(laptop)


def test_backfill(laptop):
    (laptop.folder / "notes" / "new.md").write_text("The greenhouse opens at dawn.")
    done = laptop.run("backfill", "notes")
    assert done.returncode == 0, done.stdout + done.stderr
    assert "/#/jobs/raysubmit_" in done.stdout
    assert laptop.root.status("notes")["vectors_pending"] == 0
    assert laptop.root.ids("greenhouse")[0] == "new.md"


def test_the_manuals_ray_job_line_runs_as_written(laptop):
    (line,) = re.findall(r"^.*ray job submit .*freshline_cluster.job.*$", (ROOT / "docs/cluster.md").read_text(), re.M)
    program, *arguments = shlex.split(line, comments=True)
    (laptop.folder / "handbook" / "ferry.md").write_text("The ferry leaves at nine.")
    assert program == "freshline"
    done = laptop.run(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "listed 1: " in done.stdout
    assert laptop.root.ids("ferry")[0] == "ferry.md"


def test_a_job_can_be_cancelled(laptop):
    job = json.loads(laptop.run("backfill", "notes", "--detach", "--json").stdout)
    assert json.loads(laptop.run("backfill", "--cancel", job["job_id"], "--json").stdout)["state"] == "stopped"


def test_reindex(laptop):
    done = laptop.run("reindex", "--model", corpus.OTHER_MODEL)
    assert done.returncode == 0, done.stdout + done.stderr
    assert get_choice(Ledger.open(Config(data=laptop.data))).active == corpus.OTHER_MODEL
    assert laptop.root.status("notes")["vectors_pending"] == 0
    assert laptop.root.search("shelf s7x")["evidence"][0]["text"] == "Shelf s7x is full."


def test_prometheus_scrapes_ray_and_the_service(laptop):
    port = free_port()
    command = [sys.executable, MONITORING / "start.py", "--data", laptop.data, "--port", str(port)]

    def series(name):
        with suppress(httpx.HTTPError):
            reply = httpx.get(f"http://{LOOPBACK}:{port}/api/v1/query", params={"query": name}, trust_env=False)
            return reply.raise_for_status().json()["data"]["result"]
        return []

    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as prometheus:
        try:
            (notes,) = eventually(lambda: series('freshline_documents{source="notes"}'), timeout_s=120, pause_s=0.5)
            assert int(notes["value"][1]) == laptop.root.status("notes")["documents"]
            for name in ("ray_freshline_searches_total", "ray_freshline_search_seconds_bucket"):
                eventually(partial(series, name), timeout_s=120, pause_s=0.5)
        finally:
            prometheus.terminate()
