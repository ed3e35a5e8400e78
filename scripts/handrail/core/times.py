"""Times as people write them."""

from __future__ import annotations

import contextlib
import re
from datetime import date, datetime, time, timedelta

EXAMPLES = "12:00, 2h, yesterday or 2026-03-01"

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_UNIT = r"s|secs?|seconds?|m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?"
_SPAN = rf"(\d+(?:\.\d+)?) ?({_UNIT})(?![a-z])"
_CLOCK = r"(?<![\d:])(noon|midnight|\d\d?(:\d\d){1,2}( ?[ap]m)?|\d\d? ?[ap]m)\b"
_CLOCK_FORMATS = ("%H:%M", "%H:%M:%S", "%I%p", "%I:%M%p", "%I:%M:%S%p")
_DAY_FORMATS = ("%Y-%m-%d", "%Y/%m/%d", "%b %d %Y", "%B %d %Y", "%d %b %Y", "%d %B %Y")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_FIRST_YEAR = 1970  # not every system has a timestamp for an earlier one


def parse_time(text: str, now: datetime, *, default_day: str = "") -> datetime:
    """Whatever is left open is the last such moment that has passed. A day alone is its start."""
    words = " ".join(text.lower().replace(",", " ").split())
    spans = re.sub(r"^(an?|last) (?=[a-z])", "1", words.removesuffix(" ago")).removeprefix("last ")
    if words == "now" or re.fullmatch(rf"({_SPAN} ?)+", spans):
        seconds = sum(float(number) * _SECONDS[unit[0]] for number, unit in re.findall(_SPAN, spans))
        return now - timedelta(seconds=min(seconds, now.timestamp() / 2))
    with contextlib.suppress(ValueError):
        moment = datetime.fromisoformat(words.upper().replace("Z", "+00:00"))
        if moment.year >= _FIRST_YEAR and not re.search(r"[ t]\d\d(:\d\d)?\.", words):  # `15.59` would be 15:00
            return moment
    clock = re.search(_CLOCK, words)
    day = " ".join(word for word in re.sub(_CLOCK, "", words, count=1).split() if word != "at")
    for time_of_day in _times_of_day(clock[0]) if clock else [time()] if day else []:
        if moments := [datetime.combine(each, time_of_day) for each in _days(day or default_day, now.date())]:
            return next((each for each in moments if each <= now), moments[-1])
    raise ValueError(f"{text!r} is no time. Try {EXAMPLES}.")


def _times_of_day(clock: str) -> list[time]:
    digits = {"noon": "12:00", "midnight": "0:00"}.get(clock, clock.replace(" ", ""))
    return [each.time() for each in _readings(digits, _CLOCK_FORMATS)]


def _days(day: str, today: date) -> list[date]:
    """Those that the words may mean, the latest first."""
    week = [today - timedelta(days) for days in range(8)]
    if day in (near := {"": week[:2], "today": week[:1], "yesterday": week[1:2]}):
        return near[day]
    name, recent = day.removeprefix("last "), week[day.startswith("last ") :]
    if len(name) >= 3 and (named := [each for each in recent if _WEEKDAYS[each.weekday()].startswith(name)]):
        return named
    dated = (day, f"{day} {today.year}", f"{day} {today.year - 1}")
    return [each.date() for text in dated for each in _readings(text, _DAY_FORMATS) if each.year >= _FIRST_YEAR]


def _readings(text: str, formats: tuple[str, ...]) -> list[datetime]:
    found = []
    for form in formats:
        with contextlib.suppress(ValueError):
            found.append(datetime.strptime(text, form))
    return found
