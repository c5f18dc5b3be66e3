"""The canary: a document goes through the real path, over HTTP, in a tenant that no user can name."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx

from freshline.api.status import Canary, Stage
from freshline.clock import SECOND_US, to_datetime
from freshline.config import BUILT_IN_CLASSES
from freshline.ledger.ledger import Ledger
from freshline.ledger.sources import Policy, put_source
from freshline.ledger.tokens import Caller, discard_token, store_token

TENANT = "_canary"
SOURCE = "canary"
_KEEPS, _LOSES = "canary:keeps", "canary:loses"
_TIMEOUT_S = 30
_ID = secrets.token_hex(8)
"""Of this process's document: two clusters may share the ledger."""


class _Failed(Exception):
    def __init__(self, stage: Stage, cause: str) -> None:
        super().__init__(cause)
        self.stage = stage


def run_canary(ledger: Ledger, http: httpx.Client) -> Canary:
    put_source(ledger, TENANT, SOURCE, Policy(class_="static", freshness=BUILT_IN_CLASSES["static"]))
    at = to_datetime(ledger.clock())
    with _token(ledger) as token:
        probe = _Probe(http, token)
        try:
            probe.run()
        except _Failed as failure:
            return Canary(ok=False, at=at, seconds=probe.seconds, late_stage=failure.stage, error=str(failure))
    return Canary(ok=True, at=at, seconds=probe.seconds)


@contextmanager
def _token(ledger: Ledger) -> Iterator[str]:
    caller = Caller(
        secrets.token_hex(8), TENANT, ["writer", "delegate", "auditor"], [], None, ledger.clock() + 3_600 * SECOND_US
    )
    try:
        yield store_token(ledger, caller)
    finally:
        discard_token(ledger, caller.token_id)


class _Probe:
    def __init__(self, http: httpx.Client, token: str) -> None:
        self._http, self._headers = http, {"Authorization": f"Bearer {token}"}
        self.seconds: dict[str, float] = {}

    def run(self) -> None:
        """Each search repeats an earlier one word for word, so that a cache which kept too much would show."""
        old, new = (f"The canary sings {secrets.token_hex(8)}." for _ in range(2))
        upsert = {"op": "upsert", "allow": [_KEEPS, _LOSES], "metadata": {"id": _ID}}
        self._step("update", upsert | {"text": old}, {_LOSES: old})
        self._step("update", upsert | {"text": new}, {_LOSES: new})
        self._step("revoke", {"op": "access", "allow": [_KEEPS]}, {_LOSES: None, _KEEPS: new})
        self._step("delete", {"op": "delete"}, {_KEEPS: None})

    def _step(self, name: str, event: dict[str, Any], expected: dict[str, str | None]) -> None:
        started = time.monotonic()
        written = self._call("unpublished", f"sources/{SOURCE}/events", {"events": [event | {"id": _ID}]})
        if written["results"][0]["outcome"] != "applied":
            raise _Failed("unpublished", f"the {name} was not applied")
        for principal, text in expected.items():
            search = {"query": "canary", "filters": {"id": _ID}, "principals": [principal], "min_relevance": 0}
            found = self._call("replica lag", "search", search | {"budget_ms": _TIMEOUT_S * 500})
            if found["status"] == "budget-exceeded":
                raise _Failed("replica lag", "no Retriever answered in time")
            if [each["text"] for each in found["evidence"]] != ([text] if text else []):
                seen = self._call("replica lag", f"answers/{found['answer_id']}")["ledger"]["position"]
                stage: Stage = "replica lag" if seen < written["ledger"]["position"] else "stale cache"
                raise _Failed(stage, f"a search did not show the {name} that was acknowledged before it")
        self.seconds[name] = round(time.monotonic() - started, 3)

    def _call(self, stage: Stage, path: str, body: dict[str, Any] | None = None) -> Any:
        try:
            method = "POST" if body else "GET"
            response = self._http.request(method, f"/v1/{path}", json=body, headers=self._headers, timeout=_TIMEOUT_S)
            return response.raise_for_status().json()
        except httpx.HTTPError as error:
            cause = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
            raise _Failed(stage, f"/v1/{path} failed ({cause})") from None
