"""One real service for all of these tests. Each takes a tenant of its own, or one of the declared sources."""

import pytest

from tests.running import Service

CONFIG = {
    "classes": {
        "live": {"objective": "1s", "max_staleness": "1s"},
        "labelled": {"max_staleness": "1s", "on_stale": "label"},
        "asking": {"max_staleness": "1s", "on_stale": "refetch"},
    },
    "sources": {
        "handbook": {"kind": "folder", "path": "handbook", "access": {"pay/**": ["group:hr"]}},
        "unwatched": {"kind": "folder", "path": "unwatched", "class": "asking", "interval": "1h", "watch": False},
        "archive": {"kind": "folder", "path": "archive", "interval": "1h", "watch": False},
    },
    "redact": [r"\b\d{3}-\d{2}-\d{4}\b"],
    "serving": {"retrievers": {"min": 2}},
}


@pytest.fixture(scope="session")
def service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    for source in CONFIG["sources"].values():
        (folder / source["path"]).mkdir()
    with Service(folder, CONFIG) as running:
        yield running


@pytest.fixture
def api(service):
    """An admin of a new tenant, which has the push source `kb`."""
    with service.tenant() as admin:
        admin.call("PUT", "/v1/sources/kb")
        yield admin
