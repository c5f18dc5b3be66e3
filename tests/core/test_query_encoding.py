"""A query's vector is worked out ahead of it, once, and never holds up another's."""

import threading

import pytest

from freshline_core.query.retrieval.encoding import QueryEncoder
from tests.core.world import WordEmbedder


class Noting(WordEmbedder):
    def __init__(self, before=lambda text: None):
        super().__init__()
        self.threads, self._before = [], before

    def query(self, text):
        self._before(text)
        self.threads.append(threading.current_thread())
        return super().query(text)


def test_a_vector_that_was_begun_is_made_once_and_is_not_shared_between_tenants():
    begun = threading.Event()
    encoder, embedder = QueryEncoder(), Noting(lambda _: begun.set())
    encoder.start("a", embedder, "ferry")
    assert begun.wait(10)
    vectors = [encoder.vector(tenant, embedder, "ferry").tolist() for tenant in "aab"]
    assert vectors == [WordEmbedder().query("ferry").tolist()] * 3
    assert [thread is threading.current_thread() for thread in embedder.threads] == [False, True]


def test_a_slow_query_does_not_hold_up_the_next():
    release = threading.Event()
    encoder, embedder = QueryEncoder(), Noting(lambda text: text == "slow" and release.wait(30))
    for text in ("slow", "quick"):
        encoder.start("a", embedder, text)
    encoder.vector("a", embedder, "quick")
    assert embedder.threads == [threading.current_thread()]
    release.set()


def test_a_failure_is_not_remembered():
    failures = [MemoryError, MemoryError]
    failed = threading.Event()

    def fail(_):
        if failures:
            failed.set()
            raise failures.pop()

    encoder, embedder = QueryEncoder(), Noting(fail)
    encoder.start("a", embedder, "ferry")
    assert failed.wait(10)
    with pytest.raises(MemoryError):
        encoder.vector("a", embedder, "ferry")
    assert encoder.vector("a", embedder, "ferry").tolist() == WordEmbedder().query("ferry").tolist()
