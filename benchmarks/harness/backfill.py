"""A backfill that keeps the cores busy while something else is measured."""

import random
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.harness.bench import Bench
from benchmarks.harness.service import Service
from benchmarks.harness.sources import folder_source
from benchmarks.harness.timing import wait_until

_SOURCE = "archive"
_SENTENCES_PER_FILE = 30


class Backfill:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._folder = bench, bench.folder()
        self.sources = {_SOURCE: folder_source(self._folder)}
        """For the service's configuration."""

    @contextmanager
    def running(self, service: Service) -> Iterator[None]:
        """From its first passages on. Stopping the service ends it."""

        def is_busy() -> bool:
            if (state := service.client.job(job.job_id)).state == "failed":
                raise RuntimeError(f"the backfill failed: {state.message}")
            return service.client.status().sources[_SOURCE].vectors_pending > 0

        chance = random.Random(0)
        for number in range(self._bench.size(2_000, 300)):
            text = " ".join(chance.choices(self._bench.sentences, k=_SENTENCES_PER_FILE))
            (self._folder / f"{number}.txt").write_text(text)
        job = service.client.backfill(_SOURCE)
        wait_until(is_busy, "the backfill to begin", poll_s=0.25)
        yield
        if not is_busy():
            raise RuntimeError("the backfill ended before the measurement did")
