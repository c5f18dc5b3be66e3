"""A backfill job: to time, or to keep the cores busy while something else is measured."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.harness.bench import Bench
from benchmarks.harness.service import Service
from benchmarks.harness.sources import folder_source, scan
from benchmarks.harness.timing import wait_until
from freshline.client import Client

_SOURCE = "archive"


class Backfill:
    """Of files that are made of the main set's sentences."""

    def __init__(self, bench: Bench, files: int | None = None, sentences_each: int = 30) -> None:
        self._folder, chance = bench.folder(), random.Random(0)
        self.sources = {_SOURCE: folder_source(self._folder)}
        """For the service's configuration."""
        count = files or bench.size(2_000, 300)
        self.texts = [" ".join(chance.choices(bench.sentences, k=sentences_each)) for _ in range(count)]

    def passages_per_s(self, service: Service) -> float:
        """From the job's submission to its end."""
        client = service.client
        self._write(client)
        started, job_id = time.perf_counter(), client.backfill(_SOURCE).job_id
        wait_until(lambda: _state(client, job_id) == "succeeded", "the backfill", 3_600, poll_s=0.5)
        seconds = time.perf_counter() - started
        return client.status().sources[_SOURCE].passages_embedded / seconds

    def first_vector_s(self, service: Service) -> float:
        """From the job's submission. It goes on afterwards."""
        client = service.client
        self._write(client)
        started, _ = time.perf_counter(), client.backfill(_SOURCE)
        wait_until(lambda: client.status().sources[_SOURCE].passages_embedded, "the first vector", poll_s=0.25)
        return time.perf_counter() - started

    @contextmanager
    def running(self, service: Service) -> Iterator[None]:
        """From its first passages on. Stopping the service ends it."""
        client = service.client

        def is_busy() -> bool:
            return _state(client, job_id) == "running" and client.status().sources[_SOURCE].vectors_pending > 0

        self._write(client)
        job_id = client.backfill(_SOURCE).job_id
        wait_until(is_busy, "the backfill to begin", poll_s=0.25)
        yield
        if not is_busy():
            raise RuntimeError("the backfill ended before the measurement did")

    def _write(self, client: Client) -> None:
        scan(client, _SOURCE)  # Or the one that the service starts with could find the files.
        for number, text in enumerate(self.texts):
            (self._folder / f"{number}.txt").write_text(text)


def _state(client: Client, job_id: str) -> str:
    if (job := client.job(job_id)).state == "failed":
        raise RuntimeError(f"the backfill failed: {job.message}")
    return job.state
