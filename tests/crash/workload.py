"""Writers and readers that go on through failures, and record what they send and see."""

import random
import threading
import time

import httpx

from tests.crash.history import History, Read, State, text_of

PRINCIPALS = ("red", "blue")
DOCUMENTS_PER_WRITER = 6


class Workload:
    """Runs for the length of a `with` block, against one or more services on the same ledger."""

    def __init__(self, apis, source="beacons", *, writers=2, readers=2, seed=0, pause_s=0.02, edges=False):
        """With `edges`, some events are rejected, some files cannot be parsed, and some documents are erased."""
        self.history, self._causes = History(), ["delete", *(["rejection", "failed parse", "erasure"] * edges)]
        self._apis, self._source, self._pause_s = apis, source, pause_s
        self._stop, self._errors = threading.Event(), []
        self._ids = [[f"w{writer}-{n}" for n in range(DOCUMENTS_PER_WRITER)] for writer in range(writers)]
        jobs = [(self._write, ids) for ids in self._ids] + [(self._read, sum(self._ids, []))] * readers  # noqa: RUF017
        self._threads = [
            threading.Thread(target=self._run, args=(step, ids, random.Random(f"{seed}/{n}")), daemon=True)
            for n, (step, ids) in enumerate(jobs)
        ]

    def add(self, trial, pause_s):
        """Runs it again and again, beside the rest."""
        step, rng = lambda _, rng: (trial(rng), self._stop.wait(pause_s)), random.Random(len(self._threads))
        self._threads.append(threading.Thread(target=self._run, args=(step, [None], rng), daemon=True))

    def __enter__(self):
        self._apis[0].call("PUT", f"/v1/sources/{self._source}", {"shards": 2, "class": "static"})
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        for thread in self._threads:
            thread.join(300)
        if self._errors:
            raise self._errors[0]

    def audit(self, replays=30):
        """Once the service is whole again: reads everything, and looks for every acknowledgement in the records."""
        rng, history = random.Random(0), self.history
        for id, log in list(history.logs.items()):
            for principal in PRINCIPALS:
                self.until_answered(lambda id=id, principal=principal: self._search(id, principal, rng))
            recorded = self._recorded_revisions(id) if len(log.acknowledged) > 1 else set()
            history.found["lost"] += len(set(range(log.erased + 1, len(log.acknowledged))) - recorded)
        for read in rng.sample(history.reads, min(len(history.reads), replays)):
            replayed = self._apis[0].post(f"/v1/answers/{read.answer_id}/replay")
            history.found["unrecorded"] += replayed.status_code == 404
            history.found["replayed otherwise"] += replayed.json().get("identical") is False
        return history

    def _recorded_revisions(self, id):
        found, page = set(), {}
        while True:
            history = self._apis[0].call("GET", f"/v1/sources/{self._source}/history", id=id, limit=1_000, **page)
            found |= {each["revision"] for each in history["events"] if each["kind"] not in ("observed", "superseded")}
            if history["next_cursor"] is None:
                return found
            page = {"before": history["next_cursor"]}

    def _run(self, step, ids, rng):
        try:
            while not self._stop.wait(self._pause_s):
                step(rng.choice(ids), rng)
        except Exception as error:
            self._errors.append(error)

    def _write(self, id, rng):
        log = self.history.logs[id]
        revision, last = len(log.states), log.states[-1]
        if revision > log.erased + 2 and rng.random() < 0.25:  # A late repeat of an old event must change nothing.
            old = rng.randrange(log.erased + 1, revision - 1)
            self._send(rng, id, old, log.states[old - 1], log.states[old])
            return
        allow = tuple(rng.sample(PRINCIPALS, rng.choice([1, 1, 2])))
        choices = [State(revision, allow)] * 2
        if last.content:
            choices += [State(last.content, allow), State(None, last.allow, rng.choice(self._causes))]
        log.states.append(state := rng.choice(choices))
        log.sent.append(time.monotonic())
        if state.cause == "erasure":
            self._erase(rng, id, log)
            return
        reply = self.until_answered(lambda: self._send(rng, id, revision, last, state))
        expected = ("rejected",) if state.cause == "rejection" else ("applied", "duplicate")
        assert reply["results"][0]["outcome"] in expected, reply
        log.acknowledged.append(time.monotonic())

    def _send(self, rng, id, revision, before, after):
        if after.cause == "failed parse":
            file = ("beacon.txt", bytes(range(256)) * 8 + id.encode())
            return self.call(
                rng, f"sources/{self._source}/files", files={"file": file}, data={"id": id, "revision": revision}
            )
        return self.call(rng, f"sources/{self._source}/events", json={"events": [_event(id, revision, before, after)]})

    def _erase(self, rng, id, log):
        """Until it is lifted, the document's last text must be refused."""
        receipt = self.until_answered(lambda: self.call(rng, "erasures", json={"source": self._source, "id": id}))
        log.acknowledged.append(time.monotonic())
        log.erased, path = len(log.states) - 1, f"erasures/{receipt['erasure_id']}"
        self.until_answered(lambda: self._send(rng, id, log.states[-2].content, log.states[0], log.states[-2]))
        self.until_answered(lambda: (self.call(rng, path, "GET") or {}).get("state") == "purged" or None)
        self.until_answered(lambda: self.call(rng, path, "DELETE"))

    def _read(self, id, rng):
        self._search(id, rng.choice(PRINCIPALS), rng)

    def _search(self, id, principal, rng):
        started = time.monotonic()
        search = {"query": "beacon", "filters": {"id": id}, "principals": [principal], "sources": [self._source]}
        found = self.call(
            rng, "search", json=search | {"min_relevance": 0, "rerank": rng.random() < 0.2, "budget_ms": 2_000}
        )
        if found is None or found["status"] == "budget-exceeded":
            return None
        evidence = found["evidence"]
        revision, texts = evidence[0]["revision"] if evidence else None, tuple(each["text"] for each in evidence)
        self.history.reads.append(Read(started, time.monotonic(), id, principal, revision, texts, found["answer_id"]))
        return found

    def call(self, rng, path, method="POST", timeout=30, **body):
        """`None` if the service is down or busy."""
        try:
            response = rng.choice(self._apis).request(method, f"/v1/{path}", **body, timeout=timeout)
        except httpx.TransportError:
            return None
        assert response.status_code not in (400, 401, 403, 409, 413, 422), response.text
        return response.json() if response.is_success else None

    def until_answered(self, attempt):
        deadline = time.monotonic() + 280
        while (reply := attempt()) is None:
            assert time.monotonic() < deadline, "the service did not come back"
            time.sleep(0.2)
        return reply


def _event(id, revision, before, after):
    event = {"id": id, "revision": revision}
    if after.cause == "rejection":
        return event | {"op": "upsert", "text": "Never served.", "title": "too long " * 300}
    if after.content is None:
        return event | {"op": "delete"}
    if after.content == before.content:
        return event | {"op": "access", "allow": after.allow}
    return event | {"op": "upsert", "allow": after.allow, "text": text_of(id, revision), "metadata": {"id": id}}
