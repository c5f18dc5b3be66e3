"""Whatever fails, nothing acknowledged is lost, nothing goes back, and nothing leaks."""

import pytest

from freshline_core.index.segments.manifest import get_catalog
from tests.cluster.servers import outage
from tests.running import eventually

RETRIEVER = "freshline:Retriever"


@pytest.fixture(autouse=True)
def verified(service):
    yield
    done = service.run("verify", "--config", service.config_file)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_postgresql_restart(service, postgres, traffic):
    with traffic(pause_s=0.05), outage(postgres):
        refused = service.root.post("/v1/search", json={"query": "refunds"})
        assert refused.status_code == 503
        assert "evidence" not in refused.json()


def test_an_s3_outage_is_bridged_from_the_database(service, cluster, ledger, s3, traffic):
    assert get_catalog(ledger, "default").files
    with traffic() as goes_on, outage(s3):
        retrievers = cluster.processes(RETRIEVER)
        assert retrievers
        for process in retrievers:  # Their successors find no segment to open.
            process.kill()
        goes_on()
        eventually(lambda: service.root.get("/readyz").is_success, timeout_s=240, pause_s=0.5)
        assert service.root.ids("when are refunds paid", sources=["kb"])[0] == "refunds"


def test_the_loss_of_a_worker_node(service, cluster, traffic):
    worker = cluster.nodes[1]
    with traffic() as goes_on:
        assert cluster.processes("freshline:", worker)
        cluster.kill_node(worker)
        goes_on()
        eventually(lambda: len(cluster.processes(RETRIEVER, cluster.head)) >= 3, timeout_s=240, pause_s=0.5)
    eventually(lambda: service.root.post("/v1/sources/notes/sync").is_success, timeout_s=240, pause_s=0.5)
