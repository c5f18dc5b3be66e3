"""The rows of a query, through SQLAlchemy. They are streamed in one read-only transaction."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from math import ceil
from pathlib import Path
from time import monotonic
from typing import Any, ClassVar, Self

import sqlalchemy as sa
from pydantic import model_validator

from freshline.clock import Duration
from freshline_pipelines.connectors.common.keys import list_rows
from freshline_pipelines.connectors.common.rows import Row, RowConnector, RowSettings
from freshline_pipelines.connectors.common.settings import Text, Variable, secret
from freshline_pipelines.connectors.contract import Known, Listing, SourceError

_ROWS_AT_ONCE = 2_000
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

    @model_validator(mode="after")
    def _one_url(self) -> Self:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("set either url or url_env")
        try:
            if self.url and _secrets(_parsed(self.url)):
                raise ValueError("url: it holds a password; put the whole URL in a variable, and name that in url_env")
        except SourceError as error:
            raise ValueError(f"url: {error}") from None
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

    def _rows(self, result: sa.CursorResult[Any]) -> Iterator[tuple[str, Row]]:
        if not result.returns_rows:
            raise SourceError("the query returns no rows; expected a SELECT")
        headers = [*result.keys()]
        names = Counter(name for name in map(self._mapper.name, headers) if name not in self.settings.ignore)
        if repeated := [name for name, count in names.items() if count > 1]:
            raise SourceError(f"the query gives the column {repeated[0]} twice; name one of them with AS")
        needed = {*self.settings.key, *self.settings.columns.named()}
        self._mapper.require([name for name in needed if name.partition(".")[0] not in names], names)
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
                    from freshline_pipelines.connectors.common.postgres import read_leniently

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
