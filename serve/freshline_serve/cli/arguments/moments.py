"""Times as people type them."""

import re
from argparse import ArgumentTypeError
from datetime import UTC, datetime, time, timedelta

EXAMPLES = "2026-09-01T14:03:00Z, 14:03Z, '2h ago' or yesterday"

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_PART = r"(\d+(?:\.\d+)?) ?(s|m|h|d|w|secs?|seconds?|mins?|minutes?|hours?|days?|weeks?) ?"
_DAYS_AGO = {"today": 0, "yesterday": 1}


def moment(text: str) -> datetime:
    try:
        return parse_moment(text, datetime.now(UTC))
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"{text!r} is not a time such as {EXAMPLES}") from None


def parse_moment(text: str, now: datetime) -> datetime:
    """Without an offset, a time is local. A day stands for its start, and a time of day for the last one gone by."""
    text = " ".join(text.lower().split()).replace(" utc", "z")
    first, _, rest = text.partition(" ")
    if text == "now":
        return now
    if text.endswith(" ago"):
        return now - _duration(text.removesuffix(" ago"))
    if first == "in":
        return now + _duration(rest)
    if first in _DAYS_AGO:
        return _on_day(rest or "00:00", now, _DAYS_AGO[first])
    if re.match(r"\d\d?:", text):
        today = _on_day(text, now, 0)
        return today if today <= now else _on_day(text, now, 1)
    return datetime.fromisoformat(text.upper()).astimezone(UTC)


def _duration(text: str) -> timedelta:
    if not re.fullmatch(f"(?:{_PART})+", text):
        raise ValueError(text)
    parts = (timedelta(**{_UNITS[unit[0]]: float(amount)}) for amount, unit in re.findall(_PART + r"(?![a-z])", text))
    return sum(parts, timedelta())


def _on_day(clock: str, now: datetime, days_ago: int) -> datetime:
    of_day = time.fromisoformat(re.sub(r"^(\d:)", r"0\1", clock).upper())
    day = now.astimezone(of_day.tzinfo).date() - timedelta(days=days_ago)
    return datetime.combine(day, of_day).astimezone(UTC)
