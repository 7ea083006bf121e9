"""Moments in time as applications spell them. A layout is one moment's spelling with its digits left out."""

from __future__ import annotations

import calendar
import email.utils
import functools
import re
import time
from typing import Any

_ISO = re.compile(
    r"(\d{4})-(\d\d)-(\d\d)(?:([T ])(\d\d):(\d\d)(?::(\d\d)(?:\.(\d{1,9}))?)?( ?(?:Z|UTC|[+-]\d\d(?::?\d\d)?))?)?"
)
_LAYOUT = re.compile(r"YYYY-MM-DD(?:([T ])hh:mm(:ss)?(?:\.(f+))?(.*))?")
_HTTP_DATE = re.compile(r"[A-Z][a-z]{2}, \d\d [A-Z][a-z]{2} \d{4} \d\d:\d\d:\d\d (GMT|\+0000)")
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
# Numbers between these, in any unit, are taken for moments: the years 2001 to 2100.
_EARLIEST, _LATEST = 10**9, 4_102_444_800
DATE = "YYYY-MM-DD"


def read(value: Any) -> tuple[float, str] | None:
    """Seconds since the Unix epoch, and the layout. None for anything that is not a moment."""
    kind = type(value)
    if kind is str:
        return _read_text(value) if 9 < len(value) < 40 else None
    return _read_number(value, "" if kind is int else " float") if kind in (int, float) else None


@functools.lru_cache(maxsize=1024, typed=True)
def write(seconds: float, layout: str) -> Any:
    if layout.startswith("epoch"):
        _, unit, *form = layout.split()
        count = seconds * _PER_SECOND[unit]
        return round(count, 6) if form == ["float"] else str(int(count)) if form else int(count)
    if layout.startswith("http"):
        return email.utils.formatdate(seconds, usegmt=True).removesuffix("GMT") + layout[5:]
    between, with_seconds, fraction, zone, offset = _parts_of(layout)
    year, month, day, hour, minute, second = time.gmtime(int(seconds // 1) + offset)[:6]
    spelled = f"{year:04}-{month:02}-{day:02}"
    if between:
        spelled += f"{between}{hour:02}:{minute:02}" + (f":{second:02}" if with_seconds else "")
    if fraction:
        spelled += "." + f"{min(round(seconds % 1 * 1e6), 999_999):06}000"[:fraction]
    return spelled + zone


@functools.lru_cache(maxsize=256)
def _parts_of(layout: str) -> tuple[str, bool, int, str, int]:
    match = _LAYOUT.fullmatch(layout)
    if match is None:
        raise ValueError(f"{layout!r} is not a clock layout")
    return match[1] or "", bool(match[2]), len(match[3] or ""), match[4] or "", _offset(match[4])


@functools.lru_cache(maxsize=1 << 16)
def _read_text(value: str) -> tuple[float, str] | None:
    if match := _ISO.fullmatch(value):
        year, month, day, between, hour, minute, second, fraction, zone = match.groups()
        if not (1 <= int(month) <= 12 and 1 <= int(day) <= 31 and int(year)):
            return None
        parts = [int(part or 0) for part in (year, month, day, hour, minute, second)]
        layout = DATE + (f"{between}hh:mm" if between else "") + (":ss" if second else "")
        layout += ("." + "f" * len(fraction) if fraction else "") + (zone or "")
        return calendar.timegm(tuple(parts)) + float(f"0.{fraction or 0}") - _offset(zone), layout
    if value.isascii() and value.isdigit():
        return _read_number(int(value), " text")
    if (match := _HTTP_DATE.fullmatch(value)) and (parsed := email.utils.parsedate_tz(value)):
        return calendar.timegm(parsed[:6]), f"http {match[1]}"
    return None


def _read_number(value: float, form: str) -> tuple[float, str] | None:
    if value >= _EARLIEST:
        for unit, count in _PER_SECOND.items():
            if _EARLIEST * count <= value < _LATEST * count:
                return value / count, f"epoch {unit}{form}"
    return None


def _offset(zone: str | None) -> int:
    digits = re.sub(r"\D", "", zone or "")
    seconds = int(digits[:2] or 0) * 3600 + int(digits[2:] or 0) * 60
    return -seconds if "-" in (zone or "") else seconds
