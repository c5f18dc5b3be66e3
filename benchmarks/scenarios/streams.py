"""From a commit in PostgreSQL to a search that returns it, while other rows change. Then the same with `sql`."""

import os
import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count

import psycopg
import yaml

from benchmarks.harness.bench import CORPUS, Bench
from benchmarks.harness.edits import edit_times_ms
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.service import Service, freshline_up
from benchmarks.harness.timing import wait_until
from freshline_core.evaluation.report import percentile
from tests.cluster.servers import running_postgres

_URL_VARIABLE = "FRESHLINE_BENCH_DATABASE"
_ROWS = {"url_env": _URL_VARIABLE, "key": "id", "class": "realtime", "columns": {"text": "body"}}
_LABELLED = {"objective": "10s", "max_staleness": "1m", "on_stale": "label"}
"""`realtime`, but a search does not abstain when the scan of a large table outlasts the staleness limit."""
_RATES, _COMMITS_PER_S = (100, 500, 1_000), 50
_LOADING_S, _PHASE_S, _POLL_S = 7_200, 30, 0.03


def run(bench: Bench) -> Iterator[Figure]:
    small: dict[int, Baseline] = {}
    for size in (bench.size(10_000, 200), bench.passages or bench.size(1_000_000, 2_000)):
        with running_postgres() as server:
            password = server.environment["PGPASSWORD"]
            os.environ[_URL_VARIABLE] = server.new_database().replace("@", f":{password}@")
            _fill(bench, size)
            with freshline_up(bench.folder(), {CORPUS: _ROWS | {"kind": "postgres", "table": "tickets"}}) as service:
                yield from _measure(bench, service, size, small)


def _measure(bench: Bench, service: Service, size: int, small: dict[int, Baseline]) -> Iterator[Figure]:
    _await_scan(service)
    for rate in _RATES:
        times = _times_ms(bench, service, size, rate, bench.size(102, 6))
        p95, work = percentile(times, 95), f"Commit to served, p95, {size:,} rows, {rate:,} changing a second"
        yield Figure(
            work,
            p95,
            "ms",
            Target("at most", 250),
            small.get(rate),
            f"{len(times)} commits; p50 {percentile(times, 50):.0f} ms",
        )
        small.setdefault(rate, Baseline(f"{size:,} rows", p95))
    yield Figure(f"A transaction that writes all {size:,} rows, commit to served", _whole_table_s(service), "s")
    listed = _ROWS | {"kind": "sql", "query": "select * from tickets", "class": "labelled"}
    config = {"classes": {"labelled": _LABELLED}, "sources": {CORPUS: listed}}
    service.data.with_name(f"{service.data.name}.yaml").write_text(yaml.safe_dump(config))
    service.client.reload()
    service.client.sync(CORPUS)
    times = _times_ms(bench, service, size, _RATES[0], bench.size(7, 3))
    work = f"The same through `sql`, the slowest of {len(times)}, {size:,} rows, {_RATES[0]} changing a second"
    yield Figure(work, max(times), "ms", method=f"with an objective of 10 s; p50 {percentile(times, 50):.0f} ms")


def _connect() -> psycopg.Connection[tuple[object, ...]]:
    return psycopg.connect(os.environ[_URL_VARIABLE], autocommit=True)


def _fill(bench: Bench, size: int) -> None:
    rng = random.Random(0)
    with _connect() as connection:
        connection.execute("create table tickets (id int primary key, body text)")
        connection.execute("create publication freshline for table tickets")
        with connection.cursor().copy("copy tickets from stdin") as copy:
            for number in range(size):
                copy.write_row((number, f"{rng.choice(bench.sentences)} Case {number}."))
        connection.execute("analyze tickets")


def _await_scan(service: Service) -> None:
    wait_until(lambda: service.client.status().sources[CORPUS].watermark, "the first scan", _LOADING_S, 5)


def _whole_table_s(service: Service) -> float:
    """One row gets a new text, and the others the one that they had."""
    with _connect() as connection:
        connection.execute("update tickets set body = case id when 0 then 'Rewritten wholesale.' else body end")
    started = time.monotonic()

    def is_served() -> bool:
        return any("wholesale." in each.text for each in service.client.search("wholesale", rerank=False).evidence)

    wait_until(is_served, "a search to return the transaction", _LOADING_S, 0.5)
    return time.monotonic() - started


def _times_ms(bench: Bench, service: Service, size: int, rate: int, edits: int) -> list[float]:
    with _connect() as connection, _changing(bench, size, rate):

        def write(text: str) -> None:
            connection.execute("update tickets set body = %s where id = 0", [text])

        until = time.monotonic() + _PHASE_S
        texts = (text for at, text in enumerate(bench.sentences[:edits]) if at < 5 or time.monotonic() < until)
        return edit_times_ms(service.client, write, texts, _POLL_S, _LOADING_S)


@contextmanager
def _changing(bench: Bench, size: int, rate: int) -> Iterator[None]:
    """Each changed row gets a new text, on a schedule that does not wait for the service."""
    stopped, rng = threading.Event(), random.Random(rate)
    update = "update tickets set body = %s || ' Case ' || id || '.' where id = any(%s)"

    def change() -> None:
        with _connect() as connection:
            for due in count(time.monotonic(), 1 / _COMMITS_PER_S):
                if stopped.wait(due - time.monotonic()):
                    return
                ids = rng.sample(range(1, size), rate // _COMMITS_PER_S)
                connection.execute(update, [rng.choice(bench.sentences), ids])

    (thread := threading.Thread(target=change)).start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()
