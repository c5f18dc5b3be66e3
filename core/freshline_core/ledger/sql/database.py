"""What SQLite and PostgreSQL have in common: transactions, the translation of their errors, and bulk statements."""

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from operator import itemgetter
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles

from freshline.errors import Unavailable

Row = sa.Row[*tuple[Any, ...]]
Select = sa.Select[*tuple[Any, ...]]
Connection = sa.Connection
"""Outside this package it is only passed back in, so that several reads share one."""

IN_LIST_LIMIT = 2_000
_COPY_FROM_ROWS = 16
_ROWS_PER_INSERT = 32


class Database(ABC):
    file: Path | None = None
    _BEGIN_SNAPSHOT: str
    _BEGIN_WRITE: str

    def __init__(self, url: sa.URL, **options: Any) -> None:
        self.engine = sa.create_engine(
            url,
            isolation_level="AUTOCOMMIT",  # Reads need no transaction; `write` and `snapshot` begin their own.
            hide_parameters=True,
            json_serializer=_json,
            json_deserializer=orjson.loads,
            pool_size=4,
            max_overflow=60,
            pool_use_lifo=True,
            **options,
        )

    @contextmanager
    def read(self) -> Iterator[Connection]:
        try:
            with self._connection() as connection:
                yield connection
        except (sa.exc.DBAPIError, sa.exc.TimeoutError, self.engine.dialect.loaded_dbapi.Error) as error:
            # Only the first line: PostgreSQL's further ones may quote a row.
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise Unavailable(f"the database cannot be used: {cause}") from None

    def snapshot(self) -> AbstractContextManager[Connection]:
        """Reads that all see one moment."""
        return self._transaction(self._BEGIN_SNAPSHOT)

    def write(self) -> AbstractContextManager[Connection]:
        """A transaction that is durable when the block ends."""
        return self._transaction(self._BEGIN_WRITE)

    @abstractmethod
    def rewrite(self, table: sa.Table) -> None:
        """Writes a small table anew, so that storage keeps no byte of what it held before."""

    @abstractmethod
    def forget_dropped(self) -> None:
        """Removes what storage still has of tables that were dropped."""

    @abstractmethod
    def clear(self, connection: Connection, tables: Sequence[sa.Table]) -> None:
        """Empties tables, within a write."""

    @abstractmethod
    def assume_statistics(self, statistics: Sequence[tuple[str, str, str]]) -> None:
        """For a database that gathers none. Other processes go by them if they connect afterwards."""

    @abstractmethod
    def refresh_statistics(self) -> None: ...

    def close(self) -> None:
        self.engine.dispose()

    def _connection(self) -> AbstractContextManager[Connection]:
        return self.engine.connect()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        with self.read() as connection:
            try:
                direct(connection, begin)
                yield connection
                direct(connection, "COMMIT")
            except BaseException:
                with suppress(sa.exc.SQLAlchemyError):  # A full disk or a lost connection has rolled back already.
                    connection.exec_driver_sql("ROLLBACK")
                raise

    def _refill(self, connection: Connection, table: sa.Table) -> None:
        rows = [row._asdict() for row in connection.execute(sa.select(table))]
        self.clear(connection, [table])
        insert(connection, table, rows)


def direct(connection: Connection, statement: str, *parameters: Any) -> Any:
    """Gives the driver's cursor. SQLAlchemy's work around a call costs several times what SQLite's does."""
    driver: Any = connection.connection.driver_connection
    return driver.execute(statement, *parameters)


class _Among(sa.sql.functions.FunctionElement[bool]):
    """SQLite's form, and PostgreSQL's: one array costs it far less than a parameter for each value."""

    inherit_cache = True


@compiles(_Among)
def _compile_among(element: _Among, compiler: Any, **options: Any) -> str:
    return str(compiler.process([*element.clauses][compiler.dialect.name != "sqlite"], **options))


def among(column: sa.ColumnElement[Any]) -> sa.ColumnElement[bool]:
    """`column IN (...)`, in a statement for `each_among`."""
    as_array = sa.any_(sa.bindparam("among", type_=sa.ARRAY(column.type)))
    return _Among(column.in_(sa.bindparam("among", expanding=True)), column == as_array)


class _Listed(sa.sql.functions.FunctionElement[Any]):
    inherit_cache = True


@compiles(_Listed)
def _compile_listed(element: _Listed, compiler: Any, **options: Any) -> str:
    form = "json_each({})" if compiler.dialect.name == "sqlite" else "json_array_elements_text(({})::json)"
    return form.format(compiler.process(element.clauses, **options))


def listed(parameter: str) -> sa.TableValuedAlias:
    """A table with each `value` of a parameter that holds a JSON list."""
    return _Listed(sa.bindparam(parameter, type_=sa.Text)).table_valued("value")


