"""Searches at the default budget with the rerankers on a GPU, beside the same on CPUs. Nothing without a GPU."""

from collections.abc import Iterator
from statistics import fmean

from benchmarks.harness.bench import Bench, isolated
from benchmarks.harness.figures import Baseline, Figure
from benchmarks.harness.load import latency_ms, share
from freshline_core.evaluation.report import ndcg


def run(bench: Bench) -> Iterator[Figure]:
    if gpu := isolated("peers.bulk_encoder:gpu"):
        on_gpu, on_cpus = _measured(bench, "cuda"), _measured(bench, "cpu")
        for (work, unit), value in on_gpu.items():
            yield Figure(f"{work}, reranking on {gpu}", value, unit, None, Baseline("on CPUs", on_cpus[work, unit]))


def _measured(bench: Bench, device: str) -> dict[tuple[str, str], float]:
    questions = [question for question in bench.collection.questions if question.gains]
    with bench.loaded(reranker={"device": device}) as service:
        load = bench.warmed(service)[0]
        replies = load.in_turn([each.text for each in questions], k=10, max_per_document=1, min_relevance=0)
    rankings = ([evidence["id"] for evidence in reply.result()["evidence"]] for reply in replies)
    return {
        ("Query p50", "ms"): latency_ms(replies, 50),
        ("Query p95", "ms"): latency_ms(replies, 95),
        ("Replies with no stage cut short", "%"): share(replies, lambda reply: reply.is_whole),
        ("nDCG@10", ""): fmean(ndcg(ids, each.gains) for ids, each in zip(rankings, questions, strict=True)),
    }
