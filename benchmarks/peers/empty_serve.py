"""The floor of serving: a Serve handler that does nothing, on the same Ray as Freshline's."""

import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.harness.service import Server, serving
from freshline.client.discovery import announce
from freshline_cluster.launcher import local_ray


@contextmanager
def empty_serve(data: Path) -> Iterator[Server]:
    with serving([sys.executable, "-m", "benchmarks.peers.empty_serve", str(data)], data) as server:
        yield server


def _serve(data: Path) -> None:
    with local_ray(data, 0) as runtime:
        from ray import serve

        @serve.deployment(ray_actor_options={"num_cpus": 0}, max_ongoing_requests=100)
        async def empty() -> dict[str, object]:
            return {"status": "evidence-ready", "degraded": []}

        serve.run(empty.bind())
        with announce(data, f"http://127.0.0.1:{runtime.port}"):
            signal.pause()


if __name__ == "__main__":
    _serve(Path(sys.argv[1]))
