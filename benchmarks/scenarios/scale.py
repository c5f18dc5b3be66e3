"""A million passages, with mixed vectors."""

import random
from collections.abc import Iterator
from contextlib import closing
from itertools import islice, product
from statistics import fmean, median

from benchmarks.harness.bench import AMPLE_MS, CORPUS, Bench
from benchmarks.harness.edits import edit_times_ms, pushing
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.load import Load, Reply, latency_ms
from benchmarks.harness.mixed import TEAMS, VISIBLE_ONE_IN, Mixture
from benchmarks.harness.service import Service
from benchmarks.harness.timing import timed
from freshline_core.config import Config
from freshline_core.index.publishing.compaction import compact
from freshline_core.index.segments.manifest import get_catalog
from freshline_core.ledger.answers import log
from freshline_core.ledger.ledger import Ledger
from freshline_core.storage import open_store

_DEPTH, _FAMILIES = 10, 100
_GATEWAY = "freshline:Gateway"
_SEARCH = {"rerank": False, "min_relevance": 0, "budget_ms": AMPLE_MS}


def run(bench: Bench) -> Iterator[Figure]:
    small = Mixture(bench, bench.size(10_000, 200))
    large = Mixture(bench, bench.passages or bench.size(1_000_000, 2_000))
    with small.served() as service:
        bench.warmed(service)
        small_edit = Baseline(f"{small.passages:,} passages", _edit_ms(bench, service))
        small_gb = service.memory_gb(_GATEWAY)
        small_erasure = Baseline(f"{small.passages:,} passages", _erasure_s(service))

    size = f"{large.passages:,} passages"
    with large.served() as service:
        yield Figure(f"Start to ready, {size}", service.ready_s, "s", Target("at most", 20))
        load, queries = bench.warmed(service)
        for group in VISIBLE_ONE_IN:
            yield from _searches(service, load, large, group, list(islice(queries, bench.size(100, 10))))
        yield from _callers(load, list(islice(queries, 2 * bench.size(100, 10))), size)
        yield _editions(service, load, list(islice(queries, 2 * bench.size(100, 10))), size)
        edit_ms = _edit_ms(bench, service)
        yield Figure(f"Edit sent to returned, p50, {size}", edit_ms, "ms", Target("within", 2), small_edit)
        yield Figure(f"Memory, {size}", service.memory_gb(), "GB", Target("at most", 6), method="PSS of all processes")
        each = (service.memory_gb(_GATEWAY) - small_gb) * 1e9 / (large.passages - small.passages)
        yield Figure("Index memory, each passage", each, "bytes", method="from the growth between the two sizes")
        on_disk = sum(file.stat().st_size for file in service.data.glob("segments/*/*")) / large.passages
        yield Figure("Segment files, each passage", on_disk, "bytes")
        yield _rewritten(service, bench.sentences[:60], size)
        yield Figure(f"An erasure until purged, {size}", _erasure_s(service), "s", None, small_erasure)


def _callers(load: Load, queries: list[str], size: str) -> Iterator[Figure]:
    """The two kinds take turns, so that neither has the quieter machine."""
    rng, same, different = random.Random(0), [], []

    def caller() -> list[str]:
        return ["group:tenth", *(f"team:{team}" for team in rng.sample(range(TEAMS), 20)), f"user:{rng.random()}"]

    one = caller()
    for first, second in zip(queries[::2], queries[1::2], strict=True):
        same += load.in_turn([first], principals=one, **_SEARCH)
        different += load.in_turn([second], principals=caller(), **_SEARCH)
    work, method = f"Query p50, {size}, a different caller each time", "each has a group and 20 of 1,000 teams"
    baseline = Baseline("one caller", latency_ms(same, 50))
    yield Figure(work, latency_ms(different, 50), "ms", Target("within", 1.15), baseline, method)
    yield Figure(work, latency_ms(different, 50), "ms", Target("at most", 14), method="the same")


def _editions(service: Service, load: Load, queries: list[str], size: str) -> Figure:
    """Where no document has a mark nothing is looked up, so some are added. The two settings take turns."""
    for number, edition in product(range(_FAMILIES), ("2021", "2025")):
        service.client.upsert(CORPUS, f"Policy {number} {edition}.md", f"Rule {number} holds from {edition}.")
    replies: dict[str, list[Reply]] = {"on": [], "off": []}
    for turn, setting in enumerate(["on", "off", "off", "on"] * 2):
        service.client.create_source(CORPUS, editions=setting)
        replies[setting] += load.in_turn(queries[turn::8], **_SEARCH)[1:]
    baseline, method = Baseline("editions: off", latency_ms(replies["off"], 50)), f"with {_FAMILIES} families of two"
    return Figure(
        f"Query p50 with editions, {size}", latency_ms(replies["on"], 50), "ms", Target("within", 1.1), baseline, method
    )


def _rewritten(service: Service, texts: list[str], size: str) -> Figure:
    config = Config(data=service.data)
    with closing(Ledger.open(config)) as ledger:
        before = {file.name for file in get_catalog(ledger, "default").files}
        for text in texts:
            service.client.upsert(CORPUS, "0", text)
        after = {file.name for file in compact(ledger, open_store(config), "default").files}
    method = f"of {len(before)}, counted after a compaction"
    return Figure(
        f"Segments rewritten by sixty edits, {size}", len(before - after), "", Target("at most", 1), method=method
    )


def _searches(service: Service, load: Load, mixture: Mixture, group: str, queries: list[str]) -> Iterator[Figure]:
    replies = load.in_turn(queries, principals=[group], **_SEARCH)
    scope = f"{mixture.passages:,} passages, {100 / VISIBLE_ONE_IN[group]:g}% visible"
    method = "no reranking; a passage is three real sentences, and its vector the mean of theirs"
    yield Figure(f"Query p50, {scope}", latency_ms(replies, 50), "ms", Target("at most", 14), method=method)

    with closing(Ledger.open(Config(data=service.data))) as ledger:
        found = [log.load(ledger, "default", reply.result()["answer_id"]).candidates for reply in replies]
    exact = mixture.nearest(queries, group, _DEPTH)
    recalls = [len(best.intersection(candidates)) / len(best) for best, candidates in zip(exact, found, strict=True)]
    method = f"the exact {_DEPTH} nearest that are among the candidates, over {len(queries)} queries"
    yield Figure(f"Recall@{_DEPTH}, {scope}", fmean(recalls), "", Target("at least", 0.98), method=method)


def _erasure_s(service: Service) -> float:
    client = service.client
    return timed(lambda: client.wait_until_purged(str(client.erase(CORPUS, "7").erasure_id)))[1]


def _edit_ms(bench: Bench, service: Service) -> float:
    client = service.client
    return median(edit_times_ms(client, pushing(client, CORPUS), bench.sentences[: bench.size(42, 6)]))
