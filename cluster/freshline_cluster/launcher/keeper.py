"""The process that starts a node, and takes it down when its owner is gone.

It reports the cluster's address and then the dashboard's on standard output. Its standard input is a pipe that the
owner never writes to: the end of that input is the one sign of the owner's death that even SIGKILL gives.
"""

import argparse
import os
import site
import sys
import threading
from pathlib import Path
from typing import Any

from freshline_cluster import ray_internals
from freshline_cluster.launcher.files import DASHBOARD, SESSION, ray_temp, remove_scratch
from freshline_cluster.launcher.lock import exclusive
from freshline_cluster.launcher.ports import LOOPBACK
from freshline_cluster.launcher.processes import MARK_VARIABLE, end_marked

_OBJECT_STORE_BYTES = 512 * 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--join", help="the head's address; without it, this node is the head")
    parser.add_argument("--cpus", type=int, required=True)
    parser.add_argument("--agent-ports", type=int, nargs=4, required=True)
    arguments = parser.parse_args()

    watcher = threading.Thread(target=_outlive_owner, args=(arguments.folder, arguments.scratch), daemon=True)
    watcher.start()
    # systemd-tmpfiles removes old files from /tmp, except from a folder that is locked.
    with exclusive(arguments.scratch), os.fdopen(os.dup(1), "w", buffering=1) as reports:
        os.dup2(2, 1)  # Whatever Ray prints belongs in the log.
        is_head = arguments.join is None
        address, start_dashboard = ray_internals.start_node(is_head=is_head, **_parameters(arguments))
        print(address, file=reports)
        _move_home(arguments.scratch / "home")  # The raylet is already running, so workers keep the user's real HOME.
        dashboard_url = start_dashboard()
        if is_head:
            (arguments.folder / DASHBOARD).write_text(dashboard_url)
        print(dashboard_url, file=reports)
        watcher.join()


def _move_home(home: Path) -> None:
    # Unless this file exists, the dashboard asks three cloud metadata addresses where it is running.
    home.mkdir()
    (home / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ.update(PYTHONUSERBASE=site.getuserbase(), HOME=str(home))


def _parameters(arguments: argparse.Namespace) -> dict[str, Any]:
    dashboard_agent, metrics_agent, metrics_export, runtime_env_agent = arguments.agent_ports
    return {
        "gcs_address": arguments.join,
        "node_ip_address": LOOPBACK,
        "dashboard_host": LOOPBACK,
        "dashboard_port": None,  # 8265, or the next one that is free.
        "dashboard_agent_listen_port": dashboard_agent,
        "metrics_agent_port": metrics_agent,
        "metrics_export_port": metrics_export,
        "runtime_env_agent_port": runtime_env_agent,
        "num_cpus": arguments.cpus,
        "object_store_memory": _OBJECT_STORE_BYTES,
        "temp_dir": str(ray_temp(arguments.scratch)),
        "session_name": SESSION,
        "no_monitor": True,  # The autoscaler, which has no machines to add.
        "include_log_monitor": False,  # It only echoes workers' logs to drivers.
    }


def _outlive_owner(folder: Path, scratch: Path) -> None:
    while os.read(sys.stdin.fileno(), 1):
        pass
    end_marked(os.environ[MARK_VARIABLE])
    remove_scratch(folder, scratch)
    os._exit(0)  # The main thread may be in the middle of starting Ray.


if __name__ == "__main__":
    main()
