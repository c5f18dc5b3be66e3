"""What the service costs while nothing happens, beside Ray alone."""

import time
from collections.abc import Iterator

from benchmarks.harness.bench import Bench
from benchmarks.harness.figures import Figure, Target
from benchmarks.harness.service import freshline_up
from benchmarks.harness.timing import wait_until
from benchmarks.peers.empty_serve import empty_serve


def run(bench: Bench) -> Iterator[Figure]:
    # The full window is the interval of the canaries, so it holds one of every source, and ten scans of each.
    count, window_s, settle_s = bench.size((50, 600, 5), (3, 2, 1))
    sources = {}
    for number, text in enumerate(bench.sentences[:count]):
        folder = bench.folder()
        (folder / "note.md").write_text(text)
        sources[f"folder-{number}"] = {"kind": "folder", "path": str(folder)}

    with freshline_up(bench.folder(), sources) as service:
        yield Figure(f"Start to ready, {count} sources", service.ready_s, "s", Target("at most", 20))

        def is_settled() -> bool:
            statuses = service.client.status().sources.values()
            return all(each.documents and not (each.scanning or each.vectors_pending) for each in statuses)

        wait_until(is_settled, "every source to be indexed", timeout_s=300, poll_s=1)
        time.sleep(settle_s)
        cores, memory_gb = service.cores_used(window_s), service.memory_gb()
    with empty_serve(bench.folder()) as ray:
        time.sleep(settle_s)
        ray_cores, ray_gb = ray.cores_used(max(window_s / 20, 1)), ray.memory_gb()

    method = f"PSS of all processes; Ray with an empty handler takes {ray_gb:.2f} GB"
    yield Figure(f"Idle memory, {count} watched folders", memory_gb, "GB", Target("at most", 3.5), method=method)
    method = f"over {window_s} s, soon after the first scans; Ray with an empty handler uses {ray_cores:.2f}"
    yield Figure("Idle CPU above Ray's", cores - ray_cores, "cores", Target("at most", 0.1), method=method)
