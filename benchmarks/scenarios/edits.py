"""From an edit, sent or saved, to a search that returns it."""

from collections.abc import Iterator

from benchmarks.harness.backfill import Backfill
from benchmarks.harness.bench import CORPUS, Bench, isolated
from benchmarks.harness.edits import edit_times_ms, pushing
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.peers.rows import Rows
from freshline_core.evaluation.report import percentile


def run(bench: Bench) -> Iterator[Figure]:
    texts = bench.sentences[: bench.size(102, 8)]
    peer = isolated("peers.lance:hybrid", Rows.for_timing(bench), texts)
    one_query = Baseline("one LanceDB query", percentile(peer.times_ms, 50))

    backfill, notes = Backfill(bench), bench.folder()
    with bench.loaded({**backfill.sources, "notes": {"kind": "folder", "path": str(notes)}}) as service:
        client = service.client
        bench.warmed(service)
        sent = edit_times_ms(client, pushing(client, CORPUS), texts)
        method = f"{len(sent)} edits of a one-sentence document"
        yield Figure("Edit sent to returned, p95", percentile(sent, 95), "ms", Target("within", 1), one_query, method)
        saved = edit_times_ms(client, (notes / "note.md").write_text, texts[: bench.size(42, 5)])
        method = f"{len(saved)} saves in a watched folder"
        yield Figure("File saved to returned, p95", percentile(saved, 95), "ms", Target("at most", 500), None, method)
        with backfill.running(service):
            busy = edit_times_ms(client, pushing(client, CORPUS), texts)
        yield Figure("Edit sent to returned during a backfill, p95", percentile(busy, 95), "ms", Target("at most", 250))
