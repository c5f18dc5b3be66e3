"""The passages that still need a vector. Workers lease a few at a time, so any number can share the queue.

Vectors are keyed by content, so storing one is the same whoever does it and needs no shard owner.
"""

from collections.abc import Callable, Collection, Sequence
from enum import IntEnum
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from freshline.clock import SECOND_US
from freshline.embedding.choice import get_choice, read_choice
from freshline.errors import Unavailable
from freshline.ledger import vectors
from freshline.ledger.ledger import Ledger, Transaction
from freshline.ledger.sources import source_row
from freshline.text.passages import indexed_text

LEASE_US = 30 * SECOND_US
_STEP_PASSAGES = 20_000
_LIVE_DOCUMENTS = 32
_LIVE_PASSAGES = 128

Embed = Callable[[list[str]], NDArray[np.float32]]

queued, unleased, any_free, release_leases = vectors.queued, vectors.unleased, vectors.any_free, vectors.release_leases


class Lane(IntEnum):
    LIVE = 0
    BACKFILL = 1


class Lease(NamedTuple):
    tenant: str
    model: str
    lane: Lane
    texts: dict[bytes, str]
    """By the key of the vector to be made."""


def lane_for(documents: int, passages: int) -> Lane:
    """Of a commit that adds so many passages."""
    return Lane.LIVE if documents <= _LIVE_DOCUMENTS and passages <= _LIVE_PASSAGES else Lane.BACKFILL


def enqueue(transaction: Transaction, source: str, lane: Lane, hashes: Collection[bytes]) -> None:
    for model in read_choice(transaction.connection).models if hashes else ():
        vectors.enqueue(transaction, model, source, int(lane), hashes)


def enqueue_all(ledger: Ledger, tenant: str, model: str) -> None:
    """Queues every live passage that the model has no vector for, in steps, so that writers are not held up."""
    for first in range(0, ledger.tip(tenant).passages + 1, _STEP_PASSAGES):
        with ledger.writing(tenant) as transaction:
            found = vectors.live_hashes(transaction.connection, tenant, range(first, first + _STEP_PASSAGES))
            for source, hashes in found.items():
                vectors.enqueue(transaction, model, source, int(Lane.BACKFILL), hashes)


def lease(ledger: Ledger, model: str, limit: int, last_lane: Lane = Lane.BACKFILL) -> Lease | None:
    """The next texts of one tenant and lane, live edits first. `None` if nothing is free."""
    if not (taken := vectors.take(ledger, model, limit, LEASE_US, int(last_lane))):
        return None
    tenant, hashes = taken[0].tenant, {row.hash for row in taken}
    with ledger.database.read() as connection:
        found = vectors.live_passages(connection, tenant, hashes)
    if replaced := hashes - found.keys():  # Text that was replaced while it waited is never embedded.
        with ledger.writing(tenant) as transaction:
            vectors.drop_replaced(transaction, model, replaced)
    texts = {each["vector_key"]: indexed_text(each["title"], each["heading"], each["text"]) for each in found.values()}
    return Lease(tenant, model, Lane(taken[0].lane), texts)


def store(ledger: Ledger, leased: Lease, embedded: NDArray[np.float32]) -> int:
    """Returns how many were still wanted."""
    halves = embedded.astype("<f2")
    if not np.isfinite(halves).all():
        raise Unavailable(f"{leased.model} gave a vector that is not finite, so none of that batch was stored")
    by_key = {key: vector.tobytes() for key, vector in zip(leased.texts, halves, strict=True)}
    return vectors.add(ledger, leased.tenant, leased.model, by_key)


def embed_next(ledger: Ledger, model: str, embed: Embed, limit: int) -> int | None:
    """Embeds one lease. Returns how many vectors it stored, or `None` if nothing was free."""
    leased = lease(ledger, model, limit)
    if leased is None:
        return None
    return store(ledger, leased, embed(list(leased.texts.values()))) if leased.texts else 0


def vectors_pending(ledger: Ledger, tenant: str, source: str) -> int:
    with ledger.database.read() as connection:
        waiting = vectors.awaiting(connection, tenant, read_choice(connection).active)
        return waiting.get(source_row(connection, tenant, source).number, (0, 0))[0]


def hurry(ledger: Ledger, tenant: str, source: str, ids: Sequence[str]) -> None:
    """A few documents that someone waits for go before the backlog, however long they are."""
    if len(ids) <= _LIVE_DOCUMENTS:
        keys = [ledger.document_key(tenant, source, id) for id in ids]
        vectors.move_up(ledger, tenant, get_choice(ledger).active, keys, int(Lane.LIVE))


def is_embedded(ledger: Ledger, tenant: str, source: str, ids: Sequence[str] | None = None) -> bool:
    """Whether every live passage of these documents, or of the whole source, has its vector."""
    if ids is None:
        return not vectors_pending(ledger, tenant, source)
    keys = (ledger.document_key(tenant, source, id) for id in ids)
    with ledger.database.read() as connection:
        return not vectors.any_queued(connection, tenant, read_choice(connection).active, keys)
