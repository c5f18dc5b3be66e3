"""The rows of a query, through SQLAlchemy. They are streamed in one read-only transaction."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from time import monotonic
from typing import Any, ClassVar, Self

import sqlalchemy as sa
from pydantic import model_validator

from freshline_core.clock import Duration
from freshline_pipelines.connectors.common.rows.keys import list_rows
from freshline_pipelines.connectors.common.rows.mapping import Row, RowConnector, RowSettings, key_parts
from freshline_pipelines.connectors.common.settings import Text, Variable, require_one_url, secret
from freshline_pipelines.connectors.contract import Delta, Known, Listing, Log, Polled, SourceError, Subscriber

_ROWS_AT_ONCE = 2_000
_ALL = sa.text("*")
_READ_ONLY = {
    "postgresql": ["SET TRANSACTION READ ONLY", "SET LOCAL statement_timeout = {timeout_ms}"],
    "mysql": ["START TRANSACTION READ ONLY"],
    "mariadb": ["START TRANSACTION READ ONLY"],
    "oracle": ["SET TRANSACTION READ ONLY"],
    "sqlite": ["PRAGMA query_only = ON"],
}
"""Where a database has no such statement, the transaction is still never committed."""


class SqlSettings(RowSettings):
    url: Text | None = None
    url_env: Variable | None = None
    query: Text
    timeout: Duration = 600
    poll: bool = True
    """Between scans, for the rows whose `columns.changed_at` is new."""

    @model_validator(mode="after")
    def _one_url(self) -> Self:
        require_one_url(self.url, self.url_env, lambda url: bool(_secrets(_parsed(url))))
        return self


class Sql(RowConnector[SqlSettings]):
    Settings = SqlSettings
    SCOPE: ClassVar[set[str]] = {*RowConnector.SCOPE, "url", "url_env", "query"}

    def list(self, known: Mapping[str, Known], cursor: Mapping[str, Any]) -> Listing:
        with self._reading() as connection:
            # As it is written: a colon or a percent sign is no placeholder.
            options = {"no_parameters": True, "stream_results": True, "max_row_buffer": _ROWS_AT_ONCE}
            with connection.exec_driver_sql(self.settings.query, execution_options=options) as result:
                return list_rows(self._rows(result), self.settings, known)

    def look(self, locators: Collection[str], known: Mapping[str, Known]) -> Listing | None:
        parts = zip(*(key_parts(each, len(self.settings.key)) for each in locators), strict=True)
        try:
            with self._reading() as connection:
                key = zip(self._columns(connection, *self.settings.key), parts, strict=True)
                listing = self._where(connection, sa.and_(*(_among(connection, *each) for each in key)))
        except (SourceError, OverflowError, ValueError):  # Not every query can stand inside another.
            return None
        return listing if known.keys() <= {item.id for item in listing.items} else None

    @property
    def has_log(self) -> bool:
        return self.settings.poll and "." not in (self.settings.columns.changed_at or ".")

    def follow(self, cursor: Mapping[str, Any], subscriber: Subscriber) -> Log:
        return Polled(self._changed, cursor)

    def _changed(self, cursor: Mapping[str, Any]) -> Delta:
        """A row may be committed after one with a later time, so a time is asked for until a poll after it was seen."""
        with self._reading() as connection:
            *key, updated = self._columns(connection, *self.settings.key, self.settings.columns.changed_at or "")
            highest = connection.scalar(sa.select(sa.func.max(updated)).select_from(self._inner))
            highest = highest if isinstance(highest, int | float | str | None) else str(highest)
            delta = Delta(cursor={"settled": cursor.get("highest", highest), "highest": highest})
            if highest is not None and highest != (settled := cursor.get("settled", highest)):
                is_later = updated.is_not(None) if settled is None else updated > _untyped(settled)
                keys = sa.select(*key).select_from(self._inner).where(is_later).correlate(None)
                count = connection.scalar(sa.select(sa.func.count()).select_from(keys.subquery())) or 0
                # By their keys, since a key's other rows have a say in its access.
                delta.needs_listing = count > _ROWS_AT_ONCE
                delta.listing = Listing() if delta.needs_listing else self._where(connection, sa.tuple_(*key).in_(keys))
                delta.cursor |= {"settled": highest} if delta.needs_listing else {}
        return delta

    @property
    def _inner(self) -> sa.Subquery:
        written = self.settings.query.strip().rstrip(";").replace(":", r"\:")
        return sa.text(f"{written}\n").columns().subquery("listed")

    def _columns(self, connection: sa.Connection, *names: str) -> Sequence[sa.ColumnElement[Any]]:
        headers = connection.execute(sa.select(_ALL).select_from(self._inner).where(sa.false())).keys()
        found = {self._mapper.name(header): header for header in headers}
        self._mapper.require(names, found)
        return [sa.column(found[name]) for name in names]

    def _where(self, connection: sa.Connection, condition: sa.ColumnElement[bool]) -> Listing:
        with connection.execute(sa.select(_ALL).select_from(self._inner).where(condition)) as result:
            return list_rows(self._rows(result), self.settings, None)

    def _rows(self, result: sa.CursorResult[Any]) -> Iterator[tuple[str, Row]]:
        if not result.returns_rows:
            raise SourceError("the query returns no rows; expected a SELECT")
        headers = [*result.keys()]
        self._mapper.require_columns(headers, self.settings.key)
        for number, values in enumerate(result, 1):
            self.step()
            yield f"row {number}", self._mapper.row(dict(zip(headers, values, strict=True)))

    @contextmanager
    def _reading(self) -> Iterator[sa.Connection]:
        url, timeout_s = _parsed(self.settings.url or secret(self.settings.url_env or "")), self.settings.timeout
        try:
            with self._engine(url).connect() as connection:
                for statement in _READ_ONLY.get(connection.dialect.name, ()):
                    connection.exec_driver_sql(statement.format(timeout_ms=min(ceil(timeout_s * 1_000), 2**31 - 1)))
                driver: Any = connection.connection.driver_connection
                if connection.dialect.driver == "psycopg":
                    from freshline_pipelines.connectors.common.postgresql.loaders import read_leniently

                    read_leniently(driver)
                elif connection.dialect.name == "sqlite":
                    deadline = monotonic() + timeout_s
                    driver.set_progress_handler(lambda: monotonic() > deadline, 100_000)
                yield connection
        except ImportError as error:
            raise SourceError(f"the driver for {url.drivername} is missing: install {error.name}") from None
        except sa.exc.SQLAlchemyError as error:
            raise SourceError(f"the query failed: {_cause(error, url)}") from None

    def _engine(self, url: sa.URL) -> sa.Engine:
        if url.get_backend_name() == "sqlite" and not url.query.get("uri"):
            # Opened any other way, a file that is missing would be created.
            file = (self.base / Path(url.database or "").expanduser()).absolute()
            url = url.set(database=file.as_uri()).update_query_dict({"mode": "ro", "uri": "true"})
        elif url.get_driver_name().startswith("psycopg") and "connect_timeout" not in url.query:
            url = url.update_query_dict({"connect_timeout": str(ceil(min(self.settings.timeout, 30)))})
        return sa.create_engine(url, poolclass=sa.NullPool)


def _among(connection: sa.Connection, column: sa.ColumnElement[Any], cells: Sequence[str]) -> sa.ColumnElement[bool]:
    """SQLite compares text and numbers as they are, so it is given both."""
    numbers = [int(each) for each in cells if each.isdecimal() and connection.dialect.name == "sqlite"]
    return column.in_([*map(_untyped, (*cells, *numbers))])


def _untyped(value: object) -> sa.ColumnElement[Any]:
    """The database reads it as its column's type."""
    return sa.bindparam(None, value, _Untyped())


class _Untyped(sa.types.UserDefinedType[Any]):
    cache_ok = True


def _parsed(text: str) -> sa.URL:
    try:
        url = sa.make_url(text)
        url = url.set(drivername="postgresql") if url.drivername == "postgres" else url
        url.get_dialect()
    except (sa.exc.ArgumentError, ValueError):
        raise SourceError("expected a database URL such as postgresql://host/name or sqlite:///file.db") from None
    return url


def _secrets(url: sa.URL) -> list[str]:
    stated = [
        value
        for name, values in url.normalized_query.items()
        if name.lower() in ("password", "pwd")
        for value in values
    ]
    return [each for each in (url.password, *stated) if each]


def _cause(error: sa.exc.SQLAlchemyError, url: sa.URL) -> str:
    """The database's own first line, where it is about the query or the connection. Other errors quote rows."""
    if not isinstance(error, sa.exc.OperationalError | sa.exc.ProgrammingError | sa.exc.InternalError):
        return type(getattr(error, "orig", error)).__name__
    cause = str(error.orig).partition("\n")[0].partition(" with text ")[0]
    for hidden in _secrets(url):
        cause = cause.replace(hidden, "***")
    return cause[:300]


CONNECTOR = Sql
