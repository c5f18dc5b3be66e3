"""Each real edit history, whole, sent out of order and with repeats. It must end as the repository did."""

import csv
import hashlib
import random
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness.bench import AMPLE_MS, Bench
from benchmarks.harness.figures import Figure, Target
from benchmarks.harness.history import read_history
from benchmarks.harness.service import Service, freshline_up

_REPEATED_SHARE = 0.25


def run(bench: Bench) -> Iterator[Figure]:
    for folder in sorted(bench.data.glob("history-*")):
        events, final = _events(folder), _final_state(folder)
        with freshline_up(bench.folder(), {"history": {"shards": 2}}) as service:
            started = time.perf_counter()
            service.client.send("history", events)
            seconds, held = time.perf_counter() - started, _held(service)
        wrong = sum(held.get(id) != final.get(id) for id in held.keys() | final.keys())
        method = f"{len(events):,} events in {seconds:.0f} s; {len(final)} documents compared by path and SHA-256"
        yield Figure(f"Wrong documents after a shuffled {folder.name}", wrong, "", Target("at most", 0), method=method)


def _events(folder: Path) -> list[dict[str, object]]:
    history, rng = read_history(folder, 1), random.Random(0)
    edits = [*history.base, *(edit for commit in history.commits for edit in commit)]
    events = [
        {"id": id, "revision": revision}
        | ({"op": "delete"} if text is None else {"op": "upsert", "text": text, "uri": path})
        for revision, (id, path, text) in enumerate(edits)
    ]
    events += rng.sample(events, int(len(events) * _REPEATED_SHARE))
    rng.shuffle(events)
    return events


def _final_state(folder: Path) -> dict[str, tuple[str, str]]:
    with (folder / "final_state.tsv").open() as file:
        return {row["source_id"]: (row["path"], row["sha256_of_text"]) for row in csv.DictReader(file, delimiter="\t")}


def _held(service: Service) -> dict[str, tuple[str | None, str]]:
    listed = service.client.search(filters={}, k=1_000, budget_ms=AMPLE_MS).evidence
    opened = (service.client.document("history", each.id).document for each in listed)
    return {each.id: (each.uri, hashlib.sha256(each.text.encode()).hexdigest()) for each in opened if each}
