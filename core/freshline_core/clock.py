"""Time. Inside Freshline a moment is an integer count of microseconds since the epoch, in UTC."""

import re
import time
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta
from typing import Annotated

from pydantic import BeforeValidator, Field

Clock = Callable[[], int]

SECOND_US = 1_000_000
NEVER = 2**63 - 1
"""The open end of a range of times or of ledger positions."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_FIRST_US = (datetime.min.replace(tzinfo=UTC) - _EPOCH) // timedelta.resolution
_LAST_US = (datetime.max.replace(tzinfo=UTC) - _EPOCH) // timedelta.resolution
_UNITS_S = {"d": 86_400, "h": 3_600, "m": 60, "s": 1, "ms": 0.001}
_PART = r"(\d+(?:\.\d+)?)\s*(ms|[dhms])\s*"


def system_clock() -> int:
    return time.time_ns() // 1_000


def to_us(moment: datetime | date) -> int:
    """A bare date stands for its first moment in UTC."""
    if not isinstance(moment, datetime):
        moment = datetime(moment.year, moment.month, moment.day, tzinfo=UTC)
    return (moment - _EPOCH) // timedelta(microseconds=1)


def to_datetime(time_us: int) -> datetime:
    """The nearest that there is: the last day of 9999 in New York, a common "no end", lies beyond that year in UTC."""
    return _EPOCH + timedelta(microseconds=min(max(time_us, _FIRST_US), _LAST_US))


def to_day(time_us: int) -> tuple[int, int, int]:
    moment = to_datetime(time_us)
    return moment.year, moment.month, moment.day


def maybe_datetime(time_us: int | None) -> datetime | None:
    return None if time_us is None else to_datetime(time_us)


def spell(seconds: float) -> str:
    """A duration for people: `3.2s`, `14m`, `2.5h`."""
    small = "ms" if 0 < seconds < 0.1 else "s"
    unit = next((unit for unit in "dhm" if abs(seconds) >= 2 * _UNITS_S[unit]), small)
    return f"{round(seconds / _UNITS_S[unit], 1):g}{unit}"


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not re.fullmatch(f"(?:{_PART})+", value.lower()):
        raise ValueError("expected a duration such as 500ms, 30s, 5m, 1h30m or 7d")
    return sum(float(amount) * _UNITS_S[unit] for amount, unit in re.findall(_PART, value.lower()))


Duration = Annotated[float, BeforeValidator(_seconds), Field(gt=0, le=36_500 * 86_400)]
"""Seconds, written in configuration as a number or as `90s`, `5m`, `24h`."""
