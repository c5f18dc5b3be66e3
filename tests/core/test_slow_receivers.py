"""A webhook's receiver has one deadline for all of its reply."""

import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import httpx

from freshline_core.audit.outdated import feed, webhooks
from freshline_core.config import WebhookConfig
from tests.core.world import TENANT, delete, upsert


def trickle(listener):
    """A reply that ends well, but only after several seconds."""
    with listener.accept()[0] as connection, suppress(ConnectionError):
        connection.recv(65_536)
        for byte in b"HTTP/1.1 204 No Content\r\nPadding: " + b"x" * 100 + b"\r\n\r\n":
            connection.send(bytes([byte]))
            time.sleep(0.05)


def test_one_that_sends_a_byte_now_and_then_fails_and_the_status_says_so(world, monkeypatch):
    monkeypatch.setenv("HOOK_SECRET", "c2VjcmV0")
    monkeypatch.setattr(webhooks, "_TIMEOUT_S", 0.5)
    world.send(upsert("a", "Zebras graze."))
    world.search("zebras")
    world.send(delete("a"))
    feed.advance(world.ledger, TENANT)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        pool.submit(trickle, listener)
        hook = WebhookConfig(url=f"http://127.0.0.1:{listener.getsockname()[1]}", secret_env="HOOK_SECRET")
        with httpx.Client(trust_env=False) as http:
            webhooks.deliver(world.ledger, http, hook)
    (status,) = webhooks.statuses(world.ledger, [hook], TENANT)
    assert (status.pending, status.last_error) == (1, "it did not answer within 0.5 seconds")
