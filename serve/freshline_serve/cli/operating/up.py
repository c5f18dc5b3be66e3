"""`freshline up`: prepare the data, start or join Ray, deploy, and stay until told to stop."""

import os
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from queue import SimpleQueue

import httpx

from freshline.client import Client
from freshline.client.discovery import admin_token, announce
from freshline.errors import FreshlineError, Unavailable
from freshline_cluster.launcher import Runtime, attach, exclusive, local_ray
from freshline_core import scratch
from freshline_core.background import repeat
from freshline_core.clock import spell
from freshline_core.config import Config
from freshline_core.embedding.queue import release_leases
from freshline_core.freshness.scans import fail_interrupted
from freshline_core.ledger.backups import temporary
from freshline_core.ledger.ledger import Ledger
from freshline_serve import setup
from freshline_serve.cli.operating.reload import show_reloaded
from freshline_serve.cli.terminal.output import note

_REMARK_EVERY_S = 15


def prepare(config: Config, *, on_cluster: bool) -> str:
    """Returns the embedding model that the data uses."""
    setup.check(config, for_cluster=on_cluster)
    with exclusive(config.data):
        temporary.sweep(config.data)
        scratch.tidy(config)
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
    hangups: SimpleQueue[int] = SimpleQueue()
    signal.signal(signal.SIGHUP, partial(_on_hangup, hangups, [each for each in range(3) if os.isatty(each)]))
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
            while hangups.get():
                _reload(config, url)


def _on_hangup(hangups: SimpleQueue[int], terminals: list[int], number: int, _frame: object) -> None:
    """The signal asks for a reload, unless it is telling that the terminal has closed."""
    if not all(map(os.isatty, terminals)):
        raise KeyboardInterrupt
    hangups.put(number)


def _reload(config: Config, url: str) -> None:
    try:
        with Client(url, admin_token(config.data)) as client:
            show_reloaded(client.reload())
    except FreshlineError as error:
        note(f"freshline: not reloaded: {error}")


class SlowStart:
    """Says what a start is waiting for, once it has taken long enough for a person to wonder."""

    def __init__(self) -> None:
        self._what, self._began = "Ray", time.monotonic()
        self._ended = repeat("remarking on a slow start", self._remark, delay_s=_REMARK_EVERY_S)

    def waits_for(self, what: str) -> None:
        self._what = what

    def end(self) -> None:
        self._ended.set()

    def _remark(self) -> float:
        taken = spell(round(time.monotonic() - self._began))
        note(f"Still starting after {taken}: waiting for {self._what}")
        return _REMARK_EVERY_S


def _deploy(config: Config, url: str, start: SlowStart, *, on_cluster: bool) -> None:
    from ray import get_runtime_context, serve

    from freshline_cluster.jobs.submitting import APPLICATION
    from freshline_serve.app import application

    config = config.read_from(replace(config.origin, node=get_runtime_context().get_node_id()))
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
