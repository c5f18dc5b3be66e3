"""PostgreSQL's logical replication, as far as it says which rows have changed: version 1 of `pgoutput`'s messages."""

import select
import struct
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

import psycopg
from psycopg import pq, sql

_EPOCH = datetime(2000, 1, 1, tzinfo=UTC)
_HEADER_BYTES = 25


class Begin(NamedTuple):
    lsn: int
    """Of its commit."""
    committed_at: datetime
    xid: int


class Commit(NamedTuple):
    end_lsn: int


class RowChange(NamedTuple):
    """An insert, an update or a delete."""

    relation: int
    message: memoryview


class Truncated(NamedTuple):
    relations: tuple[int, ...]


class Idle(NamedTuple):
    """All that was committed before this has been sent."""

    lsn: int


Message = Begin | Commit | RowChange | Truncated | Idle


def to_lsn(written: str) -> int:
    high, _, low = written.partition("/")
    return int(high, 16) << 32 | int(low, 16)


def spell_lsn(lsn: int) -> str:
    return f"{lsn >> 32:X}/{lsn & 0xFFFFFFFF:X}"


class Replication:
    """psycopg has no class for this, so it goes through libpq's COPY."""

    def __init__(self, connection: psycopg.Connection[Any], slot: str, publication: str, lsn: int) -> None:
        self._wire = connection.pgconn
        self._columns: dict[int, list[str]] = {}
        self._flushed = lsn
        self.received = lsn
        """For the server, which otherwise says how far it is at each of its own writes."""
        start = sql.SQL("START_REPLICATION SLOT {} LOGICAL {} (proto_version '1', publication_names {})")
        names = "'" + sql.Identifier(publication).as_string().replace("'", "''") + "'"
        command = start.format(sql.Identifier(slot), sql.SQL(spell_lsn(lsn)), sql.SQL(names))
        self._raise_if_failed(self._wire.exec_(command.as_bytes()))

    def messages(self) -> Iterator[Message]:
        """Those that have arrived."""
        self._wire.consume_input()
        while True:
            size, data = self._wire.get_copy_data(1)
            if size == 0:
                return
            if size < 0:
                self._raise_if_failed(self._wire.get_result())
                raise psycopg.OperationalError("the server has ended the stream")
            if data[0] == ord("k"):
                lsn, _, wants_reply = struct.unpack_from(">QqB", data, 1)
                yield Idle(lsn)
                if wants_reply:
                    self.report()
            elif message := self._read(data[_HEADER_BYTES:]):
                yield message

    def wait(self, timeout_s: float) -> None:
        waiting = select.poll()
        waiting.register(self._wire.socket, select.POLLIN)
        waiting.poll(timeout_s * 1_000)

    def report(self, flushed: int | None = None, *, asks: bool = False) -> None:
        """The server may drop the log before `flushed`. If it `asks`, the server says how far it has sent."""
        self._flushed = flushed or self._flushed
        self._wire.put_copy_data(struct.pack(">cQQQqB", b"r", self.received, self._flushed, self._flushed, 0, asks))
        self._wire.flush()

    def values(self, touched: RowChange) -> Iterator[dict[str, str | None]]:
        """The row before, where that is sent, and after. A large value that has not changed is left out."""
        data, at, names = touched.message, 5, self._columns[touched.relation]
        while at < len(data):
            row: dict[str, str | None] = {}
            at += 3
            for name in names:
                kind, at = data[at], at + 1
                if kind == ord("t"):
                    (size,) = struct.unpack_from(">I", data, at)
                    row[name], at = str(data[at + 4 : at + 4 + size], "utf-8", "replace"), at + 4 + size
                elif kind == ord("n"):
                    row[name] = None
            yield row

    def _read(self, data: memoryview) -> Message | None:
        match chr(data[0]):
            case "I" | "U" | "D":
                return RowChange(struct.unpack_from(">I", data, 1)[0], data)
            case "B":
                lsn, time_us, xid = struct.unpack_from(">QqI", data, 1)
                return Begin(lsn, _EPOCH + timedelta(microseconds=time_us), xid)
            case "C":
                return Commit(struct.unpack_from(">Q", data, 10)[0])
            case "T":
                return Truncated(struct.unpack_from(f">{struct.unpack_from('>I', data, 1)[0]}I", data, 6))
            case "R":
                self._columns[struct.unpack_from(">I", data, 1)[0]] = _column_names(bytes(data[5:]))
        return None

    def _raise_if_failed(self, result: pq.abc.PGresult | None) -> None:
        if result and result.status == pq.ExecStatus.FATAL_ERROR:
            raise psycopg.errors.error_from_result(result)


def _column_names(relation: bytes) -> list[str]:
    """After the schema, the table and its replica identity."""
    rest = relation.split(b"\0", 2)[2]
    names, at = [], 3
    for _ in range(struct.unpack_from(">H", rest, 1)[0]):
        end = rest.index(b"\0", at + 1)
        names.append(rest[at + 1 : end].decode(errors="replace"))
        at = end + 9
    return names
