"""Which replies are worth another request, and when."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

BACKOFF_S = (0.5, 2)
RETRIED = {429, 500, 502, 503, 504}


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
