"""Queries outrank live ingest, which outranks background work. The operating system's scheduler enforces it."""

import os
import sys

# The Gateway stays at 0: while it waits for a core, requests queue where no deadline is counting.
RETRIEVAL = 2
RERANKING = 4
LIVE_INGEST = 8
BACKGROUND = 14
"""No lower: these processes take the ledger's lock, and one that is starved while it holds it stops every writer."""


def lower(niceness: int) -> None:
    """For the calling thread and those that it starts (on Linux; elsewhere, the process)."""
    os.setpriority(os.PRIO_PROCESS, 0, max(niceness, os.getpriority(os.PRIO_PROCESS, 0)))


def only_when_idle() -> None:
    """For a thread that holds no lock which others wait for, since it may not run at all for a while."""
    lower(19)
    if sys.platform == "linux":
        os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def share_the_interpreter() -> None:
    """A thread that gives up the interpreter for each statement would otherwise wait 5 ms to get it back."""
    sys.setswitchinterval(0.0005)


def cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1
