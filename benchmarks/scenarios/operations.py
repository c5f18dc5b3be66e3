"""Everything else that a user waits for, at the usual size and at ten times it."""

import os
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import partial
from itertools import islice
from statistics import median
from typing import Any

import httpx

from benchmarks.harness.bench import AMPLE_MS, CORPUS, Bench
from benchmarks.harness.figures import Figure, growth
from benchmarks.harness.load import Load, latency_ms
from benchmarks.harness.mixed import TEAMS, Mixture
from benchmarks.harness.service import FRESHLINE, Service
from benchmarks.harness.timing import elapsed_ms, median_ms
from freshline.client import Client

_REPEATS = 15
_SEARCH: dict[str, Any] = {"rerank": False, "min_relevance": 0, "budget_ms": AMPLE_MS}


def run(bench: Bench) -> Iterator[Figure]:
    sizes = bench.size((10_000, 100_000), (200, 2_000))
    small, large = (dict(_times_ms(bench, Mixture(bench, size))) for size in sizes)
    for work in small:
        yield growth(work, sizes, "passages", (small[work], large[work]))


def _times_ms(bench: Bench, mixture: Mixture) -> Iterator[tuple[str, float]]:
    with mixture.served() as service:
        client, (load, queries) = service.client, bench.warmed(service)
        before_edits = datetime.now(UTC)
        # The history grows with the corpus, so that it too is measured at ten times its size.
        revisions = islice(queries, mixture.documents // 10)
        client.send(CORPUS, ({"op": "upsert", "id": "0", "text": text} for text in revisions), wait="embedded")
        yield from _searches(load, queries, before_edits)
        yield from _reads(client, queries)
        yield from _changes(client, queries, before_edits)
        yield from _talk(service, queries)
        yield from _audits(client, queries)
        yield from _commands(service, queries)
        yield "Erasure until purged", elapsed_ms(_erase, client, "1")
    for command in ("verify", "rebuild"):
        yield f"freshline {command}", elapsed_ms(_command, service, command)


def _searches(load: Load, queries: Iterator[str], as_of: datetime) -> Iterator[tuple[str, float]]:
    def p50_ms(*variants: dict[str, Any]) -> float:
        replies = [load.in_turn([next(queries)], **_SEARCH | options)[0] for options in variants]
        return latency_ms(replies, 50)

    # Filters and principals differ each time, or their mask would be cached.
    numbers = range(_REPEATS)
    yield "Search", p50_ms(*({} for _ in numbers))
    yield "First search as of a time", p50_ms({"as_of": as_of})
    yield "Later searches as of that time", p50_ms(*({"as_of": as_of} for _ in numbers))
    filters = ({"year": {"gte": 2000 + n}, "shelf": ["s0", f"s{n + 1}"]} for n in numbers)
    yield "Filtered search", p50_ms(*({"filters": each} for each in filters))
    teams = ([f"team:{team}" for team in range(n, n + TEAMS)] for n in numbers)
    yield f"Search with {TEAMS:,} principals", p50_ms(*({"principals": each} for each in teams))


def _reads(client: Client, queries: Iterator[str]) -> Iterator[tuple[str, float]]:
    page: dict[str, Any] = {"filters": {}, "sort": ["-year"], "count": True, "facets": ["year", "shelf"]}
    yield "Answer", median_ms(client.answer, islice(queries, 5))
    yield "A whole document", median_ms(lambda number: client.document(CORPUS, str(number)), range(3, 3 + _REPEATS))
    yield "A sorted page with facets", median_ms(lambda _: client.search(**page), range(_REPEATS))


def _changes(client: Client, queries: Iterator[str], since: datetime) -> Iterator[tuple[str, float]]:
    yield "The latest changes", median_ms(lambda _: client.changes(), range(5))
    yield "Changes about a subject", median_ms(client.changes, islice(queries, 5))
    yield "The same since a time", median_ms(partial(client.changes, since=since), islice(queries, 5))
    yield "An answer about a change", median_ms(lambda it: client.answer(f"What changed in {it}"), islice(queries, 5))
    yield "Conflicts", median_ms(lambda _: client.conflicts(), range(3))


def _talk(service: Service, queries: Iterator[str]) -> Iterator[tuple[str, float]]:
    headers = {"Authorization": f"Bearer {service.token}"}
    with httpx.Client(base_url=service.url, headers=headers, timeout=60, trust_env=False) as http:

        def chat(text: str, **options: Any) -> None:
            messages = [{"role": "user", "content": each} for each in (text, "And in mice?")]
            body = {"model": "freshline", "messages": messages, **options}
            http.post("/v1/chat/completions", json=body).raise_for_status()

        yield "A follow-up in a chat", median_ms(chat, islice(queries, 5))
        yield "The same, streamed", median_ms(partial(chat, stream=True), islice(queries, 5))


def _commands(service: Service, queries: Iterator[str]) -> Iterator[tuple[str, float]]:
    """The models remember the question, so that the time of `ask` is the command's own."""
    question = next(queries)
    answer_id = service.client.answer(question).answer_id
    for name, *arguments in (
        ("ask", question),
        ("search", "--facet=shelf", "--count"),
        ("show", CORPUS, "3"),
        ("check", answer_id),
        ("status",),
        ("changes",),
        ("conflicts",),
    ):
        yield f"freshline {name}", median(elapsed_ms(_command, service, name, *arguments) for _ in range(3))


def _audits(client: Client, queries: Iterator[str]) -> Iterator[tuple[str, float]]:
    answers = [client.search(query, **_SEARCH).answer_id for query in islice(queries, _REPEATS)]
    client.delete(CORPUS, "2")  # A replay then has to go back to an earlier state.
    yield "Replay", median_ms(client.replay, answers)
    yield "Check of an answer", median_ms(client.check, answers)
    yield "A page of outdated answers", median_ms(lambda _: client.outdated(), range(_REPEATS))
    yield "A page of history", median_ms(lambda _: client.history(CORPUS, "0"), range(_REPEATS))
    yield "Status", median_ms(lambda _: client.status(), range(_REPEATS))


def _erase(client: Client, id: str) -> None:
    client.wait_until_purged(str(client.erase(CORPUS, id).erasure_id))


def _command(service: Service, name: str, *arguments: str) -> None:
    command = [*FRESHLINE, name, f"--data={service.data}", *arguments]
    done = subprocess.run(command, env=os.environ | {"FRESHLINE_TOKEN": service.token}, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"freshline {name} failed: {done.stderr or done.stdout}")
