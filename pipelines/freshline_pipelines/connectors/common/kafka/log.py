"""A Kafka topic's committed messages. Offsets are kept in the cursor, so no consumer group is joined."""

import logging
import time
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import confluent_kafka as kafka
from confluent_kafka import admin

from freshline_core.clock import SECOND_US
from freshline_core.freshness.cursors import Reached
from freshline_core.shards.changes import Change
from freshline_pipelines.connectors.common.kafka.debezium import Truncation
from freshline_pipelines.connectors.contract import Delta, Log, SourceError, Subscriber

Decode = Callable[[bytes | None, bytes | None, Change], Iterable[Change]]

_MESSAGES_AT_ONCE = 2_000
_TIMEOUT_S = 5
_MAX_STAMP_US = 2**62
"""A later one, as from a producer that gives nanoseconds, would not fit a revision, and counts as none."""
_AGAIN = "then `freshline sync SOURCE --force` drops the source's documents and reads the topic from its start"
_LOST = f"messages were removed before they were read; have the producer send everything again, and {_AGAIN}"
_UNSEEN = "the message at offset {} cannot be read, as {}; if it changed nothing, run `freshline sync SOURCE --force`"
_UNORDERED = (
    "only timestamps order the truncation at offset {} against the other partitions; have Debezium take a new "
    "snapshot, or run `freshline sync SOURCE --force` to accept that order"
)

_quiet = logging.getLogger(__name__)
_quiet.addHandler(logging.NullHandler())
_quiet.propagate = False


@dataclass
class PartitionCursor:
    """Of one partition, in the cursor."""

    offset: int | None = None
    """The next to read."""
    revision: int = 0
    through_us: int | None = None
    """All that it held then has been read. That confirms nothing while there is a `cause`."""
    began_us: int | None = None
    unread: str | None = None
    is_lost: bool = False
    has_other_keys: bool = False
    """A message's key has been something else than its document's id, such as a customer."""

    @property
    def cause(self) -> str | None:
        return _LOST if self.is_lost else self.unread


class _Survey(NamedTuple):
    time_us: int
    ids: dict[str, str]
    """Of the cluster, and of the topic, which has a new one if it was deleted and made again."""
    ends: dict[int, int | None]
    """Of each partition that there was after that time, with its open transactions. `None` if it did not answer."""


