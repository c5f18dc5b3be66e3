"""One service on two Ray nodes, shared by these tests. Its data comes from a laptop, by `backup` and `restore`."""

import secrets
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import pytest

from freshline_core.config import load_config
from freshline_core.ledger.ledger import Ledger
from tests.cluster import corpus
from tests.cluster.nodes import local_cluster
from tests.crash.history import check
from tests.crash.workload import Workload
from tests.running import Service, eventually

CONFIG = {
    "sources": {
        "notes": corpus.UNWATCHED_FOLDER | {"path": "notes"},
        "films": corpus.TABLE | {"path": "films.jsonl"},
    },
    "serving": {"retrievers": {"min": 3, "max": 3}, "spread_from": 100},
}


class Backup(NamedTuple):
    folder: Path
    answer: dict


@pytest.fixture(scope="session")
def root_token(environment):
    environment({"FRESHLINE_ROOT_TOKEN": (token := secrets.token_hex(16))})
    return token


@pytest.fixture(scope="session")
def backup(tmp_path_factory, root_token):
    folder = tmp_path_factory.mktemp("origin")
    with Service(folder, {}) as laptop:
        laptop.root.call("PUT", "/v1/sources/kb")
        refunds = {"op": "upsert", "id": "refunds", "text": "Refunds are paid within thirty days."}
        salaries = {"op": "upsert", "id": "salaries", "text": "Salaries are paid monthly.", "allow": ["hr"]}
        laptop.root.send("kb", refunds, salaries, wait="embedded")
        answer = laptop.root.search("when are refunds paid", sources=["kb"])
        assert laptop.run("backup", folder / "backup").returncode == 0
    return Backup(folder / "backup", answer)


@pytest.fixture(scope="session")
def cluster(tmp_path_factory, new_storage, backup):
    with local_cluster(tmp_path_factory.mktemp("cluster")) as cluster:
        # Left to itself, `up --address` would listen on every interface.
        cluster.run("ray.serve.scripts", "start", "--http-host", "127.0.0.1", "--http-port", cluster.port)
        yield cluster


@pytest.fixture(scope="session")
def service(tmp_path_factory, new_storage, backup, cluster):
    folder = tmp_path_factory.mktemp("service")
    (folder / "notes").mkdir()
    (folder / "films.jsonl").touch()
    service = Service(folder, CONFIG | {"storage": new_storage()}, ["--address", cluster.address], cluster.environment)
    restored = service.run("restore", backup.folder, "--config", service.config_file)
    assert restored.returncode == 0, restored.stdout + restored.stderr
    with service:
        for source in CONFIG["sources"]:  # So that the first scans do not take the work of the tests' jobs.
            assert service.root.call("POST", f"/v1/sources/{source}/sync")["complete"]
        yield service


@pytest.fixture(scope="session")
def ledger(service):
    ledger = Ledger.open(load_config(service.config_file))
    yield ledger
    ledger.close()


@pytest.fixture
def traffic(service):
    """Edits and queries for the length of a block, checked against the promises at its end.

    The block is given a function that waits until more of both have succeeded.
    """

    @contextmanager
    def running(*others, pause_s=0.25):
        with Workload([service.root, *others], f"beacons-{secrets.token_hex(2)}", pause_s=pause_s) as workload:
            history = workload.history

            def goes_on(count=4):
                writes, reads = history.writes + count, len(history.reads) + count
                eventually(lambda: history.writes >= writes and len(history.reads) >= reads, timeout_s=240)

            goes_on()
            yield goes_on
            goes_on()
        assert check(workload.audit()) == {}

    return running
