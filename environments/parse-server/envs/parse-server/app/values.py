"""Ids, cursors and dates."""

import base64
import string
from datetime import UTC, datetime

import re2

from soundstage import Refuse

ID_ALPHABET = string.ascii_letters + string.digits


def encode(text):
    return base64.b64encode(text.encode()).decode()


def decode(text):
    """Decode base64 as Relay does: bad input gives empty text."""
    try:
        return base64.b64decode(text, validate=True).decode(errors="replace")
    except ValueError:
        return ""


def class_name(table):
    return "_User" if table == "user" else table.title()


def global_id(table, key):
    return encode(f"{class_name(table)}:{key}")


def object_id(table, given):
    """Anything but a global id of this very class is taken for a plain objectId."""
    kind, _, key = decode(str(given)).partition(":")
    return key if kind == class_name(table) else str(given)


def cursor(offset):
    return encode(f"arrayconnection:{offset}")


def cursor_offset(given):
    digits = re2.match(r"\d+", decode(given)[len("arrayconnection:") :])
    return int(digits.group()) if digits else None


def timestamp(moment):
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class BadDate(Exception):
    """A value that the Date scalar rejects."""


def is_impossible_date(text):
    day = re2.match(r"\d{4}-(\d\d)-(\d\d)", text)
    if day:
        return int(day.group(1)) > 12 or int(day.group(2)) > 31
    return not re2.search(r"\d", text) or bool(re2.match(r"(1[3-9]|2\d|3[01])[./]\d\d?[./]\d{4}$", text))


def parse_date(given):
    """Normalise an ISO date. JavaScript's other date formats are not modelled."""
    if not isinstance(given, str) or is_impossible_date(given):
        raise BadDate(given)
    if not re2.match(r"\d{4}-\d\d-\d\d", given):
        raise Refuse("Only ISO 8601 dates are modelled.")
    try:
        moment = datetime.fromisoformat(given)
    except ValueError:
        raise Refuse("Only valid ISO 8601 dates are modelled.") from None
    return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