class TopicLog(Log):
    def __init__(
        self,
        options: Mapping[str, Any],
        topic: str,
        tombstones_s: float,
        decode: Decode,
        cursor: Mapping[str, Any],
        subscriber: Subscriber,
    ) -> None:
        self._topic, self._tombstones_s, self._decode, self._subscriber = topic, tombstones_s, decode, subscriber
        self._places = {int(name): PartitionCursor(**each) for name, each in cursor.get("partitions", {}).items()}
        self._ids, self._cleared_by = cursor.get("ids", {}), cursor.get("cleared_by", 0)
        self._claims: defaultdict[int, deque[tuple[int, int]]] = defaultdict(lambda: deque(maxlen=1_000))
        """For each partition: offsets, each with the time through which it is complete up to there."""
        self._assigned: set[int] = set()
        self._arrived: list[Any] = []
        self._surveying: Future[_Survey] | None = None
        self._survey_at = 0.0
        ours = {
            "group.id": f"freshline-{subscriber.name}",
            "enable.auto.commit": False,
            "enable.partition.eof": True,
            "auto.offset.reset": "error",
            "isolation.level": "read_committed",
        }
        with explaining():
            self._admin = admin.AdminClient({**options}, logger=_quiet)
            first = self._survey()
            self._consumer = kafka.Consumer({"fetch.wait.max.ms": 100, **options, **ours}, logger=_quiet)
            self._surveyor = ThreadPoolExecutor(1, "surveying a topic")  # A broker that is down holds up no other.
            self._learn(first)

    def wait(self) -> None:
        with explaining():
            first = self._consumer.poll(0.02 if self._surveying else max(self._survey_at - time.monotonic(), 0))
            self._arrived = [] if first is None else [first, *self._consumer.consume(_MESSAGES_AT_ONCE, 0)]

    def read(self) -> Delta:
        delta = Delta()
        with explaining():
            for message in self._arrived:
                self._take(message, delta)
            self._keep_surveying()
        for number, place in self._places.items():
            claims = self._claims[number]
            while claims and claims[0][0] <= (place.offset or 0):
                place.through_us = claims.popleft()[1]
            last = place.offset - 1 if place.offset else None
            delta.reached[str(number)] = Reached(None if place.cause else place.through_us, last, place.cause)
        partitions = {str(number): asdict(place) for number, place in self._places.items()}
        delta.cursor = {"ids": self._ids, "cleared_by": self._cleared_by, "partitions": partitions}
        return delta

    def close(self) -> None:
        self._surveyor.shutdown(wait=False)
        self._consumer.close()

    def _take(self, message: Any, delta: Delta) -> None:
        error, place = message.error(), self._places.get(message.partition())
        if error is None and place:
            has_gap, given = self._skip_to(place, message.offset()), len(delta.events)
            self._read(message, place, delta)
            # A tombstone that names no document relies on the delete just before it, which compaction removes first.
            is_bare = not message.value() and len(delta.events) == given
            place.is_lost |= is_bare and has_gap and place.through_us is not None
        elif place and error.code() == kafka.KafkaError._PARTITION_EOF:
            self._skip_to(place, message.offset())
        elif place and error.code() == kafka.KafkaError._AUTO_OFFSET_RESET:
            place.offset, place.is_lost = None, True
            self._consumer.incremental_unassign([kafka.TopicPartition(self._topic, message.partition())])
            self._assigned.discard(message.partition())
        else:
            raise kafka.KafkaException(error)

    def _skip_to(self, place: PartitionCursor, offset: int) -> bool:
        """Whether there is a gap, as compaction and transactions leave. After so long away, it may be a tombstone's."""
        now_us = self._subscriber.clock()
        away_us = now_us - (place.through_us or place.began_us or now_us)
        has_gap = place.offset is not None and offset > place.offset
        place.is_lost |= has_gap and away_us > self._tombstones_s * SECOND_US
        place.offset = max(offset, place.offset or 0)
        return has_gap

    def _read(self, message: Any, place: PartitionCursor, delta: Delta) -> None:
        """Its revision is its time, but rises with the offset. So it also holds for a key that changes partition."""
        now_us, stamp_us = self._subscriber.clock(), message.timestamp()[1] * 1_000
        logged_us = stamp_us if 0 < stamp_us < _MAX_STAMP_US else 0
        place.offset, place.revision = message.offset() + 1, max(place.revision + 1, logged_us)
        if place.revision < self._cleared_by:
            return
        # It was logged after each of these. A clock that was ahead says nothing, of this message or of later ones.
        after_us = next(it for it in (place.revision, logged_us, place.through_us, 1) if it and it <= now_us)
        blank = Change("upsert", "", now_us, place.revision, logged_us=after_us)
        try:
            delta.events += self._changes(message, place, blank)
        except Truncation:
            delta.cleared_by = self._cleared_by = place.revision
            place.unread = place.unread or (_UNORDERED.format(message.offset()) if len(self._places) > 1 else None)
        except Exception as error:  # It would fail again, and nothing behind it would ever be read.
            cause = error if isinstance(error, SourceError) else f"reading it raised {type(error).__name__}"
            place.unread = place.unread or _UNSEEN.format(message.offset(), cause)

    def _changes(self, message: Any, place: PartitionCursor, blank: Change) -> list[Change]:
        key = (message.key() or b"").decode(errors="replace")
        changes = [*self._decode(message.key(), message.value(), blank)]
        place.has_other_keys |= bool(key) and any(each.id != key and not each.malformed for each in changes)
        if place.has_other_keys and any(each.id == key and each.malformed for each in changes):
            raise SourceError("only its key is known, and keys here are not the ids of documents")
        return changes

    def _keep_surveying(self) -> None:
        if self._surveying and self._surveying.done():
            done, self._surveying = self._surveying, None
            self._learn(done.result())
        if not self._surveying and time.monotonic() >= self._survey_at:
            self._surveying = self._surveyor.submit(self._survey)

    def _survey(self) -> _Survey:
        now_us, found = self._subscriber.clock(), self._admin.list_topics(self._topic, _TIMEOUT_S)
        if error := found.topics[self._topic].error:
            raise kafka.KafkaException(error)
        partitions = found.topics[self._topic].partitions
        led = [kafka.TopicPartition(self._topic, number) for number, each in partitions.items() if each.leader >= 0]
        asked: Any = dict.fromkeys(led, admin.OffsetSpec.latest())  # type: ignore[attr-defined, no-untyped-call]
        level, ends = kafka.IsolationLevel.READ_UNCOMMITTED, dict.fromkeys(partitions)
        replies = self._admin.list_offsets(asked, isolation_level=level, request_timeout=_TIMEOUT_S) if led else {}
        for each, reply in replies.items():
            with suppress(kafka.KafkaException):
                ends[each.partition] = reply.result().offset
        ids = {"cluster": str(found.cluster_id)}
        if found.controller_id in found.brokers:  # The client asks no other broker.
            named = kafka.TopicCollection([self._topic])
            ids["topic"] = str(
                self._admin.describe_topics(named, request_timeout=_TIMEOUT_S)[self._topic].result().topic_id
            )
        return _Survey(now_us, ids, ends)

    def _learn(self, survey: _Survey) -> None:
        self._survey_at = time.monotonic() + self._subscriber.tick_s
        is_elsewhere, self._ids = survey.ids | self._ids != self._ids | survey.ids, self._ids | survey.ids
        for number in self._places.keys() | survey.ends.keys():
            place = self._places.setdefault(number, PartitionCursor(began_us=survey.time_us))
            place.is_lost |= is_elsewhere or number not in survey.ends
            if (end := survey.ends.get(number)) is not None and end >= 0:
                self._claims[number].append((end, survey.time_us))
        if new := survey.ends.keys() - self._assigned:
            starts = {it: kafka.OFFSET_BEGINNING if (at := self._places[it].offset) is None else at for it in new}
            self._consumer.incremental_assign([kafka.TopicPartition(self._topic, *each) for each in starts.items()])
            self._assigned |= new


def forced(cursor: Mapping[str, Any]) -> dict[str, Any]:
    places = cursor.get("partitions", {})
    if not places or any(each["is_lost"] for each in places.values()):
        return {}
    return {**cursor, "partitions": {name: each | {"unread": None} for name, each in places.items()}}


def produce(options: Mapping[str, Any], topic: str, key: str, value: bytes) -> None:
    errors: list[Any] = []
    with explaining():
        producer = kafka.Producer({**options, "message.timeout.ms": _TIMEOUT_S * 1_000}, logger=_quiet)
        producer.produce(topic, value, key, on_delivery=lambda error, _: errors.append(error))
        producer.flush()
        if errors[0]:
            raise kafka.KafkaException(errors[0])


@contextmanager
def explaining() -> Iterator[None]:
    try:
        yield
    except kafka.KafkaException as error:
        raise SourceError(f"Kafka: {error.args[0].str()[:300]}; check brokers, topic and options") from None
