"""What an owner does, free of Ray: it queues the requests for its shards, and knows when it has nothing left to do."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from cachetools import LRUCache

from freshline_core.clock import SECOND_US
from freshline_core.layout import Shard
from freshline_core.ledger.ledger import Ledger
from freshline_core.ledger.sql.group_commit import GroupCommit
from freshline_core.shards.routing import MAX_REQUEST_ITEMS, Reply
from freshline_core.shards.writer import Prepared, Writer

CAPACITY = 64
IDLE_US = 600 * SECOND_US
_REMEMBERED_SHARDS = 4_096


class _Waiting(NamedTuple):
    tenant: str
    shard: Shard
    prepared: Prepared


class CommitQueue:
    def __init__(self, ledger: Ledger, name: str) -> None:
        self._ledger = ledger
        self._writers: LRUCache[tuple[str, Shard], Writer] = LRUCache(_REMEMBERED_SHARDS)
        self._commits = GroupCommit(self._commit, name=name, capacity=CAPACITY, group=MAX_REQUEST_ITEMS)
        self._lock = threading.Lock()
        self._callers, self._used_us = 0, ledger.clock()
        self.committed = 0
        """How many changes, in all."""

    @contextmanager
    def in_use(self) -> Iterator[None]:
        with self._lock:
            self._callers += 1
        try:
            yield
        finally:
            with self._lock:
                self._callers, self._used_us = self._callers - 1, self._ledger.clock()

    def is_idle(self) -> bool:
        with self._lock:
            return not self._callers and self._ledger.clock() - self._used_us > IDLE_US

    def apply(self, tenant: str, shard: Shard, prepared: Prepared) -> Reply:
        waiting, urgent = _Waiting(tenant, shard, prepared), prepared.request.only_withdraws
        reply = self._commits.submit(waiting, len(prepared.keys), urgent=urgent).result()
        if isinstance(reply, Exception):
            raise reply
        return reply

    def _commit(self, group: list[_Waiting]) -> list[Reply | Exception]:
        replies: dict[int, Reply | Exception] = {}
        for key in dict.fromkeys(each[:2] for each in group):
            places = [place for place, each in enumerate(group) if each[:2] == key]
            writer = self._writers[key] = self._writers.get(key) or Writer(self._ledger, *key)
            replies.update(zip(places, self._write(writer, [group[place].prepared for place in places]), strict=True))
        return [replies[place] for place in range(len(group))]

    def _write(self, writer: Writer, requests: list[Prepared]) -> Sequence[Reply | Exception]:
        """One request's failure is no other's."""
        try:
            replies = writer.apply(requests)
        except Exception as error:
            return [error] if len(requests) == 1 else [self._write(writer, [each])[0] for each in requests]
        self.committed += sum(len(each.keys) for each in requests)
        return replies
