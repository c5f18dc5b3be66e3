"""Real edit histories, a commit at a time and each until it is embedded, beside LangChain and LlamaIndex."""

from collections.abc import Iterator

from benchmarks.harness.bench import Bench, isolated
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.history import Edit, History, read_history
from benchmarks.harness.service import freshline_up
from benchmarks.harness.timing import timed
from freshline.client import Client

_PEERS = {"LangChain": ("peers.langchain:replay_seconds", 3), "LlamaIndex": ("peers.llamaindex:replay_seconds", 8)}
_ONE_DOCUMENT_IN = 40
_QUICK_CHARS = 3_000


def read_histories(bench: Bench, one_in: int) -> dict[str, History]:
    histories = {folder.name: read_history(folder, one_in) for folder in sorted(bench.data.glob("history-*"))}
    return {name: _shortened(history) if bench.quick else history for name, history in histories.items()}


def run(bench: Bench) -> Iterator[Figure]:
    if not (histories := read_histories(bench, _ONE_DOCUMENT_IN)):
        return
    with freshline_up(bench.folder()) as service:
        ours = [_replay(service.client, name, history) for name, history in histories.items()]
    for peer, (function, lead) in _PEERS.items():
        theirs = isolated(function, list(histories.values()))
        for (name, history), our_s, their_s in zip(histories.items(), ours, theirs, strict=True):
            changes = sum(map(len, history.commits))
            method = f"all {changes} changes, in {len(history.commits)} commits, to 1 document in {_ONE_DOCUMENT_IN}"
            yield Figure(f"Edits embedded, {name}", our_s, "s", Target("faster", lead), Baseline(peer, their_s), method)


def _replay(client: Client, source: str, history: History) -> float:
    def apply(edits: list[Edit]) -> None:
        results = client.send(source, map(_event, edits), wait="embedded").results
        if refused := [result for result in results if result.outcome not in ("applied", "duplicate")]:
            raise RuntimeError(f"a change was not applied: {refused[0]}")

    client.create_source(source, class_="static")
    apply([*history.base, Edit("warm-up", "warm-up", "This starts the source's owner, even if the base is empty.")])
    return sum(timed(apply, commit)[1] for commit in history.commits)


def _event(edit: Edit) -> dict[str, str]:
    if edit.text is None:
        return {"op": "delete", "id": edit.id}
    return {"op": "upsert", "id": edit.id, "uri": edit.path, "text": edit.text}


def _shortened(history: History) -> History:
    def cut(edits: list[Edit]) -> list[Edit]:
        return [edit._replace(text=edit.text and edit.text[:_QUICK_CHARS]) for edit in edits]

    return History(cut(history.base), [*map(cut, history.commits[:5])])
