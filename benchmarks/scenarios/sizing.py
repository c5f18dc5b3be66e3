"""The unit costs from which a cluster is sized."""

from collections.abc import Iterator
from itertools import islice

from benchmarks.harness.bench import AMPLE_MS, CORPUS, Bench
from benchmarks.harness.figures import Figure
from benchmarks.harness.timing import timed
from freshline.client import Client
from freshline_core.evaluation import Document, load

_DEPLOYMENTS = ("Gateway", "Reranker")
_SEARCHES = {
    "without reranking": (300, {"rerank": False}),
    "at the default budget": (100, {}),
    "with time for both rerankers": (30, {"budget_ms": AMPLE_MS}),
}


def run(bench: Bench) -> Iterator[Figure]:
    count = bench.size(300, 10)
    with bench.loaded() as service:
        client, (searches, queries) = service.client, bench.warmed(service)
        for kind, (searched, options) in _SEARCHES.items():
            before = {name: service.cpu_s(f"freshline:{name}") for name in _DEPLOYMENTS}
            replies = searches.in_turn(islice(queries, min(searched, count)), **options)
            for name in _DEPLOYMENTS if options.get("rerank", True) else _DEPLOYMENTS[:1]:
                cpu_ms = 1_000 * (service.cpu_s(f"freshline:{name}") - before[name]) / len(replies)
                yield Figure(f"CPU for a query {kind}, {name}", cpu_ms, "ms", method=f"{len(replies)} of the main set")

        # Another title gives every passage a new vector.
        retitled = [Document(id=each.id, title=f"Re: {each.title}", text=each.text) for each in bench.documents[:count]]
        before_s = service.cpu_s()
        load(client, "retitled", retitled)
        cpu_ms = 1_000 * (service.cpu_s() - before_s) / client.status().sources["retitled"].passages_embedded
        yield Figure("CPU for a passage", cpu_ms, "ms", method=f"all processes, to load and embed {count} documents")

        _commit_rate(client, 1, 2)  # The first write starts the owner.
        for size, batches in ((1, count), (bench.size(1_000, 10), 5)):
            rate = _commit_rate(client, size, batches)
            yield Figure(
                f"Documents committed, {size:,} a request", rate, "/s", method="one client; the same short text"
            )


def _commit_rate(client: Client, size: int, batches: int) -> float:
    def send(batch: int) -> None:
        ids = (f"{size}-{batches}-{batch}-{number}" for number in range(size))
        client.send(CORPUS, ({"op": "upsert", "id": id, "text": "The ferry leaves at nine."} for id in ids))

    return size * batches / sum(timed(send, batch)[1] for batch in range(batches))
