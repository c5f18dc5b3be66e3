"""Ports that no other instance will take.

Serve listens with SO_REUSEPORT, so two instances given one port would both succeed and answer each other's requests.
Checking that a port is free cannot prevent that, since Serve binds it seconds later. An instance therefore holds the
UDP port of the same number as a claim: taking it is atomic, it hinders no TCP listener, and it ends with the process.
"""

import random
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from freshline.errors import Conflict, Invalid

LOOPBACK = "127.0.0.1"

_BLOCK_SIZE = 200
# Below the range from which kernels give ports to outgoing connections.
_BLOCK_STARTS = range(20_000, 32_000, _BLOCK_SIZE)


@dataclass(frozen=True)
class PortBlock:
    """The ports of one node that Ray cannot be left to choose."""

    proxy: int
    fallback_proxy: int
    proxy_metrics: int
    dashboard_metrics: int
    agents: tuple[int, int, int, int]
    """Ray could choose these, but would then wait for its agents to say which, and give up after 15 seconds."""
    replicas: range


@contextmanager
def claim_block() -> Iterator[PortBlock]:
    for start in random.sample(_BLOCK_STARTS, len(_BLOCK_STARTS)):
        with socket.socket(type=socket.SOCK_DGRAM) as claim:
            if _binds(claim, start) and all(_is_free(port) for port in range(start, start + _BLOCK_SIZE)):
                agents = (start + 4, start + 5, start + 6, start + 7)
                yield PortBlock(start, start + 1, start + 2, start + 3, agents, range(start + 8, start + _BLOCK_SIZE))
                return
    raise Conflict(f"no {_BLOCK_SIZE} ports in a row are free between {_BLOCK_STARTS.start} and {_BLOCK_STARTS.stop}")


@contextmanager
def claim_port(port: int) -> Iterator[None]:
    if not 0 < port < 2**16:
        raise Invalid(f"port: {port} is not between 1 and 65535")
    with socket.socket(type=socket.SOCK_DGRAM) as claim, socket.socket() as placeholder:
        placeholder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            claim.bind((LOOPBACK, port))
            placeholder.bind((LOOPBACK, port))
        except OSError as error:
            raise Conflict(f"cannot listen on port {port}: {error.strerror}; choose another with --port") from None
        # Linux lets Serve bind beside a socket that does not listen, yet keeps outgoing connections off its port.
        if sys.platform != "linux":
            placeholder.close()
        yield


def _is_free(port: int) -> bool:
    with socket.socket() as probe:
        return _binds(probe, port)


def _binds(candidate: socket.socket, port: int) -> bool:
    try:
        candidate.bind((LOOPBACK, port))
    except OSError:
        return False
    return True
