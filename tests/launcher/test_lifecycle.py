"""Real starts of Ray and Serve, in a process of their own."""

import json
import os
import re
import signal
import stat
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import pytest

from freshline.errors import Conflict
from freshline_cluster.launcher import local_ray
from freshline_cluster.launcher.processes import processes_of


@contextmanager
def service(data, port, meanwhile=lambda: None):
    command = [sys.executable, Path(__file__).with_name("service.py"), data, str(port)]
    with psutil.Popen(command, stdout=subprocess.PIPE) as driver:
        try:
            meanwhile()
            yield driver, json.loads(driver.stdout.readline())
        finally:
            with suppress(psutil.NoSuchProcess):
                driver.terminate()


def alive(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return list(filter(is_alive, processes))


def scratch_of(data):
    return (data / "prometheus-targets.json").readlink().parents[2]


def eventually(condition):
    for _ in range(600):
        if condition():
            return True
        time.sleep(0.05)
    return False


def test_it_serves_privately_then_starts_again_over_what_a_crash_left(tmp_path):
    data = tmp_path / ("a long name with spaces " * 5).strip()
    with service(data, 0) as (driver, runtime):
        url = f"http://127.0.0.1:{runtime['port']}/"
        before = httpx.get(url).json()
        assert before["home"] == str(Path.home())
        assert before["nice"] == os.nice(0)

        # A proxy that Serve has replaced must not give up on a request that waits for a long backlog.
        proxy = next(scratch_of(data).rglob("haproxy.cfg")).read_text()
        assert int(re.search(r"hard-stop-after (\d+)s", proxy)[1]) >= 86_400
        assert "timeout server" not in proxy

        token_path = Path(runtime["token_path"])
        assert stat.S_IMODE(token_path.stat().st_mode) == 0o600
        jobs = f"{runtime['dashboard_url']}/api/jobs/"
        assert httpx.get(jobs).status_code == 401
        assert httpx.get(jobs, headers={"Authorization": f"Bearer {token_path.read_text()}"}).status_code == 200

        with pytest.raises(Conflict, match="already in use"), local_ray(data, 0):
            pass
        assert httpx.get(url).json() == before

        # With the keeper killed first, nothing is left to clean up but the next start.
        crashed, crashed_scratch = driver.children(recursive=True), scratch_of(data)
        (keeper,) = driver.children()
        keeper.suspend()
        driver.kill()
        keeper.kill()

    def hold_up_the_proxy():
        """As a busy machine would, for longer than Serve's own readiness check, of which it allows three."""
        assert eventually(lambda: not alive(crashed))
        while not held:
            held.extend(processes_of(data, "ray::HAProxyManager"))
            time.sleep(0.05)
        held[0].suspend()
        time.sleep(6)
        held[0].resume()

    held = []
    with service(data, runtime["port"], hold_up_the_proxy) as (driver, _):
        assert alive(held)
        [controller_log] = (data / "logs" / "ray" / "serve").glob("controller_*.log")
        assert "readiness check" not in controller_log.read_text()
        assert httpx.get(url).json()["pid"] != before["pid"]
        assert not alive(crashed)
        assert not crashed_scratch.exists()

        processes, scratch = driver.children(recursive=True), scratch_of(data)
        driver.terminate()
        assert driver.wait() == 128 + signal.SIGTERM
        assert not alive(processes)
        assert not scratch.exists()
    assert (data / "logs" / "ray" / "raylet.out").stat().st_size


def test_a_node_goes_away_by_itself_when_its_owner_is_killed(tmp_path):
    program = """
import pathlib, signal, sys
from freshline_cluster.launcher.node import running_node
with running_node(pathlib.Path(sys.argv[1])) as node:
    print(node.address, flush=True)
    signal.pause()
"""
    with psutil.Popen([sys.executable, "-c", program, tmp_path], stdout=subprocess.PIPE, process_group=0) as owner:
        assert owner.stdout.readline()
        processes, scratch = owner.children(recursive=True), scratch_of(tmp_path)
        os.killpg(owner.pid, signal.SIGKILL)
    assert processes
    assert eventually(lambda: not alive(processes) and not scratch.exists())
