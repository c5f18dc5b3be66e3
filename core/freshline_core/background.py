"""How background work runs: as a step that returns the seconds to rest before it runs again.

A step that fails is logged and runs again. `repeat` gives one step a thread. `KeyedPool` shares threads among many.
"""

import logging
import math
import threading
import time
import traceback
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor

from freshline.errors import FreshlineError

log = logging.getLogger("ray.serve")  # The logger that Serve writes to each replica's file.

Step = Callable[[], float | None]


def repeat(
    name: str,
    step: Step,
    stop: threading.Event | None = None,
    *,
    delay_s: float = 0,
    then: Callable[[], None] | None = None,
) -> threading.Event:
    """Runs `step` after `delay_s`, and again until the event that this returns is set. Then it calls `then`."""
    stop = stop or threading.Event()

    def run() -> None:
        rest_s = delay_s
        while not stop.wait(rest_s):
            rest_s = _run_step(name, step, retry_s=1)
        if then:
            then()

    threading.Thread(target=run, name=name, daemon=True).start()
    return stop


class KeyedPool:
    """Steps for many tenants, sources or receivers, so that one which hangs holds up no other. For a single caller."""

    def __init__(self, name: str, threads: int) -> None:
        self._name, self._threads = name, ThreadPoolExecutor(threads, name)
        self._free_at: dict[Hashable, float] = {}

    def is_free(self, key: Hashable) -> bool:
        return self._free_at.get(key, 0) <= time.monotonic()

    def start(self, key: Hashable, step: Step) -> None:
        """Runs `step` once, unless the key's last step is still running or resting."""
        if self.is_free(key):
            self._free_at[key] = math.inf
            self._threads.submit(self._run, key, step)

    def _run(self, key: Hashable, step: Step) -> None:
        rest_s = _run_step(self._name, step, retry_s=5)
        self._free_at[key] = time.monotonic() + rest_s


def _run_step(name: str, step: Step, retry_s: float) -> float:
    try:
        return step() or 0
    except Exception as error:
        log_failure(name, error)
        return retry_s


def log_failure(what: str, error: BaseException) -> None:
    """Only Freshline's own messages are known to hold no document text. Of the others, the kind and place."""
    if isinstance(error, FreshlineError):
        log.warning("%s: %s", what, error)
    else:
        log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
