"""Debezium's change events, in JSON with or without their schemas."""

from base64 import b64decode
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import orjson

from freshline_core.shards.changes import Change, Content
from freshline_pipelines.connectors.common.rows.mapping import RowItem, RowMapper, RowSettings
from freshline_pipelines.connectors.contract import SourceError

Json = Mapping[str, Any]

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_UNAVAILABLE = "__debezium_unavailable_value"
_LEFT_OUT = "the event leaves out the large value in {}; set the table's REPLICA IDENTITY to FULL"
_MALFORMED = (ValueError, KeyError, TypeError, AttributeError, ArithmeticError, RecursionError, SourceError)
_TYPES: dict[str, Callable[[Any, Json], object]] = {
    "Date": lambda days, _: date(1970, 1, 1) + timedelta(days=days),
    "Timestamp": lambda ms, _: _EPOCH + timedelta(milliseconds=ms),
    "MicroTimestamp": lambda us, _: _EPOCH + timedelta(microseconds=us),
    "NanoTimestamp": lambda ns, _: _EPOCH + timedelta(microseconds=ns // 1_000),
    "Decimal": lambda digits, field: _decimal(digits, field["parameters"]["scale"]),
    "VariableScaleDecimal": lambda value, _: _decimal(value["value"], value["scale"]),
    "Json": lambda text, _: orjson.loads(text),
}
"""By the last part of a logical type's name."""


class Truncation(Exception):
    """Every row before it is gone."""


class EnvelopeReader:
    def __init__(self, settings: RowSettings) -> None:
        self._settings = settings
        self._mappers: dict[tuple[str, ...], RowMapper] = {}

    def changes(self, key: bytes | None, value: bytes | None, blank: Change) -> Iterator[Change]:
        """`blank` has the revision and the times. Raises `SourceError` if it cannot tell which row is meant."""
        keyed = _key(key, self._settings.key)
        mapper = self._mapper(tuple(keyed))
        named = mapper.item(mapper.row(keyed), "")
        try:
            envelope, fields = _unwrapped(orjson.loads(value)) if value else (None, [])
            if envelope is None:  # A tombstone. Where it does not name the row, the delete before it has.
                yield from [blank.as_op("delete", named.id)] if named else []
            else:
                yield from self._of_envelope(envelope, fields, mapper, named, blank)
        except _MALFORMED:
            if named is None:
                raise SourceError("it is no Debezium envelope in JSON, or has no value for the key") from None
            malformed = "the message is no Debezium envelope in JSON"
            yield blank.as_op("upsert", named.id, malformed=malformed, doubts_access=True)

    def _of_envelope(
        self, envelope: Json, fields: list[Json], mapper: RowMapper, named: RowItem | None, blank: Change
    ) -> list[Change]:
        if (op := envelope["op"]) == "t":
            raise Truncation
        if op == "m":
            return []
        types: list[Json] = next((each["fields"] for each in fields if each["field"] == "after"), [])
        before, after = (_typed(envelope.get(side) or {}, types) for side in ("before", "after"))
        after |= {name: before[name] for name in after if _is_left_out(after[name]) and before.get(name) is not None}
        old, new = (mapper.item(mapper.row(each), "the row") for each in (before, after))
        if op not in ("c", "r", "u", "d") or not (item := old or named if op == "d" else new):
            raise KeyError(op)
        if logged_ms := (envelope.get("source") or {}).get("ts_ms"):
            blank = blank.as_op("upsert", "", changed_at=_EPOCH + timedelta(milliseconds=logged_ms))
        if op == "d":
            if not named and item.id == "0":  # Debezium's filler for a number that the database has not sent.
                raise KeyError(op)
            return [blank.as_op("delete", item.id)]
        moved = [blank.as_op("delete", old.id)] if old and old.id != item.id else []
        return [*moved, _upsert(mapper, item, blank)]

    def _mapper(self, in_key: tuple[str, ...]) -> RowMapper:
        if in_key not in self._mappers:
            key = self._settings.key or [*map(RowMapper(self._settings).name, in_key)]
            self._mappers = {in_key: RowMapper(self._settings.model_copy(update={"key": key}))}
        return self._mappers[in_key]


def _upsert(mapper: RowMapper, item: RowItem, blank: Change) -> Change:
    try:
        if left_out := [name for name, cell in item.row.items() if _UNAVAILABLE in cell]:
            raise SourceError(_LEFT_OUT.format(left_out[0]))
        record = mapper.record(item)
    except SourceError as error:
        return blank.as_op("upsert", item.id, content=Content(unreadable=str(error)), allow=item.allow)
    changed_at = record.changed_at or blank.changed_at
    return blank.as_op("upsert", item.id, content=record.content(), allow=item.allow, changed_at=changed_at)


def _is_left_out(value: object) -> bool:
    return value in (_UNAVAILABLE, [_UNAVAILABLE])


def _key(written: bytes | None, columns: Sequence[str]) -> Json:
    """One that a transform has reduced to its value is that of the only key column."""
    try:
        key, fields = _unwrapped(orjson.loads(written or b"null"))
        if isinstance(key, dict):
            return _typed(key, fields)
    except orjson.JSONDecodeError:
        key = written if written and written[0] and written[:1] != b"{" else None  # Avro begins with a zero.
    except _MALFORMED:
        return {}
    return {columns[0]: key} if len(columns) == 1 and key is not None else {}


def _unwrapped(message: Any) -> tuple[Any, list[Json]]:
    if isinstance(message, dict) and "payload" in message and message.keys() <= {"schema", "payload"}:
        return message["payload"], (message.get("schema") or {}).get("fields", [])
    return message, []


def _typed(row: Json, fields: list[Json]) -> dict[str, Any]:
    typed = {**row}
    for field in fields:
        name, read = field["field"], _TYPES.get(field.get("name", "").rpartition(".")[2])
        if read and row.get(name) is not None and not _is_left_out(row[name]):
            typed[name] = read(row[name], field)
    return typed


def _decimal(digits: str, scale: str | int) -> Decimal:
    return Decimal(int.from_bytes(b64decode(digits), signed=True)).scaleb(-int(scale))
