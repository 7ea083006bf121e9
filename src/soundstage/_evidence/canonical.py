"""RFC 8785 canonical JSON: members in UTF-16 order, numbers spelled as JavaScript spells them, no white space.

msgspec writes the same bytes for nearly every value, many times faster than Python can. So it goes first, and its
output is searched for the few spellings on which the two differ; only then does the exact writer run.

Two values that the RFC refuses are written all the same, since captures hold them: an integer past 2^53 keeps every
digit, and a lone surrogate is escaped as JavaScript escapes it.
"""

from __future__ import annotations

import json
import math
import re
from decimal import Decimal
from typing import Any

import msgspec

_ENCODER = msgspec.json.Encoder(order="sorted")
# Each may also match inside a string, which costs time and nothing else.
_WHOLE_FLOAT = re.compile(rb"\.0[,\]}]")
_EXPONENT = re.compile(rb"e(?<=[0-9]e)[-+]?[0-9]{1,3}[,\]}]")
_SURROGATE = re.compile("[\ud800-\udfff]")


def canonical_bytes(value: object, *, plain_floats: bool = False) -> bytes:
    """`value` is JSON data: dicts with string keys, lists, tuples, strings, finite numbers, booleans and None.

    `plain_floats` promises that no float in it is whole or has an exponent in its repr, which saves two searches.
    """
    if isinstance(value, float):
        return spell_number(value).encode()
    try:
        written = _ENCODER.encode(value)
    except UnicodeEncodeError:
        return _exact(value)
    # UTF-8 and UTF-16 order differ only between U+E000..U+FFFF and the characters above them.
    misordered = (0xEE in written or 0xEF in written) and _has_astral(written)
    if misordered or (not plain_floats and (_WHOLE_FLOAT.search(written) or _EXPONENT.search(written))):
        return _exact(value)
    return written


def spell_number(number: float) -> str:
    """ECMAScript's Number::toString, which RFC 8785 adopts. Like JSON.stringify, it gives null for the non-finite."""
    if not math.isfinite(number):
        return "null"
    if number == 0:
        return "0"
    text = repr(number)
    if "e" not in text:
        return text.removesuffix(".0")
    digits, exponent = text.split("e")
    return format(Decimal(text), "f") if -7 < int(exponent) < 21 else f"{digits}e{int(exponent):+d}"


def _has_astral(written: bytes) -> bool:
    return any(lead in written for lead in b"\xf0\xf1\xf2\xf3\xf4")


def _exact(value: Any) -> bytes:
    """One level by hand. Members go back through the fast path, so one odd number does not slow a whole document."""
    if isinstance(value, dict):
        names = sorted(value, key=lambda name: name.encode("utf-16-be", "surrogatepass"))
        return b"{%b}" % b",".join([b"%b:%b" % (_string(name), canonical_bytes(value[name])) for name in names])
    if isinstance(value, list | tuple):
        return b"[%b]" % b",".join(map(canonical_bytes, value))
    return _string(value) if isinstance(value, str) else _ENCODER.encode(value)


def _string(text: str) -> bytes:
    try:
        return _ENCODER.encode(text)
    except UnicodeEncodeError:
        # A high and a low surrogate side by side are one character to every JSON reader.
        joined = text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "surrogatepass")
        quoted = json.dumps(joined, ensure_ascii=False)
        return _SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", quoted).encode()
