"""A private Ray node, as its owner sees it."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

from freshline.errors import Unavailable
from freshline_cluster import priority
from freshline_cluster.launcher.environment import node_environment
from freshline_cluster.launcher.files import ensure_token, ray_logs, scratch_for
from freshline_cluster.launcher.lock import exclusive
from freshline_cluster.launcher.ports import claim_block, claim_port
from freshline_cluster.launcher.processes import MARK_VARIABLE, end_marked, mark_of


class Node:
    """A node that may still be starting: asking for an address waits for it, so other work can go on meanwhile."""

    def __init__(self, folder: Path, token_path: Path, port: int, keeper: subprocess.Popen[str]) -> None:
        self.folder = folder
        self.token_path = token_path
        self.port = port
        self._keeper = keeper

    @cached_property
    def address(self) -> str:
        return self._next_report()

    @cached_property
    def dashboard_url(self) -> str:
        assert self.address  # Reported first.
        return self._next_report()

    def _next_report(self) -> str:
        assert self._keeper.stdout
        if report := self._keeper.stdout.readline().strip():
            return report
        log = _keeper_log(self.folder)
        cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise Unavailable(f"Ray did not start: {cause or 'it was killed'} (see {log})")


@contextmanager
def running_node(folder: Path, port: int = 0, *, head: Node | None = None, cpus: int | None = None) -> Iterator[Node]:
    """Start a head node, or one that joins `head`, with `port` (0: any) kept free for its HTTP proxy."""
    folder = folder.resolve()
    with ExitStack() as stack:
        stack.enter_context(exclusive(folder))
        end_marked(mark_of(folder))  # With the lock held, these can only be what a crash left.
        if port:
            stack.enter_context(claim_port(port))
        ports = stack.enter_context(claim_block())
        scratch = stack.enter_context(scratch_for(folder))
        token_path = head.token_path if head else ensure_token(folder)
        options = [f"--cpus={cpus or priority.cores()}", "--agent-ports", *map(str, ports.agents)]
        options += [f"--join={head.address}"] if head else []
        environment = node_environment(token_path, scratch, ports)
        keeper = stack.enter_context(_keeper(folder, [str(folder), str(scratch), *options], environment))
        yield Node(folder, token_path, port or ports.proxy, keeper)


@contextmanager
def _keeper(folder: Path, arguments: list[str], environment: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    mark = mark_of(folder)
    with (
        _keeper_log(folder).open("w") as log,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "freshline_cluster.launcher.keeper", *arguments],
            # Without SPT_NOENV, a worker's process title overwrites its environment, and the mark with it.
            env=environment | {MARK_VARIABLE: mark, "SPT_NOENV": "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,  # It has to survive a signal to our process group in order to clean up.
        ) as keeper,
    ):
        try:
            yield keeper
        finally:
            end_marked(mark)


def _keeper_log(folder: Path) -> Path:
    return ray_logs(folder) / "keeper.log"
