"""A PostgreSQL table that is to be followed: connecting, what its catalog says, and what its server still needs."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from math import ceil
from typing import Any, NamedTuple

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict
from psycopg.rows import namedtuple_row

from freshline_pipelines.connectors.common.postgresql.loaders import read_leniently
from freshline_pipelines.connectors.common.settings import digest, secret
from freshline_pipelines.connectors.contract import SourceError, Taken

SLOT_IN_USE = "PostgreSQL: another process is using its replication slot"

Connection = psycopg.Connection[Any]

_PATIENT = {"connect_timeout": 10, "keepalives_idle": 10, "keepalives_interval": 5, "tcp_user_timeout": 30_000}
_ALIKE = "SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET extra_float_digits = 3"
"""Keys are read from the log as text, and sent back."""

_SERVER = """
SELECT current_setting('wal_level') AS wal_level, current_user AS role, pg_is_in_recovery() AS is_standby,
    (SELECT rolreplication OR rolsuper FROM pg_roles WHERE rolname = current_user)
        OR EXISTS (SELECT FROM pg_roles WHERE rolname = 'rds_replication' AND pg_has_role(oid, 'member')) AS may_follow,
    (SELECT oid::int8 FROM pg_database WHERE datname = current_database()) AS database,
    (SELECT oid::int8 FROM pg_publication WHERE pubname = %(publication)s) AS publication,
    (SELECT pubinsert AND pubupdate AND pubdelete AND pubtruncate FROM pg_publication WHERE pubname = %(publication)s)
        AS publishes_all,
    (SELECT xmin::text FROM pg_publication WHERE pubname = %(publication)s) AS altered_by,
    coalesce(to_regclass(quote_ident(%(table)s)), to_regclass(%(table)s))::oid::int8 AS table
"""
_MEMBERS = """
WITH RECURSIVE tree AS (SELECT %(table)s::oid AS oid
    UNION SELECT inhrelid FROM pg_inherits, tree WHERE inhparent = oid),
published AS MATERIALIZED (SELECT * FROM pg_publication_tables WHERE pubname = %(publication)s)
SELECT c.oid::int8, c.oid::regclass::text AS name, c.relkind::text AS kind, c.relfilenode::int8 AS file,
    c.xmin::text AS altered_by, ARRAY(SELECT xmin::text FROM pg_inherits WHERE inhrelid = c.oid) AS attached_by,
    c.relpersistence = 'p' AS is_logged, c.relreplident = 'f' AS is_logged_whole,
    p.pubname IS NOT NULL AS is_published, to_jsonb(p) ->> 'rowfilter' IS NOT NULL AS is_filtered,
    (SELECT array_agg(oid::int8 ORDER BY oid) FROM pg_publication_rel WHERE prrelid = c.oid) AS entries,
    ARRAY(SELECT attname::text FROM pg_index JOIN pg_attribute ON attrelid = indrelid
        AND attnum = ANY ((indkey::int2[])[:indnkeyatts - 1]) WHERE indrelid = c.oid
        AND CASE c.relreplident WHEN 'd' THEN indisprimary AND indimmediate WHEN 'i' THEN indisreplident END
    ) AS identity
FROM tree JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
LEFT JOIN published p ON p.schemaname = n.nspname AND p.tablename = c.relname
ORDER BY c.oid <> %(table)s::oid, c.oid
"""
_SCHEMAS = "SELECT oid::int8 FROM pg_publication_namespace WHERE pnpubid = %s::oid ORDER BY oid"
_COLUMNS = """
SELECT attnum, attname::text AS name, format_type(atttypid, atttypmod) AS type, attgenerated <> '' AS is_generated,
    (SELECT array_position((indkey::int2[])[:indnkeyatts - 1], attnum) FROM pg_index
        WHERE indrelid = attrelid AND indisprimary) AS in_key
FROM pg_attribute WHERE attrelid = %(table)s::oid AND attnum > 0 AND NOT attisdropped ORDER BY attnum
"""


class Table(NamedTuple):
    name: sql.SQL
    columns: dict[str, str]
    """Each with its type."""
    key: list[str]
    relations: frozenset[int]
    """Itself and its partitions."""
    identity: str
    """Differs for another table of the same name."""
    publication: str
    """Differs once the log before it cannot be read as it was."""
    shape: str
    """Differs after whatever changes rows without a word in the log, such as a new column or a partition that left."""


def parse_url(url: str) -> dict[str, Any]:
    try:
        return conninfo_to_dict(re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", url))
    except psycopg.Error:
        raise SourceError("expected a database URL such as postgresql://host/name") from None


def connect(address: Mapping[str, str], timeout_s: float, *, replicating: bool = False) -> Connection:
    """`address` has a `url` or a `url_env`."""
    given = parse_url(address.get("url") or secret(address["url_env"]))
    options = {**_PATIENT, "application_name": "freshline", **given, "client_encoding": "UTF8"}
    options |= {"replication": "database"} if replicating else {}
    connection = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
    # Rows that a policy hides come and go without a word in the log, so a policy that applies is an error.
    limits = f"SET row_security = off; SET statement_timeout = {min(ceil(timeout_s * 1_000), 2**31 - 1)}"
    connection.execute(_ALIKE if replicating else f"{_ALIKE}; {limits}")
    read_leniently(connection)
    return connection


@contextmanager
def explaining() -> Iterator[None]:
    """With the database's own first line, where that is about the connection or a statement. Others quote rows."""
    try:
        yield
    except psycopg.errors.ObjectInUse:
        raise Taken(SLOT_IN_USE) from None
    except (psycopg.OperationalError, psycopg.ProgrammingError, psycopg.InternalError) as error:
        raise SourceError(f"PostgreSQL: {str(error).partition(chr(10))[0][:300]}") from None
    except psycopg.Error as error:
        raise SourceError(f"PostgreSQL: {type(error).__name__}") from None


