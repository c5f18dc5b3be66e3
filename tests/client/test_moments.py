import time
from argparse import ArgumentTypeError
from datetime import datetime

import pytest

from freshline_serve.cli.arguments.moments import moment, parse_moment

NOW = datetime.fromisoformat("2026-03-29T12:00:00Z")  # Berlin moved to summer time that morning.


@pytest.fixture(autouse=True)
def in_berlin():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2026-01-02T03:04:05.678+01:00", "2026-01-02T02:04:05.678Z"),
        ("2026-01-02 03:04 UTC", "2026-01-02T03:04Z"),
        ("2026-01-02", "2026-01-01T23:00Z"),
        ("9:03Z", "2026-03-29T09:03Z"),
        ("14:03 UTC", "2026-03-28T14:03Z"),
        ("13:30", "2026-03-29T11:30Z"),
        ("2h ago", "2026-03-29T10:00Z"),
        ("1h30m ago", "2026-03-29T10:30Z"),
        ("1 day 90 minutes ago", "2026-03-28T10:30Z"),
        ("in 2w", "2026-04-12T12:00Z"),
        ("yesterday", "2026-03-27T23:00Z"),
        ("Yesterday 14:03Z", "2026-03-28T14:03Z"),
        ("now", "2026-03-29T12:00Z"),
    ],
)
def test_times_as_people_type_them(text, expected):
    assert parse_moment(text, NOW) == datetime.fromisoformat(expected)


@pytest.mark.parametrize("text", ["", "2026", "25:00Z", "2 months ago", "5ms ago", "99999999999d ago", "in"])
def test_anything_else_is_refused_with_examples(text):
    with pytest.raises(ArgumentTypeError, match="2h ago"):
        moment(text)
