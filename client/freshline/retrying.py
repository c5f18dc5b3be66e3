"""Which failures are worth another try, and how long to wait before it. Attempts are counted from 1."""

import random
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from freshline.errors import FreshlineError, Overloaded, Unavailable


@dataclass(frozen=True)
class Backoff:
    """A wait that grows with each failure in a row."""

    first_s: float
    longest_s: float
    factor: float = 2

    def after(self, failures: int) -> float:
        if not failures:
            return 0
        return min(self.first_s * self.factor ** min(failures - 1, _MOST_STEPS), self.longest_s)


RETRIES = 2
"""Of a request that Freshline makes to a source or a hosted model."""
_BACKOFF = Backoff(0.5, 2, factor=4)
_TRANSIENT_STATUSES = {429, 500, 502, 503, 504}
_CLIENT_BACKOFF = Backoff(0.2, 5)
_CLIENT_LONGEST_RETRY_AFTER_S = 60
_MOST_STEPS = 64
"""A power of many more would not fit in a float."""


def should_retry(status: int | None, attempt: int) -> bool:
    """For a request to a source or a hosted model. There is no status if there was no connection."""
    return attempt <= RETRIES and (status is None or status in _TRANSIENT_STATUSES)


def wait_s(attempt: int, stated_s: float | None = None) -> float:
    """For such a request: as long as its `Retry-After` states, or else the back-off."""
    return _BACKOFF.after(attempt) if stated_s is None else stated_s


def client_wait_s(error: FreshlineError, attempt: int, stated_s: float) -> float | None:
    """For a request to Freshline; `None` to give up. It is partly random, so that clients do not return together."""
    if not isinstance(error, Overloaded | Unavailable) or stated_s > _CLIENT_LONGEST_RETRY_AFTER_S:
        return None
    return stated_s + _CLIENT_BACKOFF.after(attempt) * random.uniform(0.5, 1)


def retry_after_s(header: str | None) -> float | None:
    if seconds := re.fullmatch(r"[0-9]+(\.[0-9]+)?", (header or "").strip()):
        return float(seconds[0])
    moment = http_date(header or "")
    return max(0, (moment - datetime.now(UTC)).total_seconds()) if moment else None


def http_date(header: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
