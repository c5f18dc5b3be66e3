"""A Ray cluster of several nodes on loopback, each started by the launcher and so with its protections."""

import os
import subprocess
import sys
from contextlib import ExitStack, contextmanager

from freshline_cluster.launcher.environment import loopback_environment
from freshline_cluster.launcher.node import running_node
from freshline_cluster.launcher.processes import end_marked, mark_of, processes_of

CPUS_PER_NODE = 2


class Cluster:
    """Serve is not started. Give it host 127.0.0.1 and `port`; each other node's proxy is on that node's `port`."""

    def __init__(self, folder, stack):
        self._folder = folder
        self._stack = stack
        self.head = stack.enter_context(running_node(folder / "node-0", cpus=CPUS_PER_NODE))
        self.nodes = [self.head]
        self.address = self.head.address
        self.dashboard_url = self.head.dashboard_url
        self.port = self.head.port
        self.environment = loopback_environment(self.head.token_path) | {
            "RAY_ADDRESS": self.address,
            "RAY_API_SERVER_ADDRESS": self.dashboard_url,
            "RAY_DASHBOARD_ADDRESS": self.dashboard_url,
        }

    def add_node(self):
        folder = self._folder / f"node-{len(self.nodes)}"
        node = self._stack.enter_context(running_node(folder, head=self.head, cpus=CPUS_PER_NODE))
        assert node.address == self.address  # Waits until it has joined.
        self.nodes.append(node)
        return node

    def kill_node(self, node):
        """As if its machine had lost power. It stays in `nodes`."""
        end_marked(mark_of(node.folder))

    def processes(self, title, node=None):
        """This cluster's own processes, or one node's, whose title holds `title`."""
        return [found for each in ([node] if node else self.nodes) for found in processes_of(each.folder, title)]

    def run(self, module, *arguments):
        """One of Ray's own commands, against this cluster."""
        command = [sys.executable, "-m", module, *map(str, arguments)]
        done = subprocess.run(command, env=os.environ | self.environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout


@contextmanager
def local_cluster(folder, nodes=2):
    with ExitStack() as stack:
        cluster = Cluster(folder, stack)
        for _ in range(nodes - 1):
            cluster.add_node()
        yield cluster
