"""The core's own tests, each module imported whole, on PostgreSQL and S3."""

import pytest

from freshline_core.config import Config
from tests.core.conftest import world  # noqa: F401


@pytest.fixture
def config(tmp_path, new_storage):
    (tmp_path / "data").mkdir()
    return Config(base=tmp_path, data=tmp_path / "data", storage=new_storage())
