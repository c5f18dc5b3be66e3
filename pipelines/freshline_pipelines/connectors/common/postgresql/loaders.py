"""Has psycopg give as text what Python has no value for, so that one cell does not fail the whole query."""

from typing import Any

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format

from freshline_pipelines.connectors.common.rows.lists import array_elements

_UNKNOWN_OID = 0


class _Time(Loader):
    """`infinity`, or a year past 9999."""

    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        usual = psycopg.adapters.get_loader(oid, Format.TEXT)
        assert usual
        self._usual = usual(oid, context)

    def load(self, data: Buffer) -> object:
        try:
            return self._usual.load(data)
        except psycopg.DataError:
            return bytes(data).decode()


class _OwnType(Loader):
    """One that the database defines, such as an enum, or an array of that."""

    def load(self, data: Buffer) -> object:
        encoding = self.connection.info.encoding if self.connection else "utf-8"
        text = bytes(data).decode("utf-8" if encoding == "ascii" else encoding, "replace")
        return text if (elements := array_elements(text)) is None else elements


def read_leniently(connection: psycopg.Connection[Any]) -> None:
    for name in ("date", "time", "timetz", "timestamp", "timestamptz", "interval"):
        connection.adapters.register_loader(name, _Time)
    connection.adapters.register_loader(_UNKNOWN_OID, _OwnType)
