"""This process as the driver of a Ray cluster that runs Serve."""

import logging
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn
from urllib.parse import urlsplit

from freshline.errors import Invalid, Unauthenticated, Unavailable
from freshline_cluster import ray_internals
from freshline_cluster.launcher.environment import driver_environment, forget_other_clusters, loopback_environment
from freshline_cluster.launcher.node import running_node
from freshline_cluster.launcher.ports import LOOPBACK

NAMESPACE = "freshline"

Waiting = Callable[[str], None]
"""Is told what a start waits for next."""


@dataclass(frozen=True)
class Runtime:
    address: str
    port: int
    """Where Serve takes HTTP requests."""
    dashboard_url: str | None
    token_path: Path | None
    """Ray's token. A private node has this and a dashboard; someone else's cluster may have neither."""


@contextmanager
def local_ray(data: Path, port: int, waiting: Waiting = lambda _: None) -> Iterator[Runtime]:
    """Run a private Ray with Serve on 127.0.0.1:`port` (0: any). Call it from the main thread, before importing Ray."""
    waiting("Ray")
    with _sigterm_unwinds(), running_node(data, port) as node:
        forget_other_clusters()
        _import_ray(loopback_environment(node.token_path))
        with _driver(node.address):
            _start_serve(LOOPBACK, node.port, waiting)
            waiting("Ray's dashboard")
            yield Runtime(node.address, node.port, node.dashboard_url, node.token_path)


@contextmanager
def attach(address: str, host: str, port: int, waiting: Waiting = lambda _: None) -> Iterator[Runtime]:
    """Join a cluster from one of its nodes, and leave it running afterwards. A Serve that is running keeps its port."""
    waiting(f"Ray at {address}")
    _check_reachable(address)
    _import_ray(driver_environment() | dict(os.environ))
    with _sigterm_unwinds(), _driver(address) as dashboard:
        port = ray_internals.serve_port() or _start_serve(host, port, waiting)
        token_path = os.environ.get("RAY_AUTH_TOKEN_PATH")
        yield Runtime(address, port, dashboard and f"http://{dashboard}", Path(token_path) if token_path else None)


def _import_ray(environment: dict[str, str]) -> None:
    if "ray" in sys.modules:
        raise RuntimeError("Ray was imported before the launcher could configure it; import it inside the block")
    os.environ.update(environment)
    import ray.serve  # noqa: F401


@contextmanager
def _driver(address: str) -> Iterator[str | None]:
    """Connect, and give the dashboard's address if it has one yet."""
    import ray
    from ray.exceptions import AuthenticationError

    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        context = ray.init(address, namespace=NAMESPACE, log_to_driver=False, logging_level=logging.ERROR)
    except AuthenticationError:
        raise Unauthenticated(f"Ray at {address} needs its token: set RAY_AUTH_TOKEN_PATH or RAY_AUTH_TOKEN") from None
    except ConnectionError as error:
        raise Unavailable(f"cannot join Ray at {address}: {error.__cause__ or error}") from None
    try:
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray has replaced it.
        yield context.dashboard_url or None
    finally:
        ray.shutdown()


def _start_serve(host: str, port: int, waiting: Waiting) -> int:
    from ray import serve
    from ray.exceptions import RayActorError

    waiting("Serve's controller and proxy")
    logging.getLogger("ray.serve").setLevel(logging.WARNING)
    # Serve stops waiting for its proxy after a minute, or when it has replaced it. The controller carries on.
    with suppress(TimeoutError, RayActorError):
        # URLs name documents, and an erasure cannot reach into logs.
        serve.start(http_options={"host": host, "port": port}, logging_config={"enable_access_log": False})
    if not ray_internals.serve_port():
        raise Unavailable("Serve's controller did not start; see Ray's logs")
    return port


def _check_reachable(address: str) -> None:
    """Ray itself would retry a mistyped address for minutes."""
    if address == "auto":
        return
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError(address)
        socket.create_connection((parts.hostname, parts.port), timeout=5).close()
    except ValueError:
        raise Invalid(f"address: expected HOST:PORT of a Ray head, or auto, not {address!r}") from None
    except OSError as error:
        raise Unavailable(f"no Ray cluster answers at {address}: {error.strerror or error}") from None


@contextmanager
def _sigterm_unwinds() -> Iterator[None]:
    """Have SIGTERM run the clean-up on its way out, as SIGINT does, unless the caller handles it."""
    previous = signal.getsignal(signal.SIGTERM)
    if previous == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, _exit)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, previous)


def _exit(number: int, _frame: object) -> NoReturn:
    sys.exit(128 + number)
