import pytest

from freshline_core.config import Config
from tests.core.world import World


@pytest.fixture
def config(tmp_path):
    """Empty storage. The cluster's tests replace this to run the same tests on PostgreSQL and S3."""
    (tmp_path / "data").mkdir()
    return Config(base=tmp_path, data=tmp_path / "data")


@pytest.fixture
def world(config):
    """With the push source `kb`."""
    world = World(config)
    world.source()
    yield world
    world.ledger.close()
