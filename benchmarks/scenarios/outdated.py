"""How often outdated text is presented as current, when a real history arrives as an unreliable source sends it."""

import time
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from benchmarks.harness.bench import AMPLE_MS, Bench, isolated
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.service import freshline_up
from benchmarks.harness.stream import DELETING, LATE, REPEATED, Event, Turn, in_order, unreliable
from benchmarks.scenarios.histories import read_histories
from freshline.client import Client

_PEERS = {"LangChain": "peers.langchain:responses", "LlamaIndex": "peers.llamaindex:responses"}
_ONE_DOCUMENT_IN = 20
_LIMIT_S = 3
_SILENCE_S = 4 * _LIMIT_S
_K = 3
_NONE = Target("at most", 0)

Passages = list[tuple[str, str]]
"""A response: each passage's document and text."""


class _Asked(NamedTuple):
    turn: int
    at: float
    answer_id: str
    passages: Passages


class _Run(NamedTuple):
    """Freshline's. The peers have no clock, so their responses are judged by its times."""

    turns: list[Turn]
    happened_at: list[float]
    asked: list[_Asked]
    applied: list[list[Event]]


def run(bench: Bench) -> Iterator[Figure]:
    if not (histories := read_histories(bench, _ONE_DOCUMENT_IN)):
        return
    with freshline_up(bench.folder()) as service:
        runs = {name: _replay(service.client, name, unreliable(history)) for name, history in histories.items()}
        reported = _feed(service.client)
    streams = [stream for each in runs.values() for stream in (each.turns, in_order(each.turns))]
    theirs = {peer: iter(isolated(function, streams, _K)) for peer, function in _PEERS.items()}
    for name, ours in runs.items():
        responses = [each.passages for each in ours.asked]
        changes = sum(len(turn.happened) for turn in ours.turns[1:])
        method = (
            f"{len(responses)} questions over {changes} changes to 1 document "
            f"in {_ONE_DOCUMENT_IN}; {LATE:.0%} of events late and {REPEATED:.0%} repeated, a delete in {DELETING:.0%} "
            f"of commits, {_SILENCE_S} s of silence; limit {_LIMIT_S} s; top {_K}"
        )
        beyond, within = _outdated(ours, responses)
        for peer, results in theirs.items():
            for setup in (peer, f"{peer} behind a revision filter"):
                their_responses = next(results)
                their_beyond, their_within = _outdated(ours, their_responses)
                silent = their_responses.count([])
                yield Figure(
                    f"Outdated past the limit, {name}", beyond, "", _NONE, Baseline(setup, their_beyond), method
                )
                yield Figure(f"Outdated within the limit, {name}", within, "", None, Baseline(setup, their_within))
                yield Figure(f"Abstentions, {name}", responses.count([]), "", None, Baseline(setup, silent))
        changed, near = _changed_since(ours)
        named = reported & {each.answer_id for each in ours.asked}
        yield Figure(f"Feed: answers missed, {name}", len(changed - named), "", _NONE, None, f"of {len(changed)}")
        yield Figure(f"Feed: answers named wrongly, {name}", len(named - near), "", _NONE, None, f"of {len(named)}")


def _replay(client: Client, source: str, turns: list[Turn]) -> _Run:
    client.create_source(source)
    replayed, offset = _Run(turns, [], [], []), 0
    for number, turn in enumerate(turns):
        read_at = datetime.now(UTC)
        replayed.happened_at.append(time.monotonic())
        offset += len(turn.happened)
        results = client.send(source, map(_wire, turn.delivered)).results if turn.delivered else []
        replayed.applied.append([e for e, it in zip(turn.delivered, results, strict=True) if it.outcome == "applied"])
        if turn.is_silent:
            time.sleep(_SILENCE_S / sum(each.is_silent for each in turns))
        else:
            client.heartbeat(source, read_at, offset=offset or None)
        for question in turn.questions:
            at = time.monotonic()
            found = client.search(
                question, k=_K, sources=[source], max_staleness_s=_LIMIT_S, budget_ms=AMPLE_MS, rerank=False
            )
            replayed.asked.append(
                _Asked(number, at, found.answer_id, [(each.id, each.text) for each in found.evidence])
            )
    return replayed


def _wire(event: Event) -> dict[str, Any]:
    revision, (id, path, text) = event
    content = {"op": "upsert", "uri": path, "text": text} if text else {"op": "delete"}
    return {"id": id, "revision": revision, "offset": revision, **content}


def _feed(client: Client) -> set[str]:
    named, page = set[str](), client.outdated()
    while page.answers:
        named.update(each.answer_id for each in page.answers)
        page = client.outdated(page.next_cursor)
    return named


def _outdated(ours: _Run, responses: list[Passages]) -> tuple[int, int]:
    """How many responses hold text that its source had dropped for longer than the limit, and how many for less."""
    revisions: defaultdict[str, list[tuple[int, str]]] = defaultdict(list)
    for number, turn in enumerate(ours.turns):
        for _, edit in turn.happened:
            revisions[edit.id].append((number, " ".join((edit.text or "").split())))

    def wrong_for_s(asked: _Asked, id: str, passage: str) -> float:
        lines, since = [" ".join(line.split()) for line in passage.splitlines()], asked.at
        for number, text in reversed(revisions[id]):
            if number <= asked.turn:
                if all(line in text for line in lines):
                    return asked.at - since
                since = ours.happened_at[number]
        raise RuntimeError(f"a passage of {id} is in none of its revisions")

    ages_s = [
        max((wrong_for_s(asked, *each) for each in passages), default=0)
        for asked, passages in zip(ours.asked, responses, strict=True)
    ]
    return sum(age_s > _LIMIT_S for age_s in ages_s), sum(0 < age_s <= _LIMIT_S for age_s in ages_s)


def _changed_since(ours: _Run) -> tuple[set[str], set[str]]:
    """The answers with a passage that a later revision lacks; and those, too, whose passage's lines were edited."""
    changed, near = set(), set()
    for asked in ours.asked:
        then = {event.edit.id: event.edit.text for turn in ours.applied[: asked.turn + 1] for event in turn}
        later = [event.edit for turn in ours.applied[asked.turn + 1 :] for event in turn]
        for id, passage in asked.passages:
            before, texts = f"\n{then[id]}\n", [f"\n{edit.text or ''}\n" for edit in later if edit.id == id]
            for piece in [passage] if passage in before else passage.splitlines():  # A table's header stands apart.
                start = before.index(piece)
                lines = before[before.rindex("\n", 0, start + 1) : before.index("\n", start + len(piece)) + 1]
                changed |= {asked.answer_id for text in texts if piece not in text}
                near |= {asked.answer_id for text in texts if lines not in text}
    return changed, near
