import pytest

from freshline.retrying import Backoff, should_retry, wait_s


def test_a_backoff_grows_to_its_limit_and_stays_there():
    assert [Backoff(0.5, 3).after(failures) for failures in (0, 1, 2, 3, 4, 10**6)] == [0, 0.5, 1, 2, 3, 3]


@pytest.mark.parametrize(("status", "retries"), [(None, 2), (429, 2), (503, 2), (404, 0), (501, 0)])
def test_only_a_failure_that_may_pass_is_retried(status, retries):
    assert sum(should_retry(status, attempt) for attempt in range(1, 10)) == retries


def test_a_stated_wait_replaces_the_backoff():
    assert [wait_s(1), wait_s(2), wait_s(3), wait_s(2, 0), wait_s(1, 7)] == [0.5, 2, 2, 0, 7]
