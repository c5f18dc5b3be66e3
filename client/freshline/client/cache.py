"""A cache of answers that asks the service whether each still holds before it gives it again."""

import threading
from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple, Unpack

from freshline.api.search import Answer, Status
from freshline.client import administering, auditing, reading
from freshline.client.flow import Flow, encode
from freshline.errors import NotFound


class CachedAnswer(NamedTuple):
    """It has no evidence: a check vouches for what an answer cited, and not for the other passages beside it."""

    answer_id: str
    status: Status
    reason: str | None
    answer: Answer | None
    reused: bool = False


class AnswerCache:
    """Holds the most recently used answers, for a client's `cached_answer`. It may be shared between threads."""

    def __init__(self, size: int = 1_024) -> None:
        self._size, self._lock = size, threading.Lock()
        self._answers: OrderedDict[bytes, CachedAnswer] = OrderedDict()

    def get(self, key: bytes) -> CachedAnswer | None:
        with self._lock:
            return self._answers.get(key)

    def put(self, key: bytes, answer: CachedAnswer) -> None:
        with self._lock:
            self._answers[key] = answer
            self._answers.move_to_end(key)
            if len(self._answers) > self._size:
                self._answers.popitem(last=False)


def cached_answer(cache: AnswerCache, query: str, **options: Unpack[reading.SearchOptions]) -> Flow[CachedAnswer]:
    """The answer that this token last got to the same request, if a check finds it `current`; otherwise a new one."""
    # An auditor's token may check anyone's answer, so a check alone would not keep callers apart.
    caller = yield from administering.whoami()
    key = encode([caller.tenant, caller.id, query, sorted(options.items())])
    if kept := cache.get(key):
        with suppress(NotFound):  # Its record is past its retention period.
            if (yield from auditing.check(kept.answer_id)).state == "current":
                cache.put(key, kept)
                return kept._replace(reused=True)
    result = yield from reading.answer(query, **options)
    given = CachedAnswer(result.answer_id, result.status, result.reason, result.answer)
    if result.status != "budget-exceeded" and {"generation", "rewriting"}.isdisjoint(result.degraded):
        cache.put(key, given)
    return given
