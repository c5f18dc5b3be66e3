"""A backfill job, from files to committed vectors, beside `SentenceTransformer.encode` on the same passages.

Both use the GPU where torch finds one. Without one the corpus is small, so starting the job weighs heavily.
"""

from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from itertools import chain
from multiprocessing import get_context

from benchmarks.harness.backfill import Backfill
from benchmarks.harness.bench import EMBEDDER, Bench, isolated
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.service import freshline_up
from freshline_core.text.passages import Splitter, indexed_text

_splitter = cache(Splitter)


def run(bench: Bench) -> Iterator[Figure]:
    gpu = isolated("peers.bulk_encoder:gpu")
    backfill = Backfill(bench, bench.size(8_000 if gpu else 30, 2), sentences_each=100)
    with freshline_up(bench.folder(), backfill.sources) as service:
        bench.warmed(service)
        rate = backfill.passages_per_s(service)

    another = Backfill(bench, len(backfill.texts), sentences_each=100)
    with freshline_up(bench.folder(), another.sources) as service:
        bench.warmed(service)
        first_s = another.first_vector_s(service)
    yield Figure("A job's first vector", first_s, "s", Target("at most", 8), method="with the real embedder")

    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        passages = [*chain.from_iterable(pool.map(_passages, backfill.texts, chunksize=100))]
    method = f"{len(passages):,} passages on {gpu or 'CPUs'}; ours from the job's submission, the other's model loaded"

    def peer(name: str, tuned: bool) -> Baseline:
        seconds = isolated("peers.bulk_encoder:seconds", passages, tuned)
        return Baseline(f"SentenceTransformer.encode with {name}", len(passages) / seconds)

    work = "Passages backfilled"
    yield Figure(work, rate, "/s", Target("ahead", 2) if gpu else None, peer("its defaults", False), method)
    if gpu:
        yield Figure(work, rate, "/s", None, peer("half precision and batches of 512", True), "the same")
        cosine = isolated("peers.bulk_encoder:agreement", passages[:500])
        yield Figure("The GPU's vectors against the CPU's", cosine, "", Target("at least", 0.98), method="mean cosine")


def _passages(text: str) -> list[str]:
    return [indexed_text(None, each.heading, each.text) for each in _splitter(EMBEDDER).split(None, text)]
