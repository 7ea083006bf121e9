"""What applications commonly do to a value before they store or show it. One that does not apply raises."""

from __future__ import annotations

import base64
import hashlib
import html
import json
import re
import unicodedata
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from soundstage._values import ABSENT, UNKNOWN, is_empty, listed, text

_BETWEEN_WORDS = re.compile(r"[\W_]+")
_UNACCENTED = str.maketrans({"ß": "ss", "ø": "o", "æ": "ae", "ł": "l", "đ": "d", "ı": "i", "œ": "oe", "þ": "th"})


def unaccented(value: str) -> str:
    if value.isascii():
        return value
    parts = unicodedata.normalize("NFKD", value.translate(_UNACCENTED))
    return "".join(each for each in parts if not unicodedata.combining(each))


def _slug(value: str, joiner: str = "-") -> str:
    return _BETWEEN_WORDS.sub(joiner, unaccented(value.lower()).replace("'", "").replace("’", "")).strip(joiner)


def _number(value: Any) -> int | float:
    if type(value) is not str or not re.fullmatch(r"-?\d{1,30}(\.\d+)?", value):
        raise ValueError(value)
    return float(value) if "." in value else int(value)


def _text(value: Any) -> str:
    if isinstance(value, dict | list) or value is None:
        raise ValueError(value)
    return text(value)


def _list(value: Any) -> list[Any]:
    if type(value) is not list:
        raise TypeError(value)
    return value


def _texts(value: dict[str, Any]) -> dict[str, str]:
    return {name: _text(each) for name, each in value.items()}


def _paragraphs(value: str) -> str:
    return "".join(f"<p>{each.strip()}</p>\n" for each in re.split(r"\n[^\S\n]*+\n\s*+", value) if each.strip())


def _bumped(value: Any) -> Any:
    """The next version: 3 gives 4, and W/"3" gives W/"4"."""
    if type(value) is int:
        return value + 1
    before, number, after = re.split(r"(\d+)", value)
    return f"{before}{int(number) + 1}{after}"


def _inspected(value: Any, depth: int = 1) -> str:
    """As graphql-js quotes a value in its errors."""
    if not isinstance(value, dict | list) or not value:
        return json.dumps(value, ensure_ascii=False)
    if depth > 2:
        return "[Object]" if isinstance(value, dict) else "[Array]"
    if isinstance(value, list):
        return "[" + ", ".join(_inspected(each, depth + 1) for each in value) + "]"
    return "{ " + ", ".join(f"{name}: {_inspected(each, depth + 1)}" for name, each in value.items()) + " }"


def _digest(name: str) -> Callable[[Any], str]:
    return lambda value: hashlib.new(name, value.encode(), usedforsecurity=False).hexdigest()


_BOOLEANS = {"true": True, "1": True, "on": True, "false": False, "0": False}

# From the plainest: the learner takes the first that fits.
TRANSFORMS: dict[str, Callable[[Any], Any]] = {
    "number": _number,
    "text": _text,
    "boolean": lambda value: _BOOLEANS[text(value).lower()],
    "flag": lambda value: int(_BOOLEANS[text(value).lower()]),
    "trim": lambda value: value.strip(),
    "slug": _slug,
    "lower": lambda value: value.lower(),
    "upper": lambda value: value.upper(),
    "snake": lambda value: _slug(value, "_"),
    "without-hash": lambda value: value.removeprefix("#"),
    "without-dashes": lambda value: value.replace("-", ""),
    "escape-html": lambda value: html.escape(value, quote=False),
    "escape-html-quotes": lambda value: html.escape(value).replace("&#x27;", "&#39;"),
    "without-markup": lambda value: html.unescape(re.sub(r"<[^<>]*>", "", value.replace("</p><p>", "\n\n"))).strip(),
    "paragraphs": _paragraphs,
    "percent-encode": lambda value: quote(value, safe=""),
    "bare-tag": lambda value: value.removeprefix("W/").strip('"'),
    "relative": lambda value: value.removeprefix("/"),
    "last-segment": lambda value: value.rstrip("/").rsplit("/", 1)[1],
    "bumped": _bumped,
    "first-four": lambda value: re.findall(r"^([0-9a-f]{4})[0-9a-f-]{20,}$", value)[0],
    "last-four": lambda value: (value + "")[5:][-4:],
    "base64": lambda value: base64.b64encode(value.encode()).decode(),
    "md5": _digest("md5"),
    "sha1": _digest("sha1"),
    "sha256": _digest("sha256"),
    "two-decimals": lambda value: f"{float(value):.2f}",
    "sorted": lambda value: sorted(_list(value), key=lambda each: (type(each) is str, each)),
    "by-type-and-id": lambda value: sorted(_list(value), key=lambda each: (text(each["type"]), text(each["id"]))),
    "numbers": lambda value: [_number(each) for each in _list(value)],
    "texts": _texts,
    "split": lambda value: [each.strip() for each in value.split(",") if each.strip()],
    "joined": lambda value: ",".join(map(_text, _list(value))),
    "as-list": listed,
    "first": lambda value: _list(value)[0],
    "only": lambda value: _list(value)[0 if len(value) == 1 else len(value)],
    "length": lambda value: len(value),
    "bytes": lambda value: len(value.encode()),
    "not": lambda value: {"true": False, "false": True}[text(value)],
    "filled": lambda value: not is_empty(value),
    "inspect": lambda value: _inspected(dict(value.items())),
    "json": lambda value: json.dumps(value, separators=(",", ":"), ensure_ascii=False),
}
FAILURES = (TypeError, ValueError, KeyError, IndexError, AttributeError, OverflowError)


def transformed(name: str, value: Any) -> Any:
    """UNKNOWN where the transform does not apply. Most leave an empty value as it is."""
    if value is UNKNOWN or ((value is None or value is ABSENT) and name not in ("filled", "as-list")):
        return value
    try:
        return TRANSFORMS[name](value)
    except FAILURES:
        return UNKNOWN
