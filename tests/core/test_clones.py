"""A source's clone belongs to its tenant, and goes with an erasure there."""

import pytest

from freshline_cluster.scheduling import caches
from freshline_core.audit.erasure.erase import erase
from freshline_serve.cli.operating.up import prepare
from tests.core.world import TENANT, upsert
from tests.pipelines.repositories import commit


@pytest.fixture
def clone(world, tmp_path):
    commit(tmp_path / "root", {"a.md": "Secret.", "b.md": "Kept."})
    scanner = world.declare("docs", kind="git", url="root")
    assert scanner.scan().added == 2
    return scanner.connector.scratch / "clone.git"


def as_format_2_left_it(data, name):
    (clone := data / "connectors" / name / "clone.git").mkdir(parents=True)
    return clone


def test_only_its_own_tenants_erasure_takes_it(world, clone):
    world.source("docs", "other")
    world.send(upsert("a.md", "Another."), source="docs", tenant="other")
    kept = []
    for tenant in ("other", TENANT):
        erase(world.ledger, world.store, tenant, "docs", "a.md")
        world.purge(tenant)
        kept.append(clone.exists())
    assert kept == [True, False]


def test_the_sweep_that_each_node_runs_takes_it_wherever_it_lies(world, clone, tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    as_format_2_left_it(world.config.data, "docs")
    erase(world.ledger, world.store, TENANT, "docs", "a.md")
    caches.sweep_node(world.config)
    assert list(world.config.data.rglob("clone.git")) == []


def test_a_start_removes_the_clones_of_no_source(world, clone):
    data = world.config.data
    as_format_2_left_it(data, "removed")
    prepare(world.config, on_cluster=False)
    assert (list(data.rglob("clone.git")), (clone / "HEAD").exists()) == ([clone], True)
