"""A source's canary: a document is written through that source's lane and searched for over HTTP.

It is kept in a tenant that no user can name, so it never shows in results, counts or history. Where the source's
settings allow it, another is written to the source itself, and has to be discovered, fetched and parsed.
"""

import secrets
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import httpx

from freshline.api.ingest import Op
from freshline.api.status import Canary, Stage
from freshline.errors import FreshlineError
from freshline_core.clock import SECOND_US, spell, to_datetime
from freshline_core.layout import PROBE_TENANT
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.tokens import Caller, discard_token, store_token
from freshline_core.shards.changes import Change, Content, Work
from freshline_core.shards.routing import Reply
from freshline_pipelines.connectors.contract import SourceError
from freshline_pipelines.scanning import canaries

TIMEOUT_S = 30
_KEEPS, _LOSES = canaries.READER, "canary:loses"
_PROCESS = secrets.token_hex(8)
"""Part of a document's id: two clusters may share the ledger."""


class InSource(NamedTuple):
    write: Callable[[str | None], None]
    id: str
    """The one that it is committed under."""
    patience_s: float


class WritePath(NamedTuple):
    """The way that one source's changes take into the ledger."""

    name: str
    commit: Callable[[Sequence[Work], float], Reply]
    """Through the source's owner, within a number of seconds."""
    takes_a_turn: Callable[[], bool] = lambda: True
    """Whether its scans move on, if it is scanned."""
    in_source: InSource | None = None


class _Failed(Exception):
    def __init__(self, stage: Stage, cause: str) -> None:
        super().__init__(cause)
        self.stage = stage


def run_canary(ledger: Ledger, http: httpx.Client, write_path: WritePath) -> Canary:
    canaries.make_room(ledger)
    at = to_datetime(ledger.clock())
    with _token(ledger, 2 * write_path.in_source.patience_s if write_path.in_source else 0) as token:
        probe = _Probe(ledger, http, token, write_path)
        try:
            probe.run()
        except _Failed as failure:
            return Canary(ok=False, at=at, seconds=probe.seconds, late_stage=failure.stage, error=str(failure))
    return Canary(ok=True, at=at, seconds=probe.seconds)


@contextmanager
def _token(ledger: Ledger, waits_s: float) -> Iterator[str]:
    expires_us = ledger.clock() + int((3_600 + waits_s) * SECOND_US)
    caller = Caller(secrets.token_hex(8), PROBE_TENANT, ["delegate", "auditor"], [], None, expires_us)
    try:
        yield store_token(ledger, caller)
    finally:
        discard_token(ledger, caller.token_id)


class _Probe:
    def __init__(self, ledger: Ledger, http: httpx.Client, token: str, write_path: WritePath) -> None:
        self._clock, self._http, self._write_path = ledger.clock, http, write_path
        self._id, self._headers = f"{write_path.name}-{_PROCESS}", {"Authorization": f"Bearer {token}"}
        self.seconds: dict[str, float] = {}

    def run(self) -> None:
        """Each search repeats an earlier one word for word, so that a cache which kept too much would show."""
        if not self._write_path.takes_a_turn():
            raise _Failed("fetch backlog", "the source's scan is stuck, so a change could not get through")
        old, new = (f"The canary sings {secrets.token_hex(8)}." for _ in range(2))
        for text in (old, new):
            self._step("update", "upsert", {_LOSES: text}, content=Content(text), allow=[_KEEPS, _LOSES])
        self._step("revoke", "access", {_LOSES: None, _KEEPS: new}, allow=[_KEEPS])
        self._step("delete", "delete", {_KEEPS: None})
        if source := self._write_path.in_source:
            try:
                self._through_source("source write", source, old)
            except _Failed:
                with suppress(SourceError):
                    source.write(None)
                raise
            self._through_source("source delete", source, None)

    def _through_source(self, name: str, source: InSource, text: str | None) -> None:
        """Nothing is hurried, so this takes as long as a user's change would."""
        started, pause_s = time.monotonic(), 0.05
        try:
            source.write(text)
        except SourceError as error:
            raise _Failed("undiscovered", f"the {name} failed: {error}") from None
        while True:
            shown = "".join(each["text"] for each in self._search(source.id, _KEEPS)["evidence"])
            if text in shown if text else not shown:
                break
            if time.monotonic() - started > source.patience_s:
                raise _Failed("undiscovered", f"a search did not show the {name} within {spell(source.patience_s)}")
            time.sleep(pause_s := min(1.5 * pause_s, 5))
        self.seconds[name] = round(time.monotonic() - started, 3)

    def _step(self, name: str, op: Op, expected: dict[str, str | None], **fields: Any) -> None:
        started = time.monotonic()
        try:
            written = self._write_path.commit([Change(op, self._id, self._clock(), **fields)], TIMEOUT_S)
        except FreshlineError as error:
            raise _Failed("unpublished", f"the {name} was not committed: {error}") from None
        if written.results[0].outcome != "applied":
            raise _Failed("unpublished", f"the {name} was not applied")
        for principal, text in expected.items():
            found = self._search(self._id, principal)
            if found["status"] == "budget-exceeded":
                raise _Failed("replica lag", "no Retriever answered in time")
            if [each["text"] for each in found["evidence"]] != ([text] if text else []):
                seen = self._call(f"answers/{found['answer_id']}")["ledger"]["position"]
                stage: Stage = "replica lag" if seen < written.head.position else "stale cache"
                raise _Failed(stage, f"a search did not show the {name} that was acknowledged before it")
        self.seconds[name] = round(time.monotonic() - started, 3)

    def _search(self, id: str, principal: str) -> Any:
        search = {"query": "canary", "filters": {"$id": id}, "principals": [principal], "min_relevance": 0}
        return self._call("search", search | {"rerank": False, "budget_ms": TIMEOUT_S * 500})

    def _call(self, path: str, body: dict[str, Any] | None = None) -> Any:
        try:
            method = "POST" if body else "GET"
            response = self._http.request(method, f"/v1/{path}", json=body, headers=self._headers, timeout=TIMEOUT_S)
            return response.raise_for_status().json()
        except httpx.HTTPError as error:
            cause = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
            raise _Failed("replica lag", f"/v1/{path} failed ({cause})") from None
