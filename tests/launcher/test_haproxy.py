import subprocess
import sys

import pytest

from freshline_cluster.launcher import cluster_environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Serve uses HAProxy on Linux only")


def run_as_serve_does(*arguments):
    environment = cluster_environment()
    command = [environment["RAY_SERVE_HAPROXY_BINARY_PATH"], *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=30)


def test_haproxy_takes_our_options_beside_a_file_of_serves(tmp_path):
    (tmp_path / "haproxy.cfg").write_text(f"global\n    nbthread 1\nfrontend http\n    bind unix@{tmp_path}/socket\n")
    done = run_as_serve_does("-c", "-f", tmp_path / "haproxy.cfg")
    assert done.returncode == 0, done.stderr
    assert "resolvers.cfg" in done.stderr


def test_the_users_own_haproxy_is_run_without_splicing(monkeypatch):
    monkeypatch.setenv("RAY_SERVE_HAPROXY_BINARY_PATH", "/bin/echo")
    words = run_as_serve_does("-db").stdout.split()
    assert words[:2] == ["-dS", "-db"]


def test_on_a_node_the_script_does_not_take_itself_for_haproxy(monkeypatch):
    environment = cluster_environment()
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert cluster_environment() == environment
