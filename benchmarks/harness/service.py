"""A server in a child process: `freshline up`, or the empty handler that is its floor."""

import os
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx
import psutil
import yaml

from benchmarks.harness.timing import wait_until
from freshline.client import Client
from freshline.client.discovery import live_url
from freshline_cluster.launcher.processes import processes_of

FRESHLINE = (sys.executable, "-m", "freshline_serve.cli")

_START_S = 600
_STOP_S = 60


@dataclass(frozen=True)
class Server:
    url: str
    data: Path
    pid: int
    ready_s: float

    def processes(self, title: str = "") -> list[psutil.Process]:
        """Ray's processes whose title holds `title`; without one, all of them and the child."""
        return [*processes_of(self.data, title), *([] if title else [psutil.Process(self.pid)])]

    def memory_gb(self, title: str = "") -> float:
        """PSS, so that a shared page counts once."""
        total = 0
        for process in self.processes(title):
            with suppress(psutil.NoSuchProcess):
                total += process.memory_full_info().pss
        return total / 1e9

    def cores_used(self, seconds: float) -> float:
        before, started = self.cpu_s(), time.perf_counter()
        time.sleep(seconds)
        return (self.cpu_s() - before) / (time.perf_counter() - started)

    def cpu_s(self, title: str = "") -> float:
        """With reaped children, so that a worker that ends meanwhile still counts."""
        total = 0.0
        for process in self.processes(title):
            with suppress(psutil.NoSuchProcess):
                times = process.cpu_times()
                total += times.user + times.system + times.children_user + times.children_system
        return total


@dataclass(frozen=True)
class Service(Server):
    token: str
    client: Client


@contextmanager
def freshline_up(
    data: Path, sources: Mapping[str, Any] | None = None, code: Path | None = None, **settings: Any
) -> Iterator[Service]:
    """With the default configuration, apart from what is given. `code` is a checkout to run instead of this one."""
    data.mkdir(parents=True, exist_ok=True)
    config = data.with_name(f"{data.name}.yaml")
    config.write_text(yaml.safe_dump({"sources": dict(sources or {}), **settings}))
    with serving([*FRESHLINE, "up", f"--config={config}", f"--data={data}", "--port=0"], data, code) as server:
        token = (data / "admin.token").read_text().strip()
        with Client(server.url, token) as client:
            yield Service(**vars(server), token=token, client=client)


@contextmanager
def serving(command: Sequence[str], data: Path, code: Path | None = None) -> Iterator[Server]:
    """Runs a command that announces its URL in `data`, from the moment at which it is ready."""
    log = data.with_name(f"{data.name}.log")
    os.sync()  # Or the server's commits would wait for whatever the scenario has just written.
    started = time.perf_counter()
    with log.open("wb") as output:
        path = code and os.pathsep.join(str(code / part) for part in ("", "pipelines", "cluster", "serve"))
        environment = os.environ | ({"PYTHONPATH": path} if path else {})
        child = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, cwd=code, env=environment
        )
    try:
        wait_until(lambda: child.poll() is not None or _is_ready(data), "the server to start", _START_S)
        if not (url := live_url(data)):
            raise RuntimeError(f"the server did not start: {log.read_text(errors='replace')[-2_000:]}")
        yield Server(url, data, child.pid, time.perf_counter() - started)
    finally:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_STOP_S)
        child.kill()  # Its launcher takes Ray down even then.
        child.wait()


def _is_ready(data: Path) -> bool:
    url = live_url(data)
    try:
        return url is not None and httpx.get(f"{url}/readyz", trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False
