"""What choosing an edition costs: in a large family, and among many documents that only look alike."""

from collections.abc import Callable, Iterator

from benchmarks.harness.bench import AMPLE_MS, CORPUS, Bench
from benchmarks.harness.figures import Figure, growth
from benchmarks.harness.load import latency_ms
from benchmarks.harness.offline import offline
from benchmarks.harness.service import freshline_up
from freshline.shards.changes import Content

_BATCH = 1_000
_Document = Callable[[int], tuple[str, Content]]


def run(bench: Bench) -> Iterator[Figure]:
    cases = (
        ("editions of one policy", bench.size((100, 1_000), (5, 50)), _edition, "How much is repaid for {} meals?"),
        ("look-alike rows", bench.size((10_000, 100_000), (100, 1_000)), _row, "{} boxes sent to a depot"),
    )
    for noun, sizes, document, question in cases:
        small, large = (_search_ms(bench, size, document, question) for size in sizes)
        yield growth("A search, p50", sizes, noun, (small, large))


def _edition(number: int) -> tuple[str, Content]:
    text = f"Meals are repaid up to {number} pounds a day. Book trains through the travel desk."
    return f"Travel policy v{number + 1}.md", Content(text, title="Travel policy")


def _row(number: int) -> tuple[str, Content]:
    text = f"Version {number % 5 + 1}\n\nOrder {number} of {number % 97} boxes was sent to depot {number % 13}."
    return f"order-{number}", Content(text, title="Order confirmation")


def _search_ms(bench: Bench, size: int, document: _Document, question: str) -> float:
    with offline(data := bench.folder()) as core:
        batches = (range(first, min(first + _BATCH, size)) for first in range(0, size, _BATCH))
        core.fill("default", (dict(map(document, each)) for each in batches))
    with freshline_up(data) as service:
        load, _ = bench.warmed(service)
        replies = load.in_turn(
            map(question.format, range(2, 32)), sources=[CORPUS], rerank=False, min_relevance=0, budget_ms=AMPLE_MS
        )
    if {each["edition"]["state"] for each in replies[0].result()["evidence"]} != {"current"}:
        raise RuntimeError("the evidence is not that which is in force")
    return latency_ms(replies, 50)