def in_lists(values: Iterable[Any]) -> Iterator[list[Any]]:
    """As many at a time as one statement takes."""
    remaining = iter(values)
    while chunk := list(itertools.islice(remaining, IN_LIST_LIMIT)):
        yield chunk


def each_among(connection: Connection, statement: sa.Executable, values: Iterable[Any], **bound: Any) -> list[Row]:
    """Runs the statement for any number of values, a database's limit on parameters notwithstanding."""
    rows: list[Row] = []
    for chunk in in_lists(values):
        result = connection.execute(statement, {**bound, "among": chunk})
        if result.returns_rows:
            rows += result.all()
    return rows


def as_needed(connection: Connection, query: Select, values: Iterable[Any], **bound: Any) -> Iterator[Sequence[Row]]:
    """Like `each_among`, for a caller who looks for one row: in no order, and in pages that grow from a small one."""
    for chunk in in_lists(values):
        start, size = 0, 16
        while rows := connection.execute(query.offset(start).limit(size), {**bound, "among": chunk}).all():
            yield rows
            if len(rows) < size:
                break
            start, size = start + size, min(4 * size, 1_024)


def insert(connection: Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """The first row says which columns are given. Keys that are not columns are ignored."""
    if len(rows) < _COPY_FROM_ROWS or connection.dialect.name == "sqlite":
        return _insert(connection, table, rows, "")
    target, _, values = _shape(table, tuple(rows[0]), connection.dialect.name)
    driver: Any = connection.connection
    with driver.cursor() as cursor, cursor.copy(f"COPY {target} FROM STDIN (FORMAT BINARY)") as copy:
        copy.set_types([_wire_type(table.c[name]) for name in rows[0] if name in table.c])
        for row in rows:
            copy.write_row(values(row))
    return None


def _wire_type(column: sa.Column[Any]) -> str:
    """JSON travels as its text."""
    return {int: "int8", bool: "bool", bytes: "bytea"}.get(column.type.python_type, "text")


def insert_missing(connection: Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]]) -> None:
    """Inserts the rows whose primary keys are not there yet."""
    _insert(connection, table, rows, "ON CONFLICT DO NOTHING")


def _insert(connection: Connection, table: sa.Table, rows: Sequence[Mapping[str, Any]], suffix: str) -> None:
    """Rows share statements: the driver gives up the interpreter for each, and waits for it with the lock held."""
    if not rows:
        return
    target, marks, values = _shape(table, tuple(rows[0]), connection.dialect.name)
    for start in range(0, len(rows), _ROWS_PER_INSERT):
        some = rows[start : start + _ROWS_PER_INSERT]
        statement = f"INSERT INTO {target} VALUES {', '.join([f'({marks})'] * len(some))} {suffix}"
        direct(connection, statement, tuple(itertools.chain.from_iterable(map(values, some))))


@cache
def _shape(table: sa.Table, keys: tuple[str, ...], dialect: str) -> tuple[str, str, Callable[[Any], tuple[Any, ...]]]:
    """The table with its columns, a placeholder for each, and the function that takes their values from a row."""
    names = [name for name in keys if name in table.c]
    is_json = [isinstance(table.c[name].type, sa.JSON) for name in names]
    plain = itemgetter(*names)

    def with_json(row: Any) -> tuple[Any, ...]:
        pairs = zip(plain(row), is_json, strict=True)
        return tuple(_json(value) if encoded and value is not None else value for value, encoded in pairs)

    columns, marks = ", ".join(f'"{name}"' for name in names), ["?" if dialect == "sqlite" else "%s"] * len(names)
    return f"{table.name} ({columns})", ", ".join(marks), with_json if any(is_json) else plain


def _json(value: Any) -> str:
    return orjson.dumps(value).decode()


def unindexed(column: sa.Column[Any]) -> sa.ColumnElement[Any]:
    """SQLite gathers no statistics to choose an index by; this keeps it off one that would read far more."""
    return column + ("" if column.type.python_type is str else sa.literal_column("0"))


def of_tenant(table: sa.FromClause) -> sa.ColumnElement[bool]:
    """Takes the parameter `of`: an UPDATE may not bind one named like a column."""
    return table.c.tenant == sa.bindparam("of")


def pages(
    connection: Connection, query: Select, key: Sequence[sa.Column[Any]], size: int, **bound: Any
) -> Iterator[list[Row]]:
    """The rows in the order of a unique key, with one page in memory at a time."""
    first = page = query.order_by(*key).limit(size)
    while rows := list(connection.execute(page, bound)):
        yield rows
        last = (sa.literal(rows[-1]._mapping[column], column.type) for column in key)
        page = first.where(sa.tuple_(*key) > sa.tuple_(*last))


def stream(connection: Connection, table: sa.Table, tenant: str, key: str) -> Iterator[Row]:
    query = sa.select(table).where(table.c.tenant == tenant)
    return itertools.chain.from_iterable(pages(connection, query, [table.c[key]], 2_000))
