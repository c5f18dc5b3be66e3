"""Alters every process under test. Python runs this at start-up when the folder is on `PYTHONPATH`.

`WITHOUT_GUARD` removes one guard, to show that the crash checker or a model test then fails. `CLOCK_FILE` holds the
microseconds by which Freshline's clock is ahead. A file in `TRAPS` stops the process that takes it at one place. Each
edits a module's source as the module is imported.
"""

import os
import signal
from contextlib import suppress
from importlib.machinery import SourceFileLoader

GUARDS = {
    "catch-up": (
        "freshline_core.query.retrieval.retriever",
        "now = follower.current()",
        "now = follower.snapshot or follower.current()",
    ),
    "revision-order": (
        "freshline_core.shards.document",
        "if revision < document.content_revision or revision <= document.tombstone_revision:",
        "if False:",
    ),
    "access": ("freshline_core.access", "if np.any(mode):", "if False:"),
    "rejection": ("freshline_core.shards.document", "content = is_newest and", "content = False and"),
    "failed-parse": ("freshline_core.shards.serving", 'draft.version["failed"] = True', "pass"),
    "erasure-marks": ("freshline_core.shards.gate", "if erasures.has_marks(connection, tenant):", "if False:"),
    "erasure-in-restore": ("freshline_core.audit.integrity.backup", "erase.reapply(staged, copy)", "pass"),
    "arrival-order": ("freshline_core.shards.document", "verdict if change.ticket is None or", "verdict if True or"),
    "retry-order": ("freshline_core.ledger.writes.arrivals", "return min(int(first.ticket), ticket)", "return ticket"),
    "heartbeat-order": (
        "freshline_core.ledger.writes.arrivals",
        "return not any(row.ticket",
        "return True or any(row.ticket",
    ),
    "held-removal": ("freshline_core.freshness.standing", "version.doubt == MISSING", "False"),
    "forced-removal": ("freshline_pipelines.scanning.scan", "if order.shown is None and not since:", "if True:"),
    "future-times": ("freshline_core.freshness.standing", "time_us * (time_us <= now_us + _AHEAD_US)", "time_us"),
    "setbacks": ("freshline_core.shards.clock_watch", "if is_ahead and", "if False and"),
    "steady-expiry": (
        "freshline_core.ledger.removal.steady_time",
        "steady.seen_us - steady.leapt_us",
        "steady.seen_us",
    ),
    "configuration": (
        "freshline_serve.setup",
        "freshline_pipelines.scanning.rules import",
        "freshline_core.ledger.sources.policies import declare_sources as",
    ),
}

_SHIFTED_CLOCK = (
    "freshline_core.clock",
    "def system_clock() -> int:\n    return",
    """import mmap, os
with open(os.environ["CLOCK_FILE"], "rb") as _file:
    _lead = memoryview(mmap.mmap(_file.fileno(), 8, access=mmap.ACCESS_READ)).cast("q")
def system_clock() -> int:
    return _lead[0] +""",
)

_TRAPS = [
    (
        "freshline_core.ledger.ledger",
        "            self._events = []\n",
        """            for kind in {event["kind"] for event in self._events}:
                __import__("sitecustomize").spring(f"before the commit of {kind}", "SIGKILL")
            self._events = []
""",
    ),
    (
        "freshline_core.shards.commit_queue",
        "            replies = writer.apply(requests)\n",
        """            __import__("sitecustomize").spring(f"before writing to {requests[0].request.source}", "SIGSTOP")
            replies = writer.apply(requests)
""",
    ),
]


def spring(trap, name):
    with suppress(FileNotFoundError):
        os.unlink(os.path.join(os.environ["TRAPS"], trap))  # noqa: PTH108, PTH118  (Every process imports this.)
        signal.raise_signal(signal.Signals[name])


_edits = [GUARDS[os.environ["WITHOUT_GUARD"]]] if "WITHOUT_GUARD" in os.environ else []
_edits += [_SHIFTED_CLOCK] if "CLOCK_FILE" in os.environ else []
_edits += _TRAPS if "TRAPS" in os.environ else []
_get_code = SourceFileLoader.get_code


def _get_edited_code(self, name):
    for module, old, new in _edits:
        if name == module:
            source = self.get_source(name)
            assert old in source, "the code to edit has moved"
            return compile(source.replace(old, new), self.path, "exec")
    return _get_code(self, name)


if _edits:
    SourceFileLoader.get_code = _get_edited_code
