"""How busy a backfill job keeps a hosted embedder that takes 100 ms over each request."""

from collections.abc import Iterator

from benchmarks.harness.backfill import Backfill
from benchmarks.harness.bench import Bench
from benchmarks.harness.endpoint import hosted_models, most_at_once
from benchmarks.harness.figures import Figure, Target
from benchmarks.harness.service import freshline_up

_LATENCY_S = 0.1
_CONCURRENCY = 4


def run(bench: Bench) -> Iterator[Figure]:
    backfill = Backfill(bench, bench.size(4_000, 500), sentences_each=100)
    with hosted_models(_LATENCY_S) as endpoint:
        embedding = {"url": endpoint.url, "model": "stand-in", "concurrency": _CONCURRENCY}
        with freshline_up(bench.folder(), backfill.sources, embedding=embedding, reranker={"model": None}) as service:
            endpoint.exchanges.clear()
            rate = backfill.passages_per_s(service)
    batches = [each for each in endpoint.exchanges if len(each.body["input"]) > 2]  # Not checks or canaries.
    seconds = max(each.ended for each in batches) - min(each.began for each in batches)
    busy = 100 * len(batches) * _LATENCY_S / (_CONCURRENCY * seconds)
    method = f"{len(batches):,} requests of 100 ms, {_CONCURRENCY} at a time, from the first to the last"
    yield Figure("A hosted embedder is busy during a backfill", busy, "%", Target("at least", 80), method=method)
    yield Figure("Its most requests at once", most_at_once(batches), "", method=f"`concurrency` is {_CONCURRENCY}")
    yield Figure("Passages backfilled through it", rate, "/s", method="from the job's submission")
