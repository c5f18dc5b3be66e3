"""Background work for many tenants, sources or receivers, of which one that fails or hangs holds up no other."""

import math
import time
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor

from freshline_cluster.background.loops import log_failure

_RETRY_S = 5


class Bulkhead:
    """Its methods are for one thread."""

    def __init__(self, name: str, threads: int) -> None:
        self._name, self._pool = name, ThreadPoolExecutor(threads, name)
        self._free_at: dict[Hashable, float] = {}

    def is_free(self, key: Hashable) -> bool:
        return self._free_at.get(key, 0) <= time.monotonic()

    def start(self, key: Hashable, work: Callable[[], float | None]) -> None:
        """Unless the key's last work is still running, or has returned more seconds than have passed since."""
        if self.is_free(key):
            self._free_at[key] = math.inf
            self._pool.submit(self._run, key, work)

    def _run(self, key: Hashable, work: Callable[[], float | None]) -> None:
        try:
            pause_s = work() or 0
        except Exception as error:
            log_failure(self._name, error)
            pause_s = _RETRY_S
        self._free_at[key] = time.monotonic() + pause_s
