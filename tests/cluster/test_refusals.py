"""A configuration that cannot be safe on several nodes is refused before anything is started or written."""

import pytest

from freshline.errors import Invalid
from freshline_serve.app import build
from tests.cluster.servers import LOOPBACK, free_port
from tests.running import Service

UNSAFE = [("database", "a cluster needs PostgreSQL"), ("segments", "a cluster needs an s3:// URL")]


@pytest.mark.parametrize(("missing", "cause"), UNSAFE)
def test_up_refuses(tmp_path, new_storage, missing, cause):
    service = Service(tmp_path, {"storage": new_storage() | {missing: None}})
    done = service.run("up", "--config", service.config_file, "--address", f"{LOOPBACK}:{free_port()}")
    assert done.returncode != 0
    assert f"storage.{missing}: {cause}" in done.stderr
    assert not service.data.exists()


@pytest.mark.parametrize(("missing", "cause"), UNSAFE)
def test_serve_deploy_refuses(tmp_path, new_storage, missing, cause):
    with pytest.raises(Invalid, match=cause):
        build({"config": {"storage": new_storage() | {missing: None}, "data": tmp_path}})
