"""A backfill job, from files to committed vectors, beside `SentenceTransformer.encode` on the same passages.

Both use the GPU where torch finds one. Without one the corpus is small, so starting the job weighs heavily.
"""

import random
from collections.abc import Iterator

from benchmarks.harness.bench import EMBEDDER, Bench, isolated
from benchmarks.harness.figures import Baseline, Figure, Target
from benchmarks.harness.service import freshline_up
from benchmarks.harness.sources import folder_source, scan
from benchmarks.harness.timing import timed, wait_until
from freshline.client import Client
from freshline.text.passages import Splitter, indexed_text

_SENTENCES_PER_FILE = 100


def run(bench: Bench) -> Iterator[Figure]:
    gpu, folder, chance = isolated("peers.bulk_encoder:gpu"), bench.folder(), random.Random(0)
    files = bench.size(20_000 if gpu else 30, 2)
    texts = [" ".join(chance.choices(bench.sentences, k=_SENTENCES_PER_FILE)) for _ in range(files)]
    with freshline_up(bench.folder(), {"archive": folder_source(folder)}) as service:
        scan(service.client, "archive")
        for number, text in enumerate(texts):
            (folder / f"{number}.txt").write_text(text)
        _, seconds = timed(_backfill, service.client)
        rate = service.client.status().sources["archive"].passages_embedded / seconds

    splitter = Splitter(EMBEDDER)
    passages = [indexed_text(None, each.heading, each.text) for text in texts for each in splitter.split(None, text)]
    method = f"{len(passages):,} passages on {gpu or 'CPUs'}; ours from the job's submission, the other's model loaded"
    for name, peer_s in isolated("peers.bulk_encoder:seconds", passages).items():
        target = Target("ahead", 2) if gpu and name == "its defaults" else None
        peer = Baseline(f"SentenceTransformer.encode with {name}", len(passages) / peer_s)
        yield Figure("Passages backfilled", rate, "/s", target, peer, method)
    if gpu:
        cosine = isolated("peers.bulk_encoder:agreement", passages[:500])
        yield Figure("The GPU's vectors against the CPU's", cosine, "", Target("at least", 0.98), method="mean cosine")


def _backfill(client: Client) -> None:
    job_id = client.backfill("archive").job_id
    wait_until(lambda: client.job(job_id).state not in ("pending", "running"), "the backfill", 3_600, poll_s=0.5)
    if (job := client.job(job_id)).state != "succeeded":
        raise RuntimeError(f"the backfill failed: {job.message}")
