"""The validity window that a file's front matter declares."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from freshline_core.clock import to_us
from freshline_core.editions.labels import Day, first_day, first_day_of
from freshline_core.editions.words import fold


class Window(NamedTuple):
    from_us: int | None = None
    until_us: int | None = None

    @classmethod
    def declared(cls, front_matter: Mapping[str, Any]) -> "Window":
        """A last day is inside it."""
        if not front_matter:
            return cls()
        given = {name.lower().replace("-", "_"): str(value) for name, value in front_matter.items()}
        return cls(_read(given.get("valid_from", ""), after=False), _read(given.get("valid_until", ""), after=True))

    def is_ahead(self, at_us: int) -> bool:
        return self.from_us is not None and at_us < self.from_us

    def is_over(self, at_us: int) -> bool:
        return self.until_us is not None and self.until_us <= at_us


def bound_us(day: Day | None, *, after: bool) -> int | None:
    """Where a year, month or day begins, or else where it has ended."""
    with suppress(ValueError, OverflowError):  # The last day of the year 9999 has none after it.
        return to_us(first_day_of(day, after=after)) if day else None
    return None


def _read(written: str, *, after: bool) -> int | None:
    if ":" in written:
        try:
            moment = datetime.fromisoformat(written.upper())
            return to_us(moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC))
        except OverflowError:
            return None
        except ValueError:
            pass
    return bound_us(first_day(fold(written)), after=after)
