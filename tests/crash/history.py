"""What the clients saw, and the promises checked against it.

Each document has one writer and its revisions count up, so `states[revision]` is the whole truth about it. A text
names its revision in every passage, which makes a mix of two revisions visible.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

FAULTS = ("lost", "went back", "returned after delete", "leaked", "mixed", "unrecorded")


class State(NamedTuple):
    content: int | None
    """The revision of its text; `None` while it is deleted."""
    allow: tuple[str, ...]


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


@dataclass
class History:
    logs: defaultdict[str, Log] = field(default_factory=lambda: defaultdict(Log))
    reads: list[Read] = field(default_factory=list)
    missing_events: int = 0
    missing_answers: int = 0

    @property
    def writes(self):
        return sum(len(log.acknowledged) - 1 for log in self.logs.values())


def text_of(revision):
    return "\n\n".join(f"## Part {part}\n\nThe beacon shows revision {revision} in part {part}." for part in "AB")


def check(history: History) -> Counter:
    faults = Counter({"lost": history.missing_events, "unrecorded": history.missing_answers})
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
