from datetime import datetime

import pytest

from handrail.core.times import parse_time


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("12:00", "2026-03-02 12:00:00"),
        ("15:30:10", "2026-03-01 15:30:10"),
        ("noon", "2026-03-02 12:00:00"),
        ("9 AM", "2026-03-02 09:00:00"),
        ("1:15pm", "2026-03-02 13:15:00"),
        ("2h", "2026-03-02 12:30:00"),
        ("90 minutes ago", "2026-03-02 13:00:00"),
        ("1.5d", "2026-03-01 02:30:00"),
        ("yesterday", "2026-03-01 00:00:00"),
        ("yesterday 12:00", "2026-03-01 12:00:00"),
        ("2026-02-01", "2026-02-01 00:00:00"),
        ("2026-02-01 08:05", "2026-02-01 08:05:00"),
        ("2026-02-01T08:05:00Z", "2026-02-01 08:05:00+00:00"),
        ("now", "2026-03-02 14:30:00"),
        ("an hour ago", "2026-03-02 13:30:00"),
        ("1h30m", "2026-03-02 13:00:00"),
        ("1 day, 2 hours ago", "2026-03-01 12:30:00"),
        ("last week", "2026-02-23 14:30:00"),
        ("last 2 hours", "2026-03-02 12:30:00"),
        ("2pm yesterday", "2026-03-01 14:00:00"),
        ("today at 15:00", "2026-03-02 15:00:00"),
        ("Friday", "2026-02-27 00:00:00"),
        ("mon 9:00", "2026-03-02 09:00:00"),
        ("monday 3pm", "2026-02-23 15:00:00"),
        ("last monday", "2026-02-23 00:00:00"),
        ("Feb 3", "2026-02-03 00:00:00"),
        ("24 December at noon", "2025-12-24 12:00:00"),
        ("Jan 5, 2025", "2025-01-05 00:00:00"),
        ("2026-02-01 2:14", "2026-02-01 02:14:00"),
        ("2026-02-01 2pm", "2026-02-01 14:00:00"),
    ],
)
def test_times_as_people_write_them(text, expected):
    assert str(parse_time(text, datetime(2026, 3, 2, 14, 30))) == expected


@pytest.mark.parametrize(
    "text",
    [
        "",
        "soon",
        "25:00",
        "2026-13-01",
        "-1",
        "2 months",
        "2 fortnights",
        "0001-01-01",
        "3/4",
        "2026-02-01 15.59",
        "1:00 2:00",
    ],
)
def test_any_other_time_is_refused(text):
    with pytest.raises(ValueError, match="is no time"):
        parse_time(text, datetime.now())


@pytest.mark.parametrize("text", ["17:00", "5pm"])
def test_a_time_of_day_can_be_held_to_today(text):
    assert parse_time(text, datetime(2026, 3, 2, 14, 30), default_day="today") == datetime(2026, 3, 2, 17)
