"""`freshline up`: prepare the data, start or join Ray, deploy, and stay until told to stop."""

import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import httpx

from freshline.client.discovery import announce
from freshline.clock import spell
from freshline.config import Config
from freshline.embedding.queue import release_leases
from freshline.errors import Unavailable
from freshline.freshness.scans import fail_interrupted
from freshline.ledger.ledger import Ledger
from freshline_cluster.launcher import Runtime, attach, exclusive, local_ray
from freshline_serve import setup

_REMARK_EVERY_S = 15


def prepare(config: Config, *, on_cluster: bool) -> str:
    """Returns the embedding model that the data uses."""
    setup.check(config, for_cluster=on_cluster)
    with exclusive(config.data):
        ledger = Ledger.open(config)
        try:
            model = setup.prepare_ledger(config, ledger)
            if not config.storage.database:  # The folder's lock proves that no earlier worker is left.
                release_leases(ledger)
                fail_interrupted(ledger)
        finally:
            ledger.close()
    return model


def serve_until_stopped(config: Config, address: str | None, port: int, ready: Callable[[str, Runtime], None]) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # SIGINT too: a shell starts background jobs with it ignored.
        signal.signal(number, signal.default_int_handler)
    start = SlowStart()
    with (
        suppress(KeyboardInterrupt),
        (
            attach(address, "0.0.0.0", port, start.waits_for)
            if address
            else local_ray(config.data, port, start.waits_for)
        ) as runtime,
    ):
        url = f"http://127.0.0.1:{runtime.port}"
        _deploy(config, url, start, on_cluster=bool(address))
        start.end()
        with announce(config.data, url):
            ready(url, runtime)
            threading.Event().wait()


class SlowStart:
    """Says what a start is waiting for, once it has taken long enough for a person to wonder."""

    def __init__(self, every_s: float = _REMARK_EVERY_S) -> None:
        self._what, self._began, self._ended = "Ray", time.monotonic(), threading.Event()
        threading.Thread(target=self._remark, args=(every_s,), daemon=True).start()

    def waits_for(self, what: str) -> None:
        self._what = what

    def end(self) -> None:
        self._ended.set()

    def _remark(self, every_s: float) -> None:
        while not self._ended.wait(every_s):
            taken = spell(round(time.monotonic() - self._began))
            print(f"Still starting after {taken}: waiting for {self._what}", file=sys.stderr, flush=True)


def _deploy(config: Config, url: str, start: SlowStart, *, on_cluster: bool) -> None:
    from ray import serve

    from freshline_cluster.jobs import APPLICATION
    from freshline_serve.app import application

    start.waits_for("the service's processes to load their models and indexes")
    try:
        serve.run(application(config, on_cluster=on_cluster), name=APPLICATION)
    except RuntimeError as error:
        raise Unavailable(f"the service did not start: {str(error).strip().splitlines()[-1]}") from None
    except TimeoutError:  # The deployments run. Serve has only stopped waiting for its proxy.
        start.waits_for("Serve's proxy to reach the service")
        while not _is_routed(url):
            time.sleep(1)


def _is_routed(url: str) -> bool:
    try:
        return httpx.get(f"{url}/v1/tokens/self", trust_env=False).status_code == httpx.codes.UNAUTHORIZED
    except httpx.TransportError:
        return False
