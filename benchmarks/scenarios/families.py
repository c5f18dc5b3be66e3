"""What choosing an edition costs: in a large family, and among many documents that only look alike.

Also what reading the marks adds to a load. That is by the document, whatever the size of the index.
"""

import random
from collections.abc import Callable, Iterator
from typing import Any
from unittest.mock import patch

from benchmarks.harness.bench import AMPLE_MS, CORPUS, EMBEDDER, Bench
from benchmarks.harness.figures import Figure, Target, growth
from benchmarks.harness.load import latency_ms
from benchmarks.harness.offline import offline
from benchmarks.harness.service import freshline_up
from benchmarks.harness.timing import timed
from freshline_core.editions.stored import Stored
from freshline_core.models import Embedder
from freshline_core.shards.changes import Content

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
    yield from _load_shares(bench)


def _load_shares(bench: Bench) -> Iterator[Figure]:
    """Documents of ten passages, as in `scale`, on one core."""
    rng, count = random.Random(0), bench.size(3_000, 20)
    pages = [[" ".join(rng.choices(bench.sentences, k=3)) for _ in range(10)] for _ in range(count + 1)]
    documents = {str(number): Content("\f".join(each)) for number, each in enumerate(pages)}
    spent_s, of = 0.0, Stored.of

    def timed_marks(*arguments: Any) -> Stored:
        nonlocal spent_s
        marks, seconds = timed(of, *arguments)
        spent_s += seconds
        return marks

    with offline(bench.folder()) as core:
        core.fill("warm", [dict([documents.popitem()])])
        with patch.object(Stored, "of", timed_marks):
            total_s = timed(core.fill, "default", [documents])[1]
    embedder, sample = Embedder(EMBEDDER), [text for each in pages[:20] for text in each]
    model_s = timed(lambda: [embedder.passages([text]) for text in sample])[1] * 10 * count / len(sample)
    method = f"{10 * count:,} passages; the model's time is from {len(sample)} of them"
    for work, rest_s in (("with vectors that cost nothing", 0), ("until it is embedded", model_s)):
        added = spent_s / (total_s + rest_s - spent_s)
        yield Figure(f"What edition marks add to a load, {work}", added, "", Target("at most", 0.1), method=method)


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
