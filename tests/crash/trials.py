"""What the history of numbered events cannot show: races without revisions, held scans, a clock that jumps,
and writers that stop at the worst moment.

Each trial counts what it finds in the history.
"""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from datetime import datetime, timedelta
from itertools import count

import psutil

from freshline_core.config import Config
from freshline_core.ledger.ledger import Ledger
from freshline_core.shards.changes import Change
from freshline_core.shards.local import LocalCommitter
from tests.running import eventually

SOURCES = {
    "races": {"class": "static"},
    "naps": {"class": "static"},
    "pulse": {"class": "brief"},
    "shelf": {"kind": "folder", "path": "shelf", "class": "static", "watch": False},
}
CLASSES = {"brief": {"max_staleness": 60}}
_FILLER = [{"op": "upsert", "id": f"filler {number}", "text": f"Filler {number}."} for number in range(998)]
_LEAP_S = 400 * 86_400


class Trials:
    def __init__(self, workload, folder):
        self._workload, self._found, self._folder = workload, workload.history.found, folder
        self._numbers, self._jumps = count(), 0
        """Odd while the clock is wrong."""

    def race(self, rng):
        """A long batch ends with a document, and a later request overtakes it. Half of the time the batch's sender
        gives up, and tries again only when that request has been answered."""
        number, later = next(self._numbers), rng.choice(["delete", "access", "upsert", "heartbeat"])
        gives_up, jumps = later != "heartbeat" and rng.random() < 0.5, self._jumps
        first, last = ({"op": "upsert", "id": id, "text": f"Batch {number}.", "allow": ["red"]} for id in ("1st", "d"))
        batch = {"json": {"events": [first, *_FILLER, last]}, "headers": {"Idempotency-Key": uuid.uuid4().hex}}

        def send(**options):
            return self._workload.call(rng, "sources/races/events", **batch, **options)

        with ThreadPoolExecutor(1) as pool:
            sent = pool.submit(send, timeout=0.3 if gives_up else 60)
            if not self._has_arrived(rng, first, sent):
                self._workload.until_answered(send)
                return
            event = {"op": later, "id": "d"} | {"access": {"allow": []}, "upsert": {"text": "Later."}}.get(later, {})
            body = {} if later == "heartbeat" else {"events": [event]}
            self._ask(rng, f"sources/races/{'events' if body else later}", json=body)
            seen = [self._texts(rng, "races", "d")] if later != "upsert" else []
            if not (is_whole := sent.result()):
                self._workload.until_answered(send)
        if later == "heartbeat":
            is_fair = is_whole and jumps == self._jumps and not jumps % 2
            self._found["fresh when stale"] += bool(is_fair and seen != [[last["text"]]])
        else:
            fault = {"delete": "returned after delete", "access": "leaked", "upsert": "went back"}[later]
            right = ["Later."] if later == "upsert" else []
            self._found[fault] += any(each != right for each in [*seen, self._texts(rng, "races", "d")])
        self._workload.history.trials["retried races" if gives_up else "races"] += 1

    def hold(self, rng):
        """Most of a folder goes, and then the rest; only the first removal is confirmed."""
        shelf = self._folder / "shelf"
        for number in range(12):
            (shelf / f"{number}.md").write_text(f"Book {number}.")
        self._scan(rng, lambda scan: scan["complete"])
        for number in range(3, 12):
            (shelf / f"{number}.md").unlink()
        held = self._scan(rng, lambda scan: scan["reason"] and scan["reason"].startswith("held"))
        self._found["fresh when stale"] += bool(self._texts(rng, "shelf", f"{rng.randrange(3, 12)}.md"))
        self._found["lost"] += not self._texts(rng, "shelf", "0.md")
        for number in range(3):
            (shelf / f"{number}.md").unlink()
        self._scan(rng, lambda scan: not scan["listed"], force=True, shown=held["generation"])
        self._found["lost"] += self._ask(rng, "status", "GET")["sources"]["shelf"]["documents"] < 3
        self._workload.history.trials["held scans"] += 1

    def jump(self, rng):
        """A heartbeat comes while the clock is far ahead. It confirms nothing, then or when that time arrives."""
        self._ask(rng, "sources/pulse/events", json={"events": [{"op": "upsert", "id": "p", "text": "Pulse."}]})
        self._ask(rng, "sources/pulse/heartbeat")
        with self._ahead():
            time.sleep(6)  # For retention to run.
            beaten = time.monotonic()
            self._ask(rng, "sources/pulse/heartbeat")
        found = self._search(rng, "pulse", "p")
        latest = datetime.fromisoformat(found["generated_at"]) + timedelta(seconds=5)
        confirmed = [datetime.fromisoformat(each["freshness"]["confirmed_at"]) for each in found["evidence"]]
        self._found["fresh when stale"] += any(each > latest for each in confirmed)
        with suppress(AssertionError):
            eventually(lambda: self._ask(rng, "status", "GET")["sources"]["pulse"]["watermark"], 40, 0.5)
        with self._ahead(beaten - time.monotonic()):
            self._found["fresh when stale"] += bool(self._texts(rng, "pulse", "p"))
        self._workload.history.trials["clock jumps"] += 1

    def die_before_commit(self, rng):
        """An owner, and then an embedder, is killed when it has written its rows and has not committed them."""
        for kind in ("committed", "vectors-added"):
            trap, text = self._set_trap(f"before the commit of {kind}"), f"Nap {next(self._numbers)}."
            event = {"op": "upsert", "id": text, "revision": 1, "text": text, "allow": ["red"]}
            self._ask(rng, "sources/naps/events", json={"events": [event]})
            eventually(lambda trap=trap: not trap.exists(), 120)
            self._found["lost"] += self._texts(rng, "naps", text) != [text]
            self._workload.history.trials["kills before a commit"] += 1

    def pause(self, rng, service):
        """An owner stops with an upsert in hand, and wakes after another has taken its shard and deleted that."""
        id = f"nap {next(self._numbers)}"
        event = {"op": "upsert", "id": id, "revision": 1, "text": "Overslept.", "allow": ["red"]}
        self._set_trap("before writing to naps")
        with ThreadPoolExecutor(1) as pool, closing(Ledger.open(Config(data=service.data))) as ledger:
            sent = pool.submit(self._ask, rng, "sources/naps/events", json={"events": [event]})
            stopped = eventually(
                lambda: [it for it in service.processes() if it.status() == psutil.STATUS_STOPPED], 120
            )
            try:
                LocalCommitter(ledger).submit("default", "naps", [Change("delete", id, ledger.clock(), 2)])
            finally:
                stopped[0].resume()
            outcome = sent.result()["results"][0]["outcome"]
        self._found["returned after delete"] += outcome != "superseded" or bool(self._texts(rng, "naps", id))
        self._workload.history.trials["paused owners"] += 1

    def _set_trap(self, name):
        (trap := self._folder / "traps" / name).touch()
        return trap

    @contextmanager
    def _ahead(self, more_s=0):
        self._jumps += 1
        set_clock(self._folder, _LEAP_S + more_s)
        try:
            yield
        finally:
            set_clock(self._folder, 0)
            self._jumps += 1

    def _has_arrived(self, rng, first, sent):
        """Its first document shows."""
        for _ in range(100):
            if self._texts(rng, "races", first["id"]) == [first["text"]]:
                return True
            time.sleep(0.05 if sent.done() else 0.01)
        return False

    def _scan(self, rng, is_as_expected, **params):
        def attempt():
            scan = self._workload.call(rng, "sources/shelf/sync", params=params)
            return scan if scan and is_as_expected(scan) else None

        return self._workload.until_answered(attempt)

    def _search(self, rng, source, id):
        def attempt():
            search = {"filters": {"$id": id}, "principals": ["red"], "sources": [source], "budget_ms": 5_000}
            found = self._workload.call(rng, "search", json=search)
            return found if found and found["status"] != "budget-exceeded" else None

        return self._workload.until_answered(attempt)

    def _texts(self, rng, source, id):
        return [each["text"] for each in self._search(rng, source, id)["evidence"]]

    def _ask(self, rng, *request, **body):
        return self._workload.until_answered(lambda: self._workload.call(rng, *request, **body))


def set_clock(folder, lead_s):
    """For every process of the service; see `hooks`."""
    with (folder / "clock").open("r+b" if (folder / "clock").exists() else "wb") as file:
        file.write(int(lead_s * 1_000_000).to_bytes(8, "little"))
