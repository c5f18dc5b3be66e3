"""Passages are stored in runs: a few of one document, numbered in a row, that began together and end together.

A run's vectors and its place in the queue go by the same number, that of its first passage.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import orjson
import sqlalchemy as sa
from numpy.typing import NDArray

from freshline_core.clock import NEVER
from freshline_core.ledger.encryption.sealed import Fields, opened, read_sealed, sealed, select_sealed
from freshline_core.ledger.encryption.sealing import Damaged
from freshline_core.ledger.schema.tables import embedding_queue, passages, vectors
from freshline_core.ledger.sql.database import Connection, among, each_among, insert, listed, of_tenant
from freshline_core.ledger.sql.prepared import PreparedStatement

MAX_RUN = 16
"""A longer one would be cheaper to commit, and dearer to read for a hit and to part for an edit."""
IDENTITY = np.dtype("<i8")


class Passage(NamedTuple):
    identity: int
    page: int | None
    vector_key: bytes
    """The hash of the text that is embedded."""
    terms: bytes
    title: str | None
    heading: str | None
    text: str


class LiveRun(NamedTuple):
    """A live run."""

    number: int
    identities: list[int]


def _holding() -> sa.ColumnElement[bool]:
    wanted, other = listed("numbers"), passages.alias()
    last_begun = sa.select(sa.func.max(other.c.number)).where(
        of_tenant(other), other.c.number <= sa.cast(wanted.c.value, sa.BigInteger)
    )
    return passages.c.number.in_(sa.select(last_begun.correlate(wanted).scalar_subquery()).select_from(wanted))


_HOLDING = PreparedStatement(select_sealed(passages, passages.c.number).where(_holding()))
_PLACES = PreparedStatement(
    sa.select(*passages.c["number", "document", "until", "identities"]).where(of_tenant(passages), _holding())
)
_LIVE = sa.select(*passages.c["document", "number", "identities"]).where(
    of_tenant(passages), among(passages.c.document), passages.c.until == NEVER
)
_END = PreparedStatement(passages.update().where(of_tenant(passages), passages.c.number == sa.bindparam("run")))


def run_of(number: int, some: Sequence[Passage]) -> Fields:
    """The fields that follow from its passages."""
    identities = np.array([each.identity for each in some], IDENTITY).tobytes()
    return {"number": number, "count": len(some), "identities": identities, "passages": some}


def passages_in(run: Mapping[str, Any]) -> list[Passage]:
    try:
        return [Passage(*each) for each in run["passages"]]
    except TypeError:
        raise Damaged from None


def vectors_in(row: Mapping[str, Any]) -> list[bytes]:
    matrix, size = row["matrix"], len(row["matrix"]) // max(row["count"], 1)
    return [matrix[place * size : (place + 1) * size] for place in range(row["count"])]


def numbers_in(firsts: Sequence[int] | NDArray[Any], counts: Sequence[int] | NDArray[Any]) -> NDArray[np.int64]:
    """Of all the passages of these runs."""
    sizes = np.asarray(counts, np.int64)
    return np.repeat(np.asarray(firsts, np.int64) - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())


def located(connection: Connection, tenant: str, numbers: Collection[int]) -> Iterator[tuple[int, int, Passage]]:
    """Those of the passages that are kept, each after its own number and its run's."""
    for run in opened(passages, _HOLDING.all(connection, of=tenant, numbers=_listing(numbers))):
        for number, passage in enumerate(run["passages"], run["number"]):
            if number in numbers:
                yield number, run["number"], Passage(*passage)


def placed(connection: Connection, tenant: str, numbers: Collection[int]) -> Iterator[tuple[int, int, int, int]]:
    """The number, document, identity and end of each that is kept."""
    for first, document, until, identities in _PLACES.all(connection, of=tenant, numbers=_listing(numbers)):
        for number, identity in enumerate(np.frombuffer(identities, IDENTITY).tolist(), first):
            if number in numbers:
                yield number, document, identity, until


def live(connection: Connection, tenant: str, documents: Iterable[int]) -> defaultdict[int, list[LiveRun]]:
    found: defaultdict[int, list[LiveRun]] = defaultdict(list)
    for document, number, identities in each_among(connection, _LIVE, documents, of=tenant):
        found[document].append(LiveRun(number, np.frombuffer(identities, IDENTITY).tolist()))
    return found


def add(connection: Connection, rows: Sequence[Fields], table: sa.Table = passages) -> None:
    insert(connection, table, [row | {"sealed": sealed(table, row)} for row in rows])


def end(connection: Connection, tenant: str, ends: Mapping[int, Sequence[int]]) -> None:
    """`ends` has, by run, where each of its passages ends. Text that is replaced while it waits is never embedded."""
    whole = [{"of": tenant, "run": run, "until": each[0]} for run, each in ends.items() if len(set(each)) == 1]
    _END.for_each(connection, whole)
    queued = each_among(connection, deleting(embedding_queue).returning(embedding_queue), ends, of=tenant)
    if parts := {number: [*_parts(untils)] for number, untils in ends.items() if len(set(untils)) > 1}:
        _part_rows(connection, tenant, parts)
        waiting = [
            # A lease is stored by its run's number, so only the first part keeps it.
            row._asdict()
            | {"number": row.number + start, "count": stop - start}
            | ({"leased_until_us": 0} if start else {})
            for row in queued
            for start, stop, until in parts.get(row.number, ())
            if until == NEVER
        ]
        insert(connection, embedding_queue, waiting)


def _parts(untils: Sequence[int]) -> Iterator[tuple[int, int, int]]:
    start = 0
    for until, alike in groupby(untils):
        stop = start + len([*alike])
        yield start, stop, until
        start = stop


def _part_rows(connection: Connection, tenant: str, parts: Mapping[int, list[tuple[int, int, int]]]) -> None:
    runs, embedded = (read_sealed(connection, table, tenant, "number", parts) for table in (passages, vectors))
    runs = [
        run | run_of(run["number"] + start, passages_in(run)[start:stop]) | {"until": until}
        for run in runs
        for start, stop, until in parts[run["number"]]
    ]
    embedded = [
        row | {"number": row["number"] + start, "count": stop - start, "matrix": b"".join(vectors_in(row)[start:stop])}
        for row in embedded
        for start, stop, _ in parts[row["number"]]
    ]
    for table, rows in ((passages, runs), (vectors, embedded)):
        each_among(connection, deleting(table), parts, of=tenant)
        add(connection, rows, table)


@cache
def deleting(table: sa.Table) -> sa.Delete:
    return table.delete().where(of_tenant(table), among(table.c.number))


def _listing(numbers: Iterable[int]) -> str:
    return orjson.dumps([*numbers]).decode()
