"""Clocks in text, in the layouts that applications use. A zone that follows one is not part of it."""

from __future__ import annotations

import calendar
import functools
import re

_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[a-z]*\.?"
_WEEKDAY = r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)[a-z]*,? )?"
_TIME = r"(?P<hour>\d\d?)(?::|%3A)(?P<minute>\d\d)(?:(?::|%3A)(?P<second>\d\d)(?:[.,]\d+)?)?(?: ?(?P<half>[AP]M))?"
_YEAR, _DAY, _AT = r"(?P<year>20\d\d)", r"(?P<day>\d\d?)", r",? (?:at )?"
_LAYOUTS = (
    rf"{_YEAR}[-/.](?P<month>\d\d)[-/.](?P<day>\d\d)(?:[T ._+]{_TIME})?",
    rf"{_YEAR}(?P<month>[01]\d)(?P<day>[0-3]\d)[T_-]?(?P<hour>[0-2]\d)(?P<minute>[0-5]\d)(?P<second>[0-5]\d)(?!\d)",
    rf"{_WEEKDAY}{_DAY}[ -]{_MONTH}[ -]{_YEAR}(?:{_AT}{_TIME})?",
    rf"{_WEEKDAY}{_MONTH} {_DAY},? {_YEAR}(?:{_AT}{_TIME})?",
    rf"{_WEEKDAY}{_MONTH} +{_DAY} {_TIME}(?: [A-Z]{{3,4}})? {_YEAR}",
    rf"(?P<month>\d\d?)/{_DAY}/{_YEAR}{_AT}{_TIME}",
    rf"{_DAY}[.-](?P<month>\d\d?)[.-]{_YEAR}{_AT}{_TIME}",
)
_PATTERNS = [re.compile(layout, re.ASCII) for layout in _LAYOUTS]
# With no group, so that it can stand inside another pattern.
CLOCK_IN_TEXT = re.sub(r"\(\?P<\w+>", "(?:", "|".join(_LAYOUTS))
_EPOCH = re.compile(r"(\d{10})(?:\d{3}){0,3}(?:\.\d+)?")  # Seconds to nanoseconds.
_FRACTION = re.compile(r"(?<=\d\d)[.,]\d+$")
_VARYING = re.compile(r"[A-Z][a-z]+|[AP]M| *\d+")


@functools.lru_cache(maxsize=1 << 14)
def seconds_of(text: str) -> float | None:
    """Seconds since the Unix epoch, as if the text were in UTC. None for anything but a clock or a date."""
    if epoch := _EPOCH.fullmatch(text):
        return int(epoch[1])
    found = next(filter(None, (pattern.fullmatch(text) for pattern in _PATTERNS)), None)
    if found is None:
        return None
    parts = found.groupdict()
    month = _MONTHS.index(parts["month"]) + 1 if parts["month"] in _MONTHS else int(parts["month"])
    year, day, hour, minute, second = (int(parts[name] or 0) for name in ("year", "day", "hour", "minute", "second"))
    hour = hour % 12 + 12 * (parts["half"] == "PM") if parts.get("half") else hour
    month, day = (day, month) if month > 12 else (month, day)
    return calendar.timegm((year, month, day, hour, minute, second)) if 1 <= month <= 12 else None


def is_date(text: str) -> bool:
    """Whether a moment has no time of day."""
    return ":" not in text and "%3A" not in text and sum(map(str.isdigit, text)) < 10


def layout_of(text: str) -> str:
    """Fractions of a second come and go, since many applications drop trailing zeros."""
    if _EPOCH.fullmatch(text):
        return "9" * len(text.partition(".")[0])
    return _VARYING.sub("9", _FRACTION.sub("", text))
