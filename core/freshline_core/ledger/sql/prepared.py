"""The statements that every search or commit runs: compiled once, they go straight to the driver."""

from collections import namedtuple
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import sqlalchemy as sa

from freshline_core.ledger.sql.database import Connection, Row, direct, in_lists


class _Compiled(NamedTuple):
    sql: str
    constants: dict[str, Any]
    among: list[str]
    """The names that the values of `among` take, unless they go as one array."""
    order: list[str] | None
    """Of the parameters, for a driver that takes them by position."""


class PreparedStatement:
    """Its parameters must be values that the driver takes as they are: numbers, text and bytes."""

    def __init__(self, statement: Any) -> None:
        self._statement, self._columns = statement, list(statement.exported_columns)
        self._row: Any = namedtuple("Row", statement.exported_columns.keys())  # type: ignore[misc]
        self._compiled = lru_cache(128)(self._compile)
        self._decoders = lru_cache(16)(self._find_decoders)

    def __call__(self, connection: Connection, **bound: Any) -> Row | None:
        """The first row, if there is any."""
        return next(iter(self._run(connection, [], bound)), None)

    def all(self, connection: Connection, **bound: Any) -> list[Row]:
        return self._run(connection, [], bound)

    def among(self, connection: Connection, values: Collection[Any], **bound: Any) -> list[Row]:
        """Like `each_among`."""
        return [row for chunk in in_lists(values) for row in self._run(connection, chunk, bound)]

    def for_each(self, connection: Connection, rows: Sequence[Mapping[str, Any]]) -> None:
        """They all have the same names."""
        if rows:
            sql, constants, _, order = self._compiled(connection.dialect, tuple(rows[0]), 0)
            whole = [{**constants, **row} for row in rows]
            driver: Any = connection.connection
            with closing(driver.cursor()) as cursor:
                cursor.executemany(sql, whole if order is None else map(itemgetter(*order), whole))

    def _run(self, connection: Connection, among: list[Any], bound: dict[str, Any]) -> list[Row]:
        sql, constants, names, order = self._compiled(connection.dialect, tuple(bound), len(among))
        parameters = constants | bound | (dict(zip(names, among, strict=True)) if names else {"among": among})
        cursor = direct(connection, sql, parameters if order is None else [parameters[name] for name in order])
        rows = cursor.fetchall() if self._columns else []
        for place, decode in self._decoders(connection.dialect):
            rows = [(*row[:place], decode(row[place]), *row[place + 1 :]) for row in rows]
        return [*map(self._row._make, rows)]

    def _compile(self, dialect: sa.Dialect, keys: tuple[str, ...], among: int) -> _Compiled:
        compiled = self._statement.compile(dialect=dialect, column_keys=list(keys))
        state = compiled.construct_expanded_state(dict.fromkeys(keys) | ({"among": [None] * among} if among else {}))
        order = state.positiontup if dialect.positional else None
        return _Compiled(state.statement, dict(state.parameters), state.parameter_expansion.get("among", []), order)

    def _find_decoders(self, dialect: sa.Dialect) -> list[tuple[int, Callable[[Any], Any]]]:
        decoders = (column.type.dialect_impl(dialect).result_processor(dialect, None) for column in self._columns)
        return [(place, decode) for place, decode in enumerate(decoders) if decode]
