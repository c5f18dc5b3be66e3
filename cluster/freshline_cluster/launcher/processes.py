"""Finding and ending the processes of one node.

They do not stay in one process group, or even one tree: job drivers start sessions of their own, and HAProxy
outlives its parent. What they all keep is the environment that they inherited, so a variable in it marks them.
"""

import os
import time
from contextlib import suppress
from pathlib import Path

import psutil

MARK_VARIABLE = "FRESHLINE_NODE"

_PATIENCE_S = 5


def mark_of(folder: Path) -> str:
    """Names the folder itself, as its lock does: a copy of it has another mark, and a rename changes nothing."""
    status = folder.stat()
    return f"{status.st_dev}:{status.st_ino}"


def marked(mark: str) -> list[psutil.Process]:
    """The live processes that carry the mark, other than this one."""
    return [process for process in psutil.process_iter() if process.pid != os.getpid() and _carries(process, mark)]


def processes_of(folder: Path, title: str = "") -> list[psutil.Process]:
    """Those of the node that runs on a folder, or the ones among them whose title holds `title`."""
    found = []
    for process in marked(mark_of(folder)):
        with suppress(psutil.NoSuchProcess):
            if title in " ".join(process.cmdline()):
                found.append(process)
    return found


def end_marked(mark: str) -> None:
    """Kill them outright, as all state is crash-safe, and wait until their ports and files are released."""
    deadline = time.monotonic() + _PATIENCE_S
    # One of them may have started another between the look and the kill.
    while (processes := marked(mark)) and time.monotonic() < deadline:
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        while any(map(_is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.01)


def _carries(process: psutil.Process, mark: str) -> bool:
    try:
        return process.environ().get(MARK_VARIABLE) == mark
    except (psutil.Error, OSError):
        return False


def _is_alive(process: psutil.Process) -> bool:
    try:
        # A process shows as a zombie once its main thread is gone, but holds its sockets until the last one is.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.Error:
        return False
