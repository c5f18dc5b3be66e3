import boto3
import pytest
from moto.server import ThreadedMotoServer

from freshline_core.config import Config
from freshline_pipelines.connectors import table
from tests.core.world import World
from tests.pipelines.servers import serving, serving_webdav


@pytest.fixture(autouse=True)
def _tables_settle_quickly(monkeypatch):
    monkeypatch.setattr(table, "SETTLE_S", 0.02)


@pytest.fixture
def server():
    with serving() as server:
        yield server


@pytest.fixture
def other_server():
    """Stands for any host that is not the source's."""
    with serving() as server:
        server.answer = lambda _: b"Elsewhere"
        yield server


@pytest.fixture
def world(tmp_path):
    (tmp_path / "data").mkdir(exist_ok=True)
    world = World(Config(base=tmp_path, data=tmp_path / "data"))
    yield world
    world.ledger.close()


@pytest.fixture(scope="session")
def webdav(tmp_path_factory):
    """The folder that rclone's own server serves, and the remote for it."""
    root = tmp_path_factory.mktemp("webdav")
    with serving_webdav(root) as remote:
        yield root, remote


@pytest.fixture(scope="session")
def s3_endpoint():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    yield f"http://127.0.0.1:{server.get_host_and_port()[1]}"
    server.stop()


@pytest.fixture(scope="session")
def s3_service(s3_endpoint):
    keys = {"aws_access_key_id": "test", "aws_secret_access_key": "test"}
    return boto3.resource("s3", "us-east-1", endpoint_url=s3_endpoint, **keys)


@pytest.fixture
def bucket(tmp_path, s3_service):
    return s3_service.create_bucket(Bucket=f"b{hash(tmp_path) % 10**9}")


@pytest.fixture
def s3_settings(bucket, s3_endpoint, monkeypatch):
    monkeypatch.setenv("TEST_KEY", "test-secret")
    keys = {"access_key_env": "TEST_KEY", "secret_key_env": "TEST_KEY"}
    return {"kind": "s3", "url": f"s3://{bucket.name}/docs", "endpoint": s3_endpoint, "region": "us-east-1", **keys}
