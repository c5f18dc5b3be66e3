"""A whole corpus, until it is searchable and until it is embedded."""

from collections.abc import Iterator

from benchmarks.harness.bench import CORPUS, EMBEDDER, Bench, isolated
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.service import freshline_up
from benchmarks.harness.timing import timed
from benchmarks.peers.rows import Rows, embedding_seconds
from freshline_core.evaluation.loading import send, wait_until_embedded
from freshline_core.text.passages import Splitter, indexed_text


def run(bench: Bench) -> Iterator[Figure]:
    data = bench.folder()
    with freshline_up(data) as service:
        _, searchable_s = timed(send, service.client, CORPUS, bench.documents)
        embedded_s = searchable_s + timed(wait_until_embedded, service.client, CORPUS)[1]
        rate = service.client.status().sources[CORPUS].passages_embedded / embedded_s
        memory_gb = service.memory_gb()
    bench.store(bench.main_set.name, data)
    yield Figure("Memory after a load", memory_gb, "GB", Target("at most", 3.5), method="PSS of all processes")

    rows = Rows.for_timing(bench)
    indexing_s = isolated("peers.lance:indexing_seconds", rows)
    lance = Baseline("LanceDB", embedding_seconds(bench) + indexing_s)
    int8 = Baseline("LanceDB with our encoder", isolated("peers.encoder:embed", rows.texts)[1] + indexing_s)
    method = f"{len(rows.texts):,} documents"
    words = Baseline("LanceDB with no vectors", isolated("peers.lance:words_only_seconds", rows.ids, rows.texts))
    yield Figure("Corpus searchable by its words", searchable_s, "s", None, words, f"{method}; the peer has no ledger")
    method += "; the peer cuts each at the model's window"
    yield Figure("Corpus embedded", embedded_s, "s", Target("faster", 2), lance, method)
    yield Figure("Corpus embedded", embedded_s, "s", None, int8, "the same")

    passages = _sample(_passages(bench), bench.size(400, 24))
    bare = Baseline("the bare int8 loop", len(passages) / isolated("peers.encoder:embed", passages)[1])
    method = f"ours from the first request to the last vector; the other on {len(passages)} of the same passages"
    yield Figure("Passages embedded", rate, "/s", Target("ahead", 0.85), bare, method)


def _passages(bench: Bench) -> list[str]:
    splitter = Splitter(EMBEDDER)
    return [
        indexed_text(document.title, passage.heading, passage.text)
        for document in bench.documents
        for passage in splitter.split(document.title, document.text)
    ]


def _sample(texts: list[str], count: int) -> list[str]:
    return texts[:: max(len(texts) // count, 1)][:count]
