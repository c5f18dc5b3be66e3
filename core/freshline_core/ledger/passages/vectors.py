"""The stored vectors of runs of passages, and the names by which a text's vector is found again."""

import base64
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

import sqlalchemy as sa

from freshline_core.clock import NEVER
from freshline_core.ledger.chain import proof
from freshline_core.ledger.encryption.sealed import Fields, opened, sealed, select_sealed
from freshline_core.ledger.encryption.sealing import Damaged
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.passages import runs
from freshline_core.ledger.passages.runs import Passage, passages_in, vectors_in
from freshline_core.ledger.schema.tables import embedding_queue, passages, sources, vector_names, vectors
from freshline_core.ledger.sql.database import Connection, among, each_among, in_lists, insert, of_tenant

_model = sa.bindparam("for_model", type_=sa.Text)
ITS_VECTORS = sa.and_(of_tenant(vectors), vectors.c.number == passages.c.number, vectors.c.model == _model)
"""Of a run. It takes the parameter `for_model`."""
_OF_RUNS = select_sealed(vectors, *vectors.c["number", "count"]).where(
    among(vectors.c.number), vectors.c.model == _model
)
_KEYS = select_sealed(passages, passages.c.number).where(among(passages.c.number))
_NAMED = sa.select(vector_names.c.number).where(of_tenant(vector_names), among(vector_names.c.name))
_FORGET = vector_names.delete().where(of_tenant(vector_names), among(vector_names.c.name))
_UNNAME = vector_names.delete().where(
    of_tenant(vector_names), vector_names.c.name == sa.bindparam("named"), vector_names.c.number == sa.bindparam("at")
)


class Ready(NamedTuple):
    """A run's vectors, sealed and digested. That needs no lock."""

    row: Fields
    digests: bytes
    names: list[int]

    @classmethod
    def of(cls, run: Fields, by_key: Mapping[bytes, bytes]) -> "Ready":
        keys = [each.vector_key for each in run["passages"]]
        row = {name: run[name] for name in ("number", "document", "secret")}
        row |= {"count": len(keys), "matrix": b"".join(by_key[key] for key in keys)}
        digests = b"".join(proof.vector_digest(key, by_key[key]) for key in keys)
        return cls(row | {"sealed": sealed(vectors, row)}, digests, [*map(proof.vector_name, keys)])


def add(transaction: Transaction, model: str, ready: Sequence[Ready]) -> None:
    if not ready:
        return
    connection, tenant = transaction.connection, transaction.tenant
    digests = base64.b64encode(b"".join(each.digests for each in ready)).decode()
    count = sum(each.row["count"] for each in ready)
    position = transaction.append("vectors-added", model=model, count=count, digests=digests)
    place = {"tenant": tenant, "model": model, "since": position, "position": position, "time_us": transaction.time_us}
    insert(connection, vectors, [each.row | place for each in ready])
    names = {name: number for each in ready for number, name in enumerate(each.names, each.row["number"])}
    name_vectors(connection, tenant, names)


def name_vectors(connection: Connection, tenant: str, numbers: Mapping[int, int]) -> None:
    """`numbers` are those of passages, by `proof.vector_name`."""
    each_among(connection, _FORGET, numbers, of=tenant)
    insert(connection, vector_names, [{"tenant": tenant, "name": it, "number": numbers[it]} for it in sorted(numbers)])


def known(connection: Connection, tenant: str, model: str, keys: Collection[bytes]) -> dict[bytes, bytes]:
    """The vectors that other passages have for these texts. A name is only a hint: the passage's own key decides."""
    numbers = {row.number for row in each_among(connection, _NAMED, map(proof.vector_name, keys), of=tenant)}
    if not numbers:
        return {}
    with suppress(Damaged):  # Another document's damage must not stop these, which can be embedded.
        twins = [each for each in runs.located(connection, tenant, numbers) if each[2].vector_key in keys]
        found = _by_passage(connection, tenant, model, {run for _, run, _ in twins})
        return {passage.vector_key: found[number] for number, _, passage in twins if number in found}
    return {}


def at_both_ends(ledger: Ledger, tenant: str, model: str, count: int) -> list[tuple[Passage, bytes]]:
    """The first and the last live passages that have a vector, with it."""
    query = select_sealed(passages, passages.c.number, joined=passages.join(vectors, ITS_VECTORS))
    query, bound = query.where(passages.c.until == NEVER).limit(count), {"of": tenant, "for_model": model}
    sample: list[tuple[Passage, bytes]] = []
    with ledger.database.snapshot() as connection:
        for order in (passages.c.number, passages.c.number.desc()):
            found = [*opened(passages, connection.execute(query.order_by(order), bound))]
            embedded = _by_passage(connection, tenant, model, (run["number"] for run in found))
            numbered = (each for run in found for each in enumerate(passages_in(run), run["number"]))
            sample += [(passage, embedded[number]) for number, passage in numbered][:count]
    return sample


def _by_passage(connection: Connection, tenant: str, model: str, numbers: Iterable[int]) -> dict[int, bytes]:
    rows = opened(vectors, each_among(connection, _OF_RUNS, numbers, of=tenant, for_model=model))
    return {number: vector for row in rows for number, vector in enumerate(vectors_in(row), row["number"])}


def made(ledger: Ledger) -> int:
    """How many vectors a model has been asked for, of all tenants."""
    with ledger.database.read() as connection:
        return int(connection.scalar(sa.select(sa.func.sum(sources.c.passages_embedded))) or 0)


def delete_runs(transaction: Transaction, which: sa.ColumnElement[bool]) -> None:
    """With their vectors, stored or queued, and the names that lead to them."""
    connection, tenant = transaction.connection, transaction.tenant
    numbers = connection.scalars(sa.select(passages.c.number).where(which)).all()
    for some in in_lists(numbers):
        named = []
        for row in each_among(connection, _KEYS, some, of=tenant):
            with suppress(Damaged):  # It must not stand in the way of an erasure.
                (run,) = opened(passages, [row])
                named += [
                    {"of": tenant, "named": proof.vector_name(passage.vector_key), "at": number}
                    for number, passage in enumerate(passages_in(run), row.number)
                ]
        if named:
            connection.execute(_UNNAME, named)
        for table in (vectors, embedding_queue, passages):
            each_among(connection, runs.deleting(table), some, of=tenant)


def drop_models(transaction: Transaction, models: Collection[str]) -> None:
    transaction.connection.execute(
        vectors.delete().where(vectors.c.tenant == transaction.tenant, vectors.c.model.in_(models))
    )
