"""Follow-ups: how well they are resolved, and what a history and the chat route cost."""

import json
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import fmean, median
from typing import Any

import httpx

from benchmarks.harness.bench import CORPUS, Bench
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.service import freshline_up
from benchmarks.harness.timing import timed
from freshline_core.evaluation import load, read_collection

_SET = "mtrag-a"


def run(bench: Bench) -> Iterator[Figure]:
    if not (bench.data / _SET).is_dir():
        return
    lines = map(json.loads, (bench.data / _SET / "questions.jsonl").read_text().splitlines())
    turns = [each for each in lines if each["documents"] and each["history"]][:: bench.size(1, 20)]
    with freshline_up(bench.copy(bench.kept(_SET, partial(_load, bench.data / _SET)))) as service:
        bench.warmed(service)
        headers = {"Authorization": f"Bearer {service.token}"}
        with httpx.Client(base_url=service.url, headers=headers, timeout=60, trust_env=False) as http:
            yield from _searches(http, turns)
            yield _chat(http, turns[::6])


def _load(folder: Path, data: Path) -> None:
    with freshline_up(data) as service:
        load(service.client, CORPUS, list(read_collection(folder).documents.values()))


def _searches(http: httpx.Client, turns: list[dict[str, Any]]) -> Iterator[Figure]:
    """For the times, each form is asked again without reranking, when both have their vectors cached."""
    ranks, times = defaultdict(list), defaultdict(list)
    for turn in turns:
        forms = {
            "as typed": {"query": turn["question"]},
            "rewritten": {"query": turn["rewritten"]},
            "history": {"query": turn["question"], "history": turn["history"]},
        }
        for form, body in forms.items():
            ids = [each["id"] for each in http.post("/v1/search", json=body).raise_for_status().json()["evidence"]]
            ranks[form].append(next((rank for rank, id in enumerate(ids, 1) if id in turn["documents"]), 99))
        for form, body in forms.items():
            times[form].append(1_000 * timed(http.post, "/v1/search", json=body | {"rerank": False})[1])
    for work, depth in {"first": 1, "in the top 8": 8}.items():
        shares = {form: fmean(rank <= depth for rank in its) for form, its in ranks.items()}
        for form in ("as typed", "rewritten"):
            baseline, method = Baseline(form, shares[form]), f"{len(turns)} follow-ups, with defaults"
            yield Figure(
                f"Right passage {work}, beside {form}", shares["history"], "", Target("ahead", 1), baseline, method
            )
    baseline, method = Baseline("without", median(times["as typed"])), "no reranking, and the query's vector cached"
    yield Figure("A search with history, p50", median(times["history"]), "ms", Target("within", 1.3), baseline, method)


def _chat(http: httpx.Client, turns: list[dict[str, Any]]) -> Figure:
    added = []
    for turn in turns:
        answer = partial(http.post, "/v1/answer", json={"query": turn["question"], "history": turn["history"]})
        messages = [*turn["history"], {"role": "user", "content": turn["question"]}]
        chat = partial(http.post, "/v1/chat/completions", json={"messages": messages})
        answer().raise_for_status()
        added += [1_000 * (timed(chat)[1] - timed(answer)[1]) for _ in range(3)]
    method = "the same question through both routes, with the models' work cached"
    return Figure("What the chat route adds to an answer, p50", median(added), "ms", Target("at most", 5), None, method)
