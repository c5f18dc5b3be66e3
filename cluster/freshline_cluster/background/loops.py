"""Background loops that outlive any one failure."""

import logging
import threading
import traceback
from collections.abc import Callable

from freshline.errors import FreshlineError

log = logging.getLogger("ray.serve")

_RETRY_S = 1


def repeat(name: str, step: Callable[[], float], stop: threading.Event, then: Callable[[], None] | None = None) -> None:
    """Calls `step` in a thread of its own, each time after as many seconds as it returned. `then` ends it."""

    def run() -> None:
        pause_s = 0.0
        while not stop.wait(pause_s):
            try:
                pause_s = step()
            except Exception as error:
                log_failure(name, error)
                pause_s = _RETRY_S
        if then:
            then()

    threading.Thread(target=run, name=name, daemon=True).start()


def log_failure(what: str, error: BaseException) -> None:
    """Only Freshline's own messages are known to hold no document text. Of the others, the kind and place."""
    if isinstance(error, FreshlineError):
        log.warning("%s: %s", what, error)
    else:
        log.error("%s: %s\n%s", what, type(error).__name__, "".join(traceback.format_tb(error.__traceback__)))
