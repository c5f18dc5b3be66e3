"""Bulk writes, new sources and an erasure, beside the last release."""

import random
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import httpx
import orjson

from benchmarks.harness.bench import CORPUS, Bench
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.service import Service, freshline_up
from benchmarks.harness.timing import timed, wait_until
from freshline.client import Client

RELEASE = "5daf859"
_BATCH = 1_000
_SETTLE_S = 15


def run(bench: Bench) -> Iterator[Figure]:
    count, sources = bench.size((100_000, 500), (2_000, 10))
    bodies, release = _bodies(bench, count), bench.kept(RELEASE, _check_out)
    ours, theirs = _measure(bench, None, bodies, sources), _measure(bench, release, bodies, sources)

    def beside(work: str, name: str, unit: str, factor: float, method: str) -> Figure:
        return Figure(work, ours[name], unit, Target("faster", factor), Baseline(RELEASE, theirs[name]), method)

    yield beside(f"{count:,} short documents with access lists", "push", "s", 4, f"two clients, {_BATCH:,} a request")
    yield beside(
        f"An erasure among {count:,} documents, until purged", "erase", "s", 1, f"{_SETTLE_S} s after the load"
    )
    yield beside("A first write to a new source", "source", "ms", 1, f"creating it included; the mean of {sources}")
    yield Figure(f"Memory after those {sources} sources", ours["memory"], "GB", Target("at most", 3.5), method="PSS")


def _measure(bench: Bench, code: Path | None, bodies: list[bytes], sources: int) -> dict[str, float]:
    with freshline_up(bench.folder(), {CORPUS: {}}, code) as service:
        client = service.client
        client.upsert(CORPUS, "first", "Starts whatever the first write starts.")
        wait_until(lambda: service.cores_used(2) < 0.4, "the service to settle")
        found = {"source": 1_000 * timed(_write_to_new, client, sources)[1] / sources, "memory": service.memory_gb()}
        with ThreadPoolExecutor(2) as clients:
            found["push"] = timed(lambda: list(clients.map(partial(_push, service), (bodies[::2], bodies[1::2]))))[1]
        time.sleep(bench.size(_SETTLE_S, 0))
        found["erase"] = timed(lambda: client.wait_until_purged(str(client.erase(CORPUS, "7").erasure_id)))[1]
    return found


def _write_to_new(client: Client, count: int) -> None:
    for number in range(count):
        client.create_source(f"new-{number}")
        client.upsert(f"new-{number}", "a", f"The first note of source {number}.")


def _push(service: Service, bodies: list[bytes]) -> None:
    headers = {"Authorization": f"Bearer {service.token}"}
    with httpx.Client(base_url=service.url, headers=headers, timeout=120, trust_env=False) as http:
        for body in bodies:
            reply = http.post(f"/v1/sources/{CORPUS}/events", content=body).raise_for_status()
            if (applied := reply.content.count(b'"applied"')) != _BATCH:
                raise RuntimeError(f"only {applied} events of a batch were applied")


def _bodies(bench: Bench, count: int) -> list[bytes]:
    rng = random.Random(0)

    def event(number: int) -> dict[str, Any]:
        allow = [f"group:{rng.randrange(50)}", f"user:{rng.randrange(5_000)}"]
        text = f"{rng.choice(bench.sentences)} Case {number}."
        return {"op": "upsert", "id": str(number), "revision": 1, "text": text, "allow": allow}

    return [orjson.dumps({"events": [*map(event, range(at, at + _BATCH))]}) for at in range(0, count, _BATCH)]


def _check_out(folder: Path) -> None:
    tree = subprocess.run(["git", "archive", RELEASE], check=True, capture_output=True).stdout
    subprocess.run(["tar", "-xC", folder], input=tree, check=True)
