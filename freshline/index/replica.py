"""One Retriever's copy of every tenant's index."""

import threading
from collections.abc import Callable

import numpy as np
import sqlalchemy as sa

from freshline.clock import NEVER
from freshline.index.follower import Follower
from freshline.ledger.ledger import Ledger, read_tip
from freshline.ledger.schema import changes, heads, manifests, passages
from freshline.storage import Store

_STANDING = sa.select(heads.c.tenant, heads.c.position, manifests.c.version, manifests.c.model).outerjoin(
    manifests, manifests.c.tenant == heads.c.tenant
)


class Replica:
    def __init__(self, ledger: Ledger, store: Store, load_model: Callable[[str], object]) -> None:
        self._ledger, self._store, self._load_model = ledger, store, load_model
        self._followers: dict[str, Follower] = {}
        self._opening = threading.Lock()
        self._tended: dict[str, tuple[int, int | None]] = {}

    def follower(self, tenant: str) -> Follower:
        if tenant not in self._followers:
            with self._opening:
                if tenant not in self._followers:
                    self._followers[tenant] = Follower(self._ledger, self._store, tenant)
        return self._followers[tenant]

    def tend(self) -> bool:
        """Catches every tenant up, so that queries seldom have to. Returns whether anything had changed."""
        with self._ledger.database.read() as connection:
            standing = connection.execute(_STANDING).all()
        due = [row for row in standing if self._tended.get(row.tenant) != (row.position, row.version)]
        for tenant, position, version, model in due:
            if model:
                self._load_model(model)  # Before the switch to it, not during the first query after.
            follower = self.follower(tenant)
            self._mark_served(tenant, follower.current().position)
            follower.tend(version or 0)
            self._tended[tenant] = (position, version)
        return bool(due)

    def reconcile(self, tenant: str) -> int:
        """Counts the passages on which the index and the database disagree, and rebuilds the index if there are any."""
        follower = self.follower(tenant)
        with self._ledger.database.snapshot() as connection:
            position = read_tip(connection, tenant).position
            live = sa.select(passages.c.number).where(passages.c.tenant == tenant, passages.c.until == NEVER)
            expected = np.fromiter(connection.scalars(live), np.int64)
        snapshot = follower.at(position, follower.snapshot.model)
        held = [
            part.number[(part.since <= position) & (part.until > position) & ~np.isin(part.document, snapshot.erased)]
            for part in (segment.passages for segment in snapshot.segments)
        ]
        drift = len(np.setxor1d(expected, np.concatenate([expected[:0], *held])))
        if drift:
            follower.reload(trust_files=False)
        return drift

    def _mark_served(self, tenant: str, position: int) -> None:
        """The fourth clock: the first replica that can return a change says when it could."""
        now_us = self._ledger.clock()
        waiting = (changes.c.served_us.is_(None), changes.c.ended_us.is_(None))
        unserved = (changes.c.tenant == tenant, *waiting, changes.c.indexed_position <= position)
        with self._ledger.database.read() as connection:
            if not connection.scalar(sa.select(sa.exists().where(*unserved))):
                return
        with self._ledger.writing(tenant) as transaction:
            transaction.connection.execute(changes.update().where(*unserved).values(served_us=now_us))
