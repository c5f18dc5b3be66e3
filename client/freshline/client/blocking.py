"""The client for ordinary code. One instance may be shared between threads."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Concatenate, ParamSpec, Self, TypeVar

import httpx

from freshline.client import administering, auditing, cache, reading, writing
from freshline.client.connection import ATTEMPT_ERRORS, Connection, failure
from freshline.client.flow import Call, Flow, Outcome, Pause, as_method, with_retries

P = ParamSpec("P")
T = TypeVar("T")


def _method(operation: Callable[P, Flow[T]]) -> Callable[Concatenate["Client", P], T]:
    def method(self: "Client", /, *args: P.args, **kwargs: P.kwargs) -> T:
        steps = with_retries(operation(*args, **kwargs), self._retries)
        outcome = None
        while True:
            try:
                step = steps.send(outcome)
            except StopIteration as stop:
                result: T = stop.value
                return result
            outcome = self._perform(step)

    as_method(method, operation)
    return method


class Client:
    """Talks to the service at `url` with `token`.

    Without them it reads FRESHLINE_URL and FRESHLINE_TOKEN, or else finds the local service (the one on `data`, if
    that is given) and uses its admin token. Every failure is a `FreshlineError`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        data: str | Path | None = None,
        timeout_s: float = 150,
        retries: int = 5,
    ) -> None:
        self._connection = Connection(url, token, data, timeout_s)
        self._retries = retries
        self._http = httpx.Client(**self._connection.settings())

    search = _method(reading.search)
    answer = _method(reading.answer)
    cached_answer = _method(cache.cached_answer)
    changes = _method(reading.changes)
    sources = _method(reading.sources)
    document = _method(reading.document)
    original = _method(reading.original)
    status = _method(reading.status)
    check_ready = _method(reading.check_ready)
    metrics = _method(reading.metrics)

    send = _method(writing.send)
    upsert = _method(writing.upsert)
    delete = _method(writing.delete)
    set_access = _method(writing.set_access)
    upload = _method(writing.upload)
    heartbeat = _method(writing.heartbeat)
    sync = _method(writing.sync)
    retry = _method(writing.retry)

    find_documents = _method(auditing.find_documents)
    history = _method(auditing.history)
    answers = _method(auditing.answers)
    answer_record = _method(auditing.answer_record)
    replay = _method(auditing.replay)
    check = _method(auditing.check)
    compare = _method(auditing.compare)
    outdated = _method(auditing.outdated)
    conflicts = _method(auditing.conflicts)
    erase = _method(auditing.erase)
    erasure = _method(auditing.erasure)
    erasures = _method(auditing.erasures)
    wait_until_purged = _method(auditing.wait_until_purged)
    lift_erasure = _method(auditing.lift_erasure)

    create_token = _method(administering.create_token)
    tokens = _method(administering.tokens)
    whoami = _method(administering.whoami)
    revoke_token = _method(administering.revoke_token)
    create_source = _method(administering.create_source)
    delete_source = _method(administering.delete_source)
    reload = _method(administering.reload)
    backfill = _method(administering.backfill)
    reindex = _method(administering.reindex)
    job = _method(administering.job)
    cancel_job = _method(administering.cancel_job)

    @contextmanager
    def confirming(self, source: str, partition: str | None = None) -> Iterator[None]:
        """Read the source and send its changes inside the block; a heartbeat then vouches for the block's start.

        A block that raises or hangs vouches for nothing, so a broken producer shows as a stale source.
        """
        started_at = datetime.now(UTC)
        yield
        self.heartbeat(source, started_at, partition=partition)

    @property
    def url(self) -> str:
        return self._connection.service.locate()

    def close(self) -> None:
        self._http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _perform(self, step: Call | Pause) -> Outcome | None:
        if isinstance(step, Pause):
            time.sleep(step.seconds)
            return None
        try:
            return self._http.send(self._connection.request(step))
        except ATTEMPT_ERRORS as error:
            return failure(error)
