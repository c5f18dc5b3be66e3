"""Sends the feed of outdated answers to receivers: in order, at least once, and signed as Standard Webhooks are."""

import base64
import hashlib
import hmac
import os
import socket
import threading
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self
from urllib.parse import urlsplit

import httpx

from freshline.api.audit import WebhookStatus
from freshline.errors import Invalid
from freshline.retrying import retry_after_s
from freshline_core.audit.outdated.feed import named
from freshline_core.clock import NEVER, SECOND_US, maybe_datetime
from freshline_core.config import WebhookConfig
from freshline_core.ledger.answers import feed
from freshline_core.ledger.answers.feed import Delivery
from freshline_core.ledger.ledger import Ledger

_TIMEOUT_S = 15
_SENT_AT_ONCE = 100
_SHORTEST_PAUSE_S = 1
_LONGEST_PAUSE_S = 300
_LONGEST_RETRY_AFTER_S = 86_400


class _Refused(Exception):
    def __init__(self, cause: str, retry_after_s: float = 0) -> None:
        super().__init__(cause)
        self.retry_after_s = retry_after_s


class _Deadline:
    """Cuts a request's connection when its time is up. httpx limits each read, which a trickle of bytes satisfies."""

    def __init__(self, seconds: float) -> None:
        self.has_passed = False
        self._sockets: list[socket.socket] = []
        self._timer = threading.Timer(seconds, self._cut)
        self._timer.daemon = True

    def __enter__(self) -> Self:
        self._timer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._timer.join()
        for each in self._sockets:
            each.close()

    def trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith("connect_tcp.complete"):  # A duplicate, since TLS takes the socket over.
            self._sockets.append(details["return_value"].get_extra_info("socket").dup())
            if self.has_passed:
                self._cut()

    def _cut(self) -> None:
        self.has_passed = True
        for each in self._sockets:
            with suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)


def key_of(hook: WebhookConfig) -> bytes:
    """Raises `Invalid` with the remedy."""
    encoded = os.environ.get(hook.secret_env, "").strip().removeprefix("whsec_")
    try:
        key = base64.b64decode(encoded + "=" * (-len(encoded) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        remedy = "set it to `whsec_$(openssl rand -base64 32)`"
        raise Invalid(f"webhooks.secret_env: {hook.secret_env} does not hold a secret in base64; {remedy}")
    return key


def signature(key: bytes, id: str, timestamp: int, body: bytes) -> str:
    return "v1," + base64.b64encode(hmac.digest(key, f"{id}.{timestamp}.".encode() + body, "sha256")).decode()


def deliver(ledger: Ledger, http: httpx.Client, hook: WebhookConfig) -> float:
    """Sends what a receiver has not acknowledged, and returns the seconds until it should be tried again."""
    before = state = feed.delivery(ledger, hook.tenant, _name(hook))
    entries, pause_s = feed.entries(ledger, hook.tenant, state.delivered, _SENT_AT_ONCE), 0.0
    try:
        for entry, answer in zip(entries, named(ledger, hook.tenant, entries), strict=True):
            id = f"msg_{entry.answer_id}_{entry.number}"
            _post(http, hook, id, ledger.clock() // SECOND_US, answer.model_dump_json().encode())
            state = Delivery(entry.number, ledger.clock())
    except _Refused as refusal:
        failing_us = min(state.failing_us or NEVER, ledger.clock())
        state = state._replace(failing_us=failing_us, error=str(refusal))
        # Half as long as it has been failing, which grows exponentially and outlasts a restart.
        pause_s = min(max((ledger.clock() - failing_us) / SECOND_US / 2, _SHORTEST_PAUSE_S), _LONGEST_PAUSE_S)
        pause_s = max(pause_s, min(refusal.retry_after_s, _LONGEST_RETRY_AFTER_S))
    if state != before:
        feed.note_delivery(ledger, hook.tenant, _name(hook), state)
    return pause_s


def _post(http: httpx.Client, hook: WebhookConfig, id: str, timestamp: int, body: bytes) -> None:
    deadline = _Deadline(_TIMEOUT_S)
    try:
        headers = {
            "connection": "close",  # The deadline knows only the connections that it has seen made.
            "content-type": "application/json",
            "webhook-id": id,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": signature(key_of(hook), id, timestamp, body),
        }
        # Streamed, so that the reply's body is never read. A redirect is a failure.
        options: dict[str, Any] = {"timeout": _TIMEOUT_S, "extensions": {"trace": deadline.trace}}
        with deadline, http.stream("POST", hook.url, content=body, headers=headers, **options) as response:
            if not response.is_success:
                stated_s = retry_after_s(response.headers.get("retry-after"))
                raise _Refused(f"it answered {response.status_code}", stated_s or 0)
    except Invalid as error:
        raise _Refused(str(error)) from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:  # Its message may quote the address.
        if deadline.has_passed or isinstance(error, httpx.TimeoutException):
            raise _Refused(f"it did not answer within {_TIMEOUT_S:g} seconds") from None
        raise _Refused(f"it cannot be reached ({type(error).__name__})") from None


def statuses(ledger: Ledger, hooks: Iterable[WebhookConfig], tenant: str) -> list[WebhookStatus]:
    found = []
    for hook in (hook for hook in hooks if hook.tenant == tenant):
        state, address = feed.delivery(ledger, tenant, _name(hook)), urlsplit(hook.url)
        found.append(
            WebhookStatus(
                receiver=f"{address.scheme}://{address.netloc.rpartition('@')[2]}",
                pending=feed.count_after(ledger, tenant, state.delivered),
                delivered_at=maybe_datetime(state.delivered_us),
                failing_since=maybe_datetime(state.failing_us),
                last_error=state.error,
            )
        )
    return found


def _name(hook: WebhookConfig) -> str:
    return hashlib.sha256(hook.url.encode()).hexdigest()[:32]