def describe(
    connection: Connection, table: str, publication: str, key: Sequence[str], name_of: Callable[[str], str]
) -> Table:
    """Raises with the statements to run, if it cannot be followed. `key` is in the names that `name_of` gives."""
    cursor, asked = connection.cursor(row_factory=namedtuple_row), {"table": table, "publication": publication}
    server: Any = cursor.execute(_SERVER, asked).fetchone()
    if server.table is None:
        raise SourceError(f"there is no table {table}; give its schema too, unless that is on the search path")
    members: list[Any] = cursor.execute(_MEMBERS, asked | {"table": server.table}).fetchall()
    columns: list[Any] = cursor.execute(_COLUMNS, {"table": server.table}).fetchall()
    if server.is_standby or any(each.kind not in "rp" or not each.is_logged for each in members):
        raise SourceError(f"only a logged table on a primary can be followed; read {table} with `kind: sql`")
    keys = _key(columns, key, name_of)
    if statements := [*_needed(server, members, keys, sql.Identifier(publication).as_string())]:
        raise SourceError(f"PostgreSQL is not set up for {table} to be followed; run: {' '.join(statements)}")
    identity = digest((server.database, server.table))
    published = digest((identity, server.publication))
    schemas = connection.execute(_SCHEMAS, [server.publication]).fetchall() if _has_schemas(connection) else []
    shape = digest((server.altered_by, schemas, [tuple(each) for each in (*members, *columns)]))
    types, relations = {each.name: each.type for each in columns}, frozenset(each.oid for each in members)
    return Table(sql.SQL(members[0].name), types, keys, relations, identity, published, shape)


def _has_schemas(connection: Connection) -> bool:
    """Whether a publication can name them."""
    return connection.info.server_version >= 150_000


def _key(columns: Sequence[Any], key: Sequence[str], name_of: Callable[[str], str]) -> list[str]:
    by_name = {name_of(each.name): each for each in columns}
    if missing := [name for name in key if name not in by_name]:
        raise SourceError(f"there is no column {missing[0]}; correct `key`")
    primary = sorted((each for each in columns if each.in_key is not None), key=lambda each: each.in_key)
    if not (chosen := [by_name[name] for name in key] or primary):
        raise SourceError("the table has no primary key; set `key`")
    if generated := [each.name for each in chosen if each.is_generated]:
        raise SourceError(f"the log leaves out {generated[0]}, which is generated; choose another `key`")
    return [each.name for each in chosen]


def _needed(server: Any, members: Sequence[Any], key: Sequence[str], publication: str) -> Iterator[str]:
    root, stored = members[0], [each for each in members if each.kind == "r"]
    if not server.may_follow:
        yield f"ALTER ROLE {sql.Identifier(server.role).as_string()} REPLICATION;"
    # Before the publication: a published table that has no identity refuses its own updates.
    for each in members:
        is_read_by = each.kind == "r" or each.is_published
        if is_read_by and not (each.is_logged_whole or set(key) <= set(each.identity)):
            yield f"ALTER TABLE {each.name} REPLICA IDENTITY FULL;"
    if server.publication is None:
        yield f"CREATE PUBLICATION {publication} FOR TABLE {root.name};"
    else:
        if not server.publishes_all:
            yield f"ALTER PUBLICATION {publication} SET (publish = 'insert, update, delete, truncate');"
        lacking = [] if root.kind == "p" and root.is_published else [it for it in stored if not it.is_published]
        for each in (it for it in members if it.is_filtered):
            yield f"ALTER PUBLICATION {publication} DROP TABLE ONLY {each.name};"
            lacking.append(each)
        if names := [root.name] if lacking and root.kind == "p" else [f"ONLY {each.name}" for each in lacking]:
            yield f"ALTER PUBLICATION {publication} ADD TABLE {', '.join(names)};"
    if server.wal_level != "logical":
        yield "ALTER SYSTEM SET wal_level = logical; -- and then restart the server"
