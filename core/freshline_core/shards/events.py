"""Pushed events, checked one by one so that a bad one does not fail its batch."""

from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter, ValidationError

from freshline.api.common import Counter, DocumentId, Principals
from freshline.api.ingest import Attributes, Event, EventResult, Op, PartitionName
from freshline.errors import describe
from freshline_core.shards.changes import Change, Content, Result

_ID: TypeAdapter[str] = TypeAdapter(DocumentId)
_REVISION: TypeAdapter[int] = TypeAdapter(Counter)
_OP: TypeAdapter[Op] = TypeAdapter(Op)
_ALLOW: TypeAdapter[list[str]] = TypeAdapter(Principals)
_PARTITION: TypeAdapter[str] = TypeAdapter(PartitionName)


def change_of(op: Op, event: Attributes, observed_us: int, **body: Any) -> Change:
    """`body` is an upsert's `text`, or its `payload` and `filename`."""
    described = {name: getattr(event, name) for name in ("title", "uri", "valid_from", "valid_until")}
    return Change(
        op,
        event.id,
        observed_us,
        event.revision,
        event.revision_label,
        event.changed_at,
        Content(**body, **described, metadata=(event.metadata or {}) | event.declared) if op == "upsert" else None,
        None if op == "delete" else event.allow,
        event.offset,
        partition=event.partition,
    )


def read_event(raw: Any, observed_us: int) -> Change | EventResult:
    """The change to apply, or the rejection of an event that names no document."""
    try:
        event = Event.model_validate(raw)
    except ValidationError as error:
        reason, fields = describe(error.errors()), raw if isinstance(raw, dict) else {}
        id, revision = _valid(_ID, fields.get("id")), _valid(_REVISION, fields.get("revision"))
        if id is None:
            return EventResult(id=id, revision=revision, outcome="rejected", reason=reason)
        op: Op = _valid(_OP, fields.get("op")) or "upsert"
        allow = _valid(_ALLOW, fields.get("allow"))
        doubts = (allow is None and fields.get("allow") is not None) or not fields.keys() <= Event.model_fields.keys()
        allow = allow if op == "upsert" else None
        rejected = Change(op, id, observed_us, revision, allow=allow, malformed=reason, doubts_access=doubts)
        return replace(rejected, partition=_valid(_PARTITION, fields.get("partition")))
    return change_of(event.op, event, observed_us, text=event.text)


def result_of(change: Change, result: Result) -> EventResult:
    outcome, revision, reason, quarantined, _ = result
    return EventResult(id=change.id, revision=revision, outcome=outcome, reason=reason, quarantined=quarantined)


def _valid(adapter: TypeAdapter[Any], value: Any) -> Any:
    try:
        return adapter.validate_python(value)
    except ValidationError:
        return None
