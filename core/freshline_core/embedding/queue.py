"""The passages that still need a vector. Workers lease a few at a time, so any number can share the queue.

A vector follows from its text, so storing one is the same whoever does it and needs no shard owner.
"""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from freshline.errors import Unavailable
from freshline_core.clock import SECOND_US
from freshline_core.embedding.choice import get_choice, read_choice
from freshline_core.ledger.encryption.sealed import Fields
from freshline_core.ledger.ledger import Ledger, Transaction
from freshline_core.ledger.passages import unembedded, vectors
from freshline_core.text.passages import indexed_text

LEASE_US = 30 * SECOND_US
_STEP_PASSAGES = 20_000
LIVE_DOCUMENTS = 32
_LIVE_PASSAGES = 128

Embed = Callable[[list[str]], NDArray[np.float32]]
Known = Mapping[str, Mapping[bytes, bytes]]
"""Vectors by model and key."""

queued, unleased = unembedded.queued, unembedded.unleased
any_free, release_leases = unembedded.any_free, unembedded.release_leases


class Lane(IntEnum):
    LIVE = 0
    BACKFILL = 1


class Lease(NamedTuple):
    tenant: str
    model: str
    lane: Lane
    texts: dict[bytes, str]
    """By the key of the vector to be made."""
    runs: list[Fields]
    known: dict[bytes, bytes]
    """The vectors of their other passages."""


def lane_for(documents: int, passages: int) -> Lane:
    """Of a commit that adds so many passages."""
    return Lane.LIVE if documents <= LIVE_DOCUMENTS and passages <= _LIVE_PASSAGES else Lane.BACKFILL


def known_vectors(transaction: Transaction, keys: Collection[bytes]) -> Known:
    """Each model that is in use has an entry."""
    connection, tenant = transaction.connection, transaction.tenant
    return {model: vectors.known(connection, tenant, model, keys) for model in read_choice(connection).models}


def enqueue(transaction: Transaction, source: str, lane: Lane, runs: Collection[Fields], known: Known) -> None:
    """For each model in `known`. A run whose vectors are all there is given them instead."""
    for model, has in known.items():
        ready, lacking = [], []
        for run in runs:
            if _is_among(run, has):
                ready.append(vectors.Ready.of(run, has))
            else:
                lacking.append(run)
        vectors.add(transaction, model, ready)
        unembedded.enqueue(transaction, model, source, int(lane), lacking)


def _is_among(run: Fields, keys: Container[bytes]) -> bool:
    return all(each.vector_key in keys for each in run["passages"])


def enqueue_all(ledger: Ledger, tenant: str, model: str) -> None:
    """Queues every live passage that the model has no vector for, in steps, so that writers are not held up."""
    for first in range(0, ledger.tip(tenant).passages + 1, _STEP_PASSAGES):
        with ledger.writing(tenant) as transaction:
            unembedded.enqueue_lacking(transaction, model, int(Lane.BACKFILL), range(first, first + _STEP_PASSAGES))


def lease(ledger: Ledger, model: str, limit: int, last_lane: Lane = Lane.BACKFILL) -> Lease | None:
    """The next texts of one tenant and lane, live edits first: `limit` of them, and the rest of the last one's run.

    `None` if nothing is free. A text that has been embedded before is given that vector.
    """
    if not (taken := unembedded.take(ledger, model, limit, LEASE_US, int(last_lane))):
        return None
    tenant = taken[0].tenant
    with ledger.database.read() as connection:
        runs = unembedded.read_runs(connection, taken)
        by_key = {each.vector_key: each for run in runs for each in run["passages"]}
        known = vectors.known(connection, tenant, model, by_key)
    texts = {key: indexed_text(each.title, each.heading, each.text) for key, each in by_key.items() if key not in known}
    if complete := [run for run in runs if _is_among(run, known)]:
        unembedded.settle(ledger, tenant, model, complete, known, set())
    return Lease(tenant, model, Lane(taken[0].lane), texts, [run for run in runs if not _is_among(run, known)], known)


def store(ledger: Ledger, leased: Lease, embedded: NDArray[np.float32]) -> int:
    """Returns how many were still wanted."""
    halves = embedded.astype("<f2")
    if not np.isfinite(halves).all():
        raise Unavailable(f"{leased.model} gave a vector that is not finite, so none of that batch was stored")
    new = {key: vector.tobytes() for key, vector in zip(leased.texts, halves, strict=True)}
    return unembedded.settle(ledger, leased.tenant, leased.model, leased.runs, leased.known | new, new.keys())


def embed_next(ledger: Ledger, model: str, embed: Embed, limit: int) -> int | None:
    """Embeds one lease. Returns how many vectors it stored, or `None` if nothing was free."""
    leased = lease(ledger, model, limit)
    if leased is None:
        return None
    return store(ledger, leased, embed(list(leased.texts.values()))) if leased.texts else 0


def vectors_pending(ledger: Ledger, tenant: str, source: str) -> int:
    with ledger.database.read() as connection:
        return unembedded.awaiting(connection, tenant, read_choice(connection).active).get(source, (0, 0))[0]


def hurry(ledger: Ledger, tenant: str, source: str, ids: Sequence[str]) -> None:
    """A few documents that someone waits for go before the backlog, however long they are."""
    if len(ids) <= LIVE_DOCUMENTS:
        keys = [ledger.document_key(tenant, source, id) for id in ids]
        unembedded.move_up(ledger, tenant, get_choice(ledger).active, keys, int(Lane.LIVE))


def is_embedded(ledger: Ledger, tenant: str, source: str, ids: Sequence[str] | None = None) -> bool:
    """Whether every live passage of these documents, or of the whole source, has its vector."""
    if ids is None:
        return not vectors_pending(ledger, tenant, source)
    keys = (ledger.document_key(tenant, source, id) for id in ids)
    with ledger.database.read() as connection:
        return not unembedded.any_queued(connection, tenant, read_choice(connection).active, keys)
