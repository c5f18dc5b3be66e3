"""Another whole cluster on the same storage, as during a RayService upgrade."""

from pathlib import Path

import httpx
import pytest
import yaml

from tests.cluster.nodes import local_cluster
from tests.running import Api, eventually

SERVE_CONFIG = Path(__file__).parents[3] / "configs" / "serve.yaml"


def is_ready(api):
    try:
        return api.get("/readyz").is_success
    except httpx.TransportError:
        return False


@pytest.fixture(scope="module")
def second(tmp_path_factory, service):
    """It is deployed from the shipped file, with this machine's addresses and sizes."""
    folder = tmp_path_factory.mktemp("second")
    deployment = yaml.safe_load(SERVE_CONFIG.read_text())
    settings = yaml.safe_load(service.config_file.read_text())
    settings |= {"serving": {}, "base": str(service.folder), "data": str(folder / "data")}
    deployment["applications"][0]["args"]["config"] |= settings
    with local_cluster(folder, nodes=1) as cluster:
        api = Api(f"http://127.0.0.1:{cluster.port}", service.token)
        deployment["http_options"] = {"host": "127.0.0.1", "port": cluster.port}
        (folder / "serve.yaml").write_text(yaml.safe_dump(deployment))
        cluster.run("ray.serve.scripts", "deploy", folder / "serve.yaml")
        eventually(lambda: is_ready(api), timeout_s=240, pause_s=0.5)
        yield api


def test_a_fresh_cluster_serves_what_the_storage_holds(service, second, backup):
    def ranking(api):
        evidence = api.search("refunds paid shelf s7x", min_relevance=0, rerank=False)["evidence"]
        return [each["passage_id"] for each in evidence]

    assert ranking(second) == ranking(service.root) != []
    assert second.call("POST", f"/v1/answers/{backup.answer['answer_id']}/replay")["identical"]
    assert second.status("kb")["vectors_pending"] == 0


def test_two_clusters_write_and_read_one_ledger(service, second, traffic):
    with traffic(second, pause_s=0.02) as goes_on:
        goes_on(60)
    assert service.run("verify", "--config", service.config_file).returncode == 0
