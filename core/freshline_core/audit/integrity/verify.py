"""Checks both chains, and that all which decides what is served follows from them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import orjson

from freshline.api.common import Head
from freshline.errors import Conflict, Invalid, Unavailable
from freshline_core.audit.integrity.vouched import Checker
from freshline_core.config import Config
from freshline_core.index.publishing.checks import check_segments
from freshline_core.index.segments.manifest import get_catalog
from freshline_core.ledger import inspection
from freshline_core.ledger.answers import log
from freshline_core.ledger.backups import copying
from freshline_core.ledger.chain import hashing, proof
from freshline_core.ledger.documents.current import secrets_of
from freshline_core.ledger.ledger import Ledger, read_tip
from freshline_core.ledger.migrations import TooNew
from freshline_core.ledger.removal import erasures
from freshline_core.ledger.sources.policies import as_source
from freshline_core.ledger.sql.database import Connection
from freshline_core.storage import Store, open_store

_ERASURE_STATES = {"erased": "hidden", "purged": "purged", "erasure-lifted": "lifted"}


@dataclass
class Report:
    heads: dict[str, Head] = field(default_factory=dict)
    events: int = 0
    answers: int = 0
    segments: int = 0
    damage: list[str] = field(default_factory=list)
    """The first fault of each kind in each tenant."""

    def note(self, tenant: str, faults: Iterator[str]) -> None:
        try:
            fault = next(faults, None)
        except (Unavailable, ValueError, TypeError, KeyError, AttributeError) as error:
            fault = "rows cannot be read" + (f": {error}" if isinstance(error, Unavailable) else "")
        if fault:
            self.damage.append(f"tenant {tenant}: {fault.removesuffix('; run `freshline verify`')}")


def verify_stored(config: Config, expect_head: str | None = None) -> Report:
    """Only reads. Files that cannot be opened are damage too."""
    try:
        with copying.readable(config) as ledger:
            return verify(ledger, open_store(config), expect_head)
    except (Conflict, Unavailable) as error:
        if config.storage.database or isinstance(error, TooNew):
            raise
        return Report(damage=[str(error)])


def verify(ledger: Ledger, store: Store | None, expect_head: str | None = None) -> Report:
    report = Report()
    with ledger.database.snapshot() as connection:
        for tenant in inspection.tenants(connection):
            tip = read_tip(connection, tenant)
            report.heads[tenant], report.events = ledger.head(tip), report.events + tip.position
            checks: list[Callable[[Connection, str], Iterator[str]]] = [_chain, _documents]
            for check in checks:
                report.note(tenant, check(connection, tenant))
        if expect_head:
            report.damage += _expected(connection, expect_head)
    for tenant, size in log.sizes(ledger).items():
        report.answers += size
        report.note(tenant, log.faults(ledger, tenant))
    for tenant in report.heads if store else ():
        assert store
        report.note(tenant, _segments(ledger, store, tenant, report))
    return report


@dataclass
class _Said:
    """What the events have said of sources, erasures and retention."""

    policies: dict[tuple[str, int], str] = field(default_factory=dict)
    sources: dict[str, dict[str, Any]] = field(default_factory=dict)
    erasures: dict[str, dict[str, Any]] = field(default_factory=dict)
    horizon: int = 0

    def hear(self, position: int, kind: str, source: str, key: str | None, data: str) -> None:
        if kind in ("policy-changed", "watermark"):
            body = orjson.loads(data)
            said = self.sources.setdefault(source, {"number": len(self.sources), "confirmation": {}})
            said.update({"confirmation": body} if kind == "watermark" else body, at=position)
            if kind == "policy-changed":
                self.policies[source, position] = body["policy"]
        elif kind in _ERASURE_STATES:
            body = orjson.loads(data)
            said = self.erasures.setdefault(body["erasure"], body | {"key": key, "position": position})
            said["state"] = _ERASURE_STATES[kind]
        elif kind == "expired":
            self.horizon = max(self.horizon, orjson.loads(data)["through"])


def _chain(connection: Connection, tenant: str) -> Iterator[str]:
    position, link, said = 0, hashing.GENESIS, _Said()
    for row in inspection.all_events(connection, tenant):
        position += 1
        if row.position != position:
            yield f"the event at position {position} is missing"
        link = hashing.link(
            link, tenant, position, row.time_us, row.kind, row.source, row.document, body=row.body.encode()
        )
        if row.hash != link:
            yield f"the event at position {position} does not match its hash"
        said.hear(position, row.kind, row.source, row.document, row.body)
    tip = read_tip(connection, tenant)
    if tip[:2] != (position, link):
        yield f"the events end before position {position + 1}, which is not where the head says they do"
    if tip.horizon != said.horizon:
        yield "the head claims a retention that no event records"
    yield from _sources(connection, tenant, said)
    yield from _erasures(connection, tenant, said)


def _sources(connection: Connection, tenant: str, said: _Said) -> Iterator[str]:
    kept = {
        (row.name, row.position): proof.policy_digest(row.policy) for row in inspection.all_policies(connection, tenant)
    }
    for (name, position), _ in sorted(kept.items() ^ said.policies.items()):
        yield f"the policy of {name} from position {position} does not match its digest"
    stored = {
        row.name: {
            "number": row.number,
            "policy": proof.policy_digest(row.policy),
            "confirmation": as_source(row).confirmation,
            "at": row.position,
        }
        for row in inspection.all_sources(connection, tenant)
    }
    for name in sorted(stored.keys() | said.sources.keys()):
        if stored.get(name) != said.sources.get(name):
            yield f"the policy or the watermark of {name} is not what its events say"


def _erasures(connection: Connection, tenant: str, said: _Said) -> Iterator[str]:
    stored = {row.id: row for row in erasures.every(connection) if row.tenant == tenant}
    for id in sorted(stored.keys() | said.erasures.keys()):
        row, event, marks = stored.get(id), said.erasures.get(id), erasures.marks_of(connection, tenant, id)
        if not (row and event) or any(getattr(row, name) != event[name] for name in ("key", "position", "state")):
            yield f"the erasure {id} is not what its events say"
        elif row.state != "lifted" and (
            row.key not in marks or event.get("marks") not in (None, proof.marks_digest(marks))
        ):
            yield f"the erasure {id} has lost what keeps its document from returning"
        elif row.document and secrets_of(connection, tenant, [row.document]):
            yield f"the erasure {id} names a document that is still there"


def _documents(connection: Connection, tenant: str) -> Iterator[str]:
    if position := inspection.first_without_document(connection, tenant):
        yield f"the document of the event at position {position} is missing"
    if position := inspection.first_stray(connection, tenant):
        yield f"a row that began at position {position} belongs to no document"
    numbers = {row.name: row.number for row in inspection.all_sources(connection, tenant)}
    checker = Checker(connection, tenant, read_tip(connection, tenant).horizon, numbers)
    for dossier in inspection.dossiers(connection, tenant):
        yield from checker.faults(dossier)


def _segments(ledger: Ledger, store: Store, tenant: str, report: Report) -> Iterator[str]:
    report.segments += len(get_catalog(ledger, tenant).files)
    yield from check_segments(ledger, store, tenant)


def _expected(connection: Connection, head: str) -> list[str]:
    if not (found := re.search(r"[0-9a-f]{64}", head.lower())):
        raise Invalid("--expect-head: expected a hash, or POSITION:HASH as `verify` prints it")
    if inspection.has_event(connection, found[0]):
        return []
    return [f"no event has the expected head {head}: the ledger was truncated or rewritten"]
