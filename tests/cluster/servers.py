"""A real PostgreSQL and an S3 server on loopback, which tests can stop and start again."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import httpx
import psycopg
from moto.server import ThreadedMotoServer

from tests.running import eventually

LOOPBACK = "127.0.0.1"
_ROLE = "freshline"
_AS_USER = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root.


def free_port():
    with socket.socket() as probe:
        probe.bind((LOOPBACK, 0))
        return probe.getsockname()[1]


def _program(name):
    """Debian keeps the server's programs off the PATH."""
    found = shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"), default=None)
    assert found, "PostgreSQL is not installed: run `make test-cluster` as root, or install it"
    return found


class Postgres:
    def __init__(self, folder):
        self._folder, self._port, self._password = folder, free_port(), secrets.token_hex(16)
        self.more = ["--wal_level=logical", "--max_replication_slots=50", "--max_wal_senders=50"]
        self.environment = {"PGPASSWORD": self._password}
        (folder / "password").write_text(self._password)
        if _AS_USER:
            shutil.chown(folder, **_AS_USER)
        options = [f"--username={_ROLE}", "--pwfile=password", "--auth=scram-sha-256", "--no-sync"]
        command = [_program("initdb"), "data", *options, "--encoding=UTF8", "--locale=C"]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, **_AS_USER)

    def start(self):
        settings = [f"--listen_addresses={LOOPBACK}", f"--port={self._port}", "--unix_socket_directories="]
        command = [_program("postgres"), "-D", "data", *settings, "--max_connections=300", *self.more]
        self._server = subprocess.Popen(command, cwd=self._folder, stderr=subprocess.DEVNULL, **_AS_USER)
        eventually(self._answers)

    def stop(self):
        """Without a checkpoint, so the next start recovers from the write-ahead log, as after a crash."""
        command = [_program("pg_ctl"), "stop", "-D", "data", "--mode=immediate", "--no-wait", "--silent"]
        subprocess.run(command, cwd=self._folder, check=True, **_AS_USER)
        self._server.wait(60)

    @contextmanager
    def rolled_back(self):
        """What is done inside is lost, as when a snapshot of the disk is put back."""
        data, saved = self._folder / "data", self._folder / "saved"
        with outage(self):
            subprocess.run(["cp", "-a", data, saved], check=True)
        yield
        with outage(self):
            shutil.rmtree(data)
            saved.rename(data)

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with self._connect() as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, database):
        return f"postgresql://{_ROLE}@{LOOPBACK}:{self._port}/{database}"

    def _connect(self):
        return psycopg.connect(self._url("postgres"), password=self._password, autocommit=True)

    def _answers(self):
        assert self._server.poll() is None, "PostgreSQL did not start"
        try:
            self._connect().close()
        except psycopg.OperationalError:
            return False
        return True


class S3:
    """moto keeps its objects in this process, so they outlast a stop."""

    def __init__(self):
        self._port = free_port()
        self._url = f"http://{LOOPBACK}:{self._port}"
        # All of it is given, or clients would ask a cloud's metadata service for the rest.
        self.environment = {
            "AWS_ENDPOINT_URL": self._url,
            "AWS_ALLOW_HTTP": "true",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
        }

    def start(self):
        self._server = ThreadedMotoServer(LOOPBACK, self._port, verbose=False)
        self._server.start()

    def stop(self):
        self._server.stop()

    def new_bucket(self):
        name = f"test-{secrets.token_hex(4)}"
        httpx.put(f"{self._url}/{name}", trust_env=False).raise_for_status()
        return f"s3://{name}"


@contextmanager
def started(server):
    server.start()
    try:
        yield server
    finally:
        server.stop()


@contextmanager
def outage(server):
    server.stop()
    try:
        yield
    finally:
        server.start()


@contextmanager
def running_postgres():
    # Not under pytest's folder, which another user may not enter.
    with tempfile.TemporaryDirectory(prefix="freshline-postgres-") as folder, started(Postgres(Path(folder))) as server:
        yield server
