"""Queries outrank live ingest, which outranks background work. The operating system's scheduler enforces it."""

import gc
import math
import os
import sys
import time
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# The Gateway stays at 0: while it waits for a core, requests queue where no deadline is counting.
RETRIEVAL = 2
RERANKING = 4
LIVE_INGEST = 8
BACKGROUND = 14
"""No lower: these processes take the ledger's lock, and one that is starved while it holds it stops every writer."""
_CROWDED_REST_S = 0.25


def lower(niceness: int) -> None:
    """For the calling thread and those that it starts (on Linux; elsewhere, the process)."""
    os.setpriority(os.PRIO_PROCESS, 0, max(niceness, os.getpriority(os.PRIO_PROCESS, 0)))


def only_when_idle() -> None:
    """For a thread that holds no lock which others wait for, since it may not run at all for a while."""
    lower(19)
    if sys.platform == "linux":
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


class IdleWork:
    """Short steps on threads that run `only_when_idle`.

    A core that runs such a thread is slow to take over one that waits for another core. So a step that had to wait for
    longer than it ran is followed by a rest, which leaves its core really idle.
    """

    def __init__(self) -> None:
        self.is_crowded = False

    def step(self, work: Callable[[], T]) -> T:
        started, spent = time.monotonic(), time.thread_time()
        result = work()
        self.is_crowded = time.monotonic() - started > 2 * (time.thread_time() - spent)
        if self.is_crowded:
            time.sleep(_CROWDED_REST_S)
        return result


def tune_interpreter() -> None:
    # A thread that gives up the interpreter for each statement would otherwise wait 5 ms to get it back.
    sys.setswitchinterval(0.0005)
    # A batch makes many objects and no cycles, and a full collection stops every thread.
    gc.set_threshold(20_000, 20, 20)


@cache
def cores() -> int:
    """How many this process can keep busy: a container sees all of the host's, and is throttled past its quota."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min([len(os.sched_getaffinity(0)), *map(math.ceil, cpu_quotas())])


def cpu_quotas(root: Path = Path("/")) -> Iterator[float]:
    """In cores, of this process's control groups and of those above them."""
    for line in _words(root / "proc/self/cgroup", "\n"):
        _, controllers, group = line.split(":", 2)
        # Version 2 names no controllers, and keeps the quota and its period in one file.
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            folder = root / "sys/fs/cgroup" / controllers / level
            match [word for name in files for word in _words(folder / name, " ")]:
                case [quota_us, period_us] if quota_us.isdigit():
                    yield int(quota_us) / int(period_us)


def _words(file: Path, separator: str) -> list[str]:
    try:
        return [word for word in file.read_text().strip().split(separator) if word]
    except OSError:
        return []
