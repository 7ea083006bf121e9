"""Turning what a client sent into property values."""

import json
from datetime import datetime

import re2

from soundstage import Refuse

from .main import KEYS, PROTECTED, SCHEMA, error, is_id, item_of, lookup, type_of

HIDDEN_PASSWORD = "[password hidden scheme PBKDF2S5]"
FULL_DATE = r"(\d{4})[-/](\d\d?)(?:[-/](\d\d?))?(?:[.T](\d\d?):(\d\d)(?::(\d\d)(?:\.\d+)?)?)?"
OTHER_DATE = r"[\d.:]*\s*[+-][\dymwd: ]+|\d{4}|\d{8}.*|\d\d?[-/]\d\d?|[\d:]+:\d\d|.*:\d\d[+-]\d{4}"
DATE_FORMS = '("yyyy-mm-dd", "mm-dd", "HH:MM", "HH:MM:SS" or "yyyy-mm-dd.HH:MM:SS.SSS")'


def stamp(moment):
    return f"{moment.year:04}-{moment:%m-%d.%H:%M:%S}"


def parse_date(text):
    """Roundup's spelling of a date. Raises ValueError with its words."""
    if text == ".":
        raise Refuse("Relative dates are not modelled.")
    match = re2.fullmatch(FULL_DATE, text)
    if not match:
        if re2.fullmatch(OTHER_DATE, text):
            raise Refuse("Partial and relative dates are not modelled.")
        raise ValueError(f"Not a date spec: {text!r} {DATE_FORMS}")
    year, month, day, *time = match.groups()
    return stamp(datetime(int(year), int(month), int(day or 1), *(int(part or 0) for part in time)))


def members(call):
    """The members of a JSON or form body."""
    if "json" not in call.headers.get("content-type", "json"):
        return {name: value for name, value in call.form.items() if value}
    try:
        text = call.body.decode() if isinstance(call.body, bytes) else call.body
        body = json.loads(text) if text else {}
    except ValueError as problem:
        raise error(400, f"{problem}. JSON is: {text}") from None
    if not isinstance(body, dict):
        raise Refuse("A body that is not an object crashes the tracker.")
    return body


def link_id(store, name, cls, text):
    if is_id(text):
        return text
    if cls not in KEYS:
        raise error(400, f"you may only enter ID values for property {name}")
    found = lookup(store, cls, text)
    if found is None:
        raise error(400, f"property {name}: {text!r} is not a {cls}.")
    return found


def multilink_ids(store, name, cls, raw, current):
    """A list replaces the links, unless an entry has a + or - in front: then all of them edit the current ones."""
    given, edited, relative = [], list(current), False
    for entry in raw.split(",") if isinstance(raw, str) else raw:
        if not isinstance(entry, str):
            raise error(405, f"'{type(entry).__name__}' object has no attribute 'strip'")
        entry = entry.strip()
        if not entry:
            continue
        sign = entry[0] if entry[0] in "+-" else ""
        relative = relative or bool(sign)
        id = link_id(store, name, cls, entry[len(sign) :].strip())
        if sign == "-":
            edited = [each for each in edited if each != id]
        else:
            given.append(id)
            edited += [] if id in edited else [id]
    return [str(id) for id in sorted(map(int, edited if relative else given))]


def convert(store, cls, id, name, raw):
    """One property's value. Anything empty is None, even an empty list."""
    if isinstance(raw, (int, float)):
        raw = str(raw)
    if not raw:
        return None
    kind = type_of(cls, name)
    if kind is None:
        raise error(400, f"{name!r} is not a property of {cls}")
    if isinstance(kind, list):
        return multilink_ids(store, name, kind[0], raw, item_of(store, cls, id)[name] if id else [])
    if not isinstance(raw, str):
        raise Refuse("A list or an object for a single value is not modelled.")
    return convert_text(store, name, kind, raw.strip())


def convert_text(store, name, kind, text):
    if kind in SCHEMA:
        return None if text in ("", "-1") else link_id(store, name, kind, text)
    if kind == "password":
        return HIDDEN_PASSWORD
    try:
        if kind == "date":
            return parse_date(text)
        return float(text) if kind == "number" else text.replace("\r\n", "\n").replace("\r", "\n")
    except ValueError as problem:
        why = f"is an invalid date ({problem})" if kind == "date" else "is not a number"
        raise error(400, f"property {name}: {text!r} {why}") from None


def properties(store, cls, id, sent, skip_protected=True):
    """The properties in a body. Nulls count as not sent, and members that start with @ are not properties."""
    sent = {name: raw for name, raw in sent.items() if raw is not None}
    if not sent:
        raise error(400, "No properties found.")
    values = {}
    for name, raw in sent.items():
        if name.startswith("@") or (skip_protected and name in PROTECTED):
            continue
        if type_of(cls, name) is None:
            raise error(400, f"Property {name} not found in class {cls}")
        values[name] = convert(store, cls, id, name, raw)
    return values
