"""A reload reaches every replica, and outlasts the one that made it."""

import pytest
import yaml

from tests.running import eventually


@pytest.fixture
def declare(service):
    original = service.config_file.read_text()

    def declare(**sources):
        config = yaml.safe_load(original)
        service.config_file.write_text(yaml.safe_dump(config | {"sources": config["sources"] | sources}))
        return service.root.post("/v1/reload")

    yield declare
    assert declare().is_success


def test_a_source_is_added_and_tightened_across_a_restart_of_the_scheduler(service, cluster, declare, tmp_path):
    def found(**fields):
        return service.root.ids("ferry", sources=["ferries"], **fields)

    (tmp_path / "a.md").write_text("The ferry leaves at noon.")
    ferries = {"kind": "folder", "path": str(tmp_path)}
    assert declare(ferries=ferries | {"class": "nope"}).status_code == 422
    assert declare(ferries=ferries).json()["added"] == ["ferries"]
    assert eventually(found) == ["a.md"]

    [scheduler] = cluster.processes("freshline:Scheduler")
    scheduler.kill()
    eventually(lambda: service.root.post("/v1/sources/ferries/sync").is_success, timeout_s=240, pause_s=1)
    assert declare(ferries=ferries | {"access": {"*": ["crew"]}}).json()["changed"] == ["ferries"]
    assert (found(), found(principals=["crew"])) == ([], ["a.md"])
