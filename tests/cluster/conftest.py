"""One PostgreSQL and one S3 server for all of these tests. Every process that a test starts inherits their settings."""

import os

import pytest

from tests.cluster.servers import S3, running_postgres, started


@pytest.fixture(scope="session")
def environment():
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "PG"))]:
            patch.delenv(name)  # They would point at the user's own storage.
        yield lambda variables: [patch.setenv(*each) for each in variables.items()]


@pytest.fixture(scope="session")
def postgres(environment):
    with running_postgres() as server:
        environment(server.environment)
        yield server


@pytest.fixture(scope="session")
def s3(environment):
    with started(S3()) as server:
        environment(server.environment)
        yield server


@pytest.fixture(scope="session")
def new_storage(postgres, s3):
    """Gives the `storage` section for an empty database and bucket."""
    return lambda: {"database": postgres.new_database(), "segments": f"{s3.new_bucket()}/freshline"}
