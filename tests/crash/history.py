"""What the clients saw, and the promises checked against it.

Each document has one writer and its revisions count up, so `states[revision]` is the whole truth about it. A text
names its revision in every passage, which makes a mix of two revisions visible.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

FAULTS = (
    "lost",
    "went back",
    "returned after delete",
    "leaked",
    "fresh when stale",
    "mixed",
    "unrecorded",
    "replayed otherwise",
)


class State(NamedTuple):
    content: int | None
    """The revision of its text; `None` while it is deleted, or is stale since its newest revision failed."""
    allow: tuple[str, ...]
    cause: str = "delete"
    """Why it has no text: `delete`, `rejection`, `failed parse` or `erasure`."""


class Read(NamedTuple):
    started: float
    ended: float
    id: str
    principal: str
    revision: int | None
    texts: tuple[str, ...] = ()
    answer_id: str | None = None


@dataclass
class Log:
    """Of one document. Index `r` is about revision `r`; revision 0 is the empty start."""

    states: list[State] = field(default_factory=lambda: [State(None, ())])
    sent: list[float] = field(default_factory=lambda: [0.0])
    acknowledged: list[float] = field(default_factory=lambda: [0.0])
    erased: int = 0
    """The revision at which it was last erased, with all before it."""


@dataclass
class History:
    logs: defaultdict[str, Log] = field(default_factory=lambda: defaultdict(Log))
    reads: list[Read] = field(default_factory=list)
    found: Counter = field(default_factory=Counter)
    """Faults that were seen directly, and not in the reads."""
    trials: Counter = field(default_factory=Counter)

    @property
    def writes(self):
        return sum(len(log.acknowledged) - 1 for log in self.logs.values())


def text_of(id, revision):
    return "\f".join(f"The beacon {id} shows revision {revision} on page {page}." for page in "AB")


def check(history: History) -> Counter:
    faults = history.found.copy()
    newest_seen = defaultdict(list)  # By document: (when a read ended, the newest revision returned by then).
    for read in sorted(history.reads, key=lambda each: each.ended):
        seen = newest_seen[read.id]
        before = bisect_left(seen, (read.started,))
        if fault := _judge(read, history.logs[read.id], seen[before - 1][1] if before else 0):
            faults[fault] += 1
        seen.append((read.ended, max(read.revision or 0, seen[-1][1] if seen else 0)))
    return +faults


def _judge(read: Read, log: Log, seen_before: int) -> str | None:
    """A read may show any state from the last one acknowledged before it began to the last one sent before it ended."""
    floor = bisect_left(log.acknowledged, read.started) - 1
    possible = log.states[floor : bisect_left(log.sent, read.ended)]
    if read.revision is None:
        return None if any(each.content is None or read.principal not in each.allow for each in possible) else "lost"
    if any(re.findall(r"revision (\d+)", text) != [str(read.revision)] for text in read.texts):
        return "mixed"
    showing = [each for each in possible if each.content == read.revision]
    if not showing:
        was_deleted = any(each.content is None for each in log.states[read.revision : floor + 1])
        return "returned after delete" if was_deleted else "went back"
    if not any(read.principal in each.allow for each in showing):
        return "leaked"
    return "went back" if read.revision < seen_before else None
