"""A real `freshline up` as a child process."""

import os
import secrets
import signal
import subprocess
import sys
import time
from pathlib import Path

import httpx
import yaml

from freshline.client.discovery import live_url
from freshline_cluster.launcher.processes import processes_of

FRESHLINE = [sys.executable, "-m", "freshline_serve.cli"]


def eventually(check, timeout_s=60, pause_s=0.05):
    """The first true value of `check()`."""
    deadline = time.monotonic() + timeout_s
    while not (value := check()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(pause_s)
    return value


class Api:
    """Plain HTTP with one token. The budget is generous, as tests are not timed."""

    def __init__(self, url, token):
        http = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=120, trust_env=False)
        self.token, self.base_url, self.close, self.stream = token, http.base_url, http.close, http.stream
        self.request, self.get, self.post, self.put, self.delete = (
            http.request,
            http.get,
            http.post,
            http.put,
            http.delete,
        )

    def call(self, method, path, body=None, **params):
        response = self.request(method, path, json=body, params=params)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def send(self, source, *events, wait="searchable"):
        return self.call("POST", f"/v1/sources/{source}/events", {"events": events}, wait=wait)["results"]

    def search(self, query=None, **fields):
        return self.call("POST", "/v1/search", {"query": query, "budget_ms": 20_000, **fields})

    def ids(self, query=None, **fields):
        return [each["id"] for each in self.search(query, **fields)["evidence"]]

    def status(self, source):
        return self.call("GET", "/v1/status")["sources"][source]

    def as_caller(self, **token):
        return Api(self.base_url, self.call("POST", "/v1/tokens", token)["token"])


class Service:
    def __init__(self, folder: Path, config: dict, arguments=(), environment=None, port=0):
        self.folder, self.data, self.config_file = folder, folder / "data", folder / "freshline.yaml"
        self.log = folder / "up.log"
        self.environment = os.environ | {"XDG_STATE_HOME": str(folder / "state")} | (environment or {})
        self._arguments, self.port = arguments, port
        self.config_file.write_text(yaml.safe_dump(config))

    def start(self):
        where = ["--config", self.config_file, "--data", self.data, "--port", str(self.port)]
        with self.log.open("a") as log:
            command = [*FRESHLINE, "up", *where, *self._arguments]
            self.process = subprocess.Popen(command, stdout=log, stderr=log, env=self.environment)
        eventually(lambda: live_url(self.data) or self.process.poll() is not None, timeout_s=600)
        assert self.process.poll() is None, self.log.read_text()
        self.url, self.token = live_url(self.data), (self.data / "admin.token").read_text()
        self.port = httpx.URL(self.url).port
        self.root = Api(self.url, self.token)
        return self

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        return self.process.wait(60)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.stop()
            raise

    def __exit__(self, *_):
        self.stop()

    def tenant(self) -> Api:
        """An admin of a new tenant."""
        return self.root.as_caller(tenant=f"t{secrets.token_hex(4)}", roles=["admin"])

    def processes(self, title=""):
        """This service's own processes whose title holds `title`."""
        return processes_of(self.data, title)

    def run(self, *arguments):
        """A command of the CLI against this service's data."""
        environment = self.environment | {"FRESHLINE_DATA": str(self.data)}
        return subprocess.run([*FRESHLINE, *map(str, arguments)], capture_output=True, text=True, env=environment)
