"""What one caller, or a busy machine, costs the others."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import count

import httpx

from benchmarks.harness.bench import AMPLE_MS, CORPUS, Bench
from benchmarks.harness.figures import Figure, Target
from benchmarks.harness.service import Service, freshline_up
from benchmarks.harness.timing import elapsed_ms
from freshline_cluster.priority import cores

_EVENTS = 1_600_000
_LOOPS_PER_CORE = 4
_A_SECOND = Target("at most", 1_000)


def run(bench: Bench) -> Iterator[Figure]:
    sources, starts = bench.size((500, 5), (10, 0))
    with freshline_up(bench.folder(), {CORPUS: {}}) as service:
        client, numbers = service.client, count()
        client.send(CORPUS, ({"op": "upsert", "id": str(n), "text": f"Note {n}."} for n in range(2_000)))
        bench.warmed(service)
        body = b'{"events":[%s]}' % b",".join([b'{"op":"delete","id":"%s"}' % (b"x" * 50)] * _EVENTS)
        worst_ms = _worst_ms(
            lambda: _refused(service, body), lambda: client.search("note", rerank=False, budget_ms=AMPLE_MS)
        )
        yield Figure(f"The slowest search beside a body of {_EVENTS:,} events", worst_ms, "ms", _A_SECOND)

        before = len(service.processes("Owner"))
        with ThreadPoolExecutor(16) as callers:
            names = [f"new-{number}" for number in range(sources)]
            worst_ms = _worst_ms(
                lambda: list(callers.map(client.create_source, names)),
                lambda: client.delete(CORPUS, str(next(numbers))),
            )
        yield Figure(f"The slowest delete while {sources} sources are created", worst_ms, "ms", _A_SECOND)
        yield Figure("Processes that those start", len(service.processes("Owner")) - before, "", Target("at most", 0))

    with _busy_loops():
        times_s = [_start_and_write(bench) for _ in range(starts)]
    if starts:
        method = f"the slowest of {starts} starts, after each of which eight new sources took a write"
        yield Figure(f"Start beside {_LOOPS_PER_CORE} busy loops a core", max(times_s), "s", method=method)


def _worst_ms(disturb: Callable[[], object], call: Callable[[], object]) -> float:
    with ThreadPoolExecutor(1) as other:
        disturbance, times_ms = other.submit(disturb), [elapsed_ms(call)]
        while not disturbance.done():
            times_ms.append(elapsed_ms(call))
        disturbance.result()
    return max(times_ms)


def _refused(service: Service, body: bytes) -> None:
    url, headers = f"{service.url}/v1/sources/{CORPUS}/events", {"Authorization": f"Bearer {service.token}"}
    if (status := httpx.post(url, content=body, headers=headers, timeout=120, trust_env=False).status_code) != 413:
        raise RuntimeError(f"the body was answered with {status}")


def _start_and_write(bench: Bench) -> float:
    with freshline_up(bench.folder()) as service:
        for number in range(8):
            service.client.create_source(f"new-{number}")
            service.client.upsert(f"new-{number}", "a", "A note.")
        return service.ready_s


@contextmanager
def _busy_loops() -> Iterator[None]:
    """Each in a session of its own, since Linux shares the cores among those first."""
    command = [sys.executable, "-c", "while True: pass"]
    loops = [subprocess.Popen(command, start_new_session=True) for _ in range(_LOOPS_PER_CORE * cores())]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
