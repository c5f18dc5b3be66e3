"""`freshline up`: prepare the data, start or join Ray, deploy, and stay until told to stop."""

import signal
import threading
from collections.abc import Callable
from contextlib import suppress

from freshline.client.discovery import announce
from freshline.config import Config
from freshline.embedding.queue import release_leases
from freshline.errors import Unavailable
from freshline.freshness.scans import fail_interrupted
from freshline.ledger.ledger import Ledger
from freshline_cluster.launcher import Runtime, attach, exclusive, local_ray
from freshline_serve import setup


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
    with (
        suppress(KeyboardInterrupt),
        attach(address, "0.0.0.0", port) if address else local_ray(config.data, port) as runtime,
    ):
        from ray import serve

        from freshline_cluster.jobs import APPLICATION
        from freshline_serve.app import application

        try:
            serve.run(application(config, on_cluster=bool(address)), name=APPLICATION)
        except RuntimeError as error:
            raise Unavailable(f"the service did not start: {str(error).strip().splitlines()[-1]}") from None
        url = f"http://127.0.0.1:{runtime.port}"
        with announce(config.data, url):
            ready(url, runtime)
            threading.Event().wait()
