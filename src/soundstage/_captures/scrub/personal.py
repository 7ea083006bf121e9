"""E-mail addresses and phone numbers, which are known by their shape wherever they are."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import unquote_plus

from soundstage._captures.scrub.dummies import Dummies
from soundstage._captures.scrub.replacing import WORD_START

_AT = r"@|%40|%2540|\\u0040|&#64;|&#x40;"
_HAS_AT = re.compile(_AT)
_EMAIL = re.compile(
    rf"{WORD_START}(?<![%\\])(?P<user>[^\W_](?:[\w.+'-]|%2[Bb]){{0,63}}+)(?P<at>{_AT})"
    r"(?P<domain>(?:[^\W_][\w-]{0,62}\.){1,8}[^\W\d_]{2,24})(?![^\W_])"
)
# logo@2x.png, and packages at a version.
_FILE_NAME = re.compile(r"(?i)\.(png|jpe?g|gif|svg|webp|avif|js|mjs|css|json|map|tgz)$")
_GAP = r"(?:[ .()+-]|%2[089])"
_PHONE = re.compile(
    rf"(?<![\w.+/-])(?:(?:\+|%2[Bb]|\\u002[Bb])[1-9](?:{_GAP}{{0,2}}\d){{7,14}}"
    rf"|(?:\(|%28)\d{{3}}{_GAP}{{1,2}}\d{{3}}{_GAP}\d{{4}}|\d{{3}}-\d{{3}}-\d{{4}})(?![\w-]|\.\d)"
)
_NAMED_PHONE = re.compile(
    r"(?i)(?:phone|mobile|msisdn|(?<![a-z])(?:tel|fax))(?:[_-]?(?:number|no))?[\\\"'\]]{0,3} ?[:=>] ?[\\\"']{0,3}"
    rf"(?P<number>(?:\+|\(|%2[B8])?\d(?:(?:{_GAP}|/){{0,3}}\d){{5,14}})(?![\w-])"
)
_DIGIT = re.compile(r"(%[0-9A-Fa-f]{2}|\\u[0-9A-Fa-f]{4})|\d")


def named_phones(text: str) -> Iterator[str]:
    """Numbers that only their name marks as phone numbers."""
    for match in _NAMED_PHONE.finditer(text):
        number = match["number"]
        if not _PHONE.fullmatch(number):
            yield number if number[0] == "+" else unquote_plus(number)


def replace_personal(text: str, dummies: Dummies) -> str:
    if _HAS_AT.search(text):
        text = _EMAIL.sub(lambda match: _other_address(match, dummies), text)
    return _PHONE.sub(lambda match: other_number(match[0], dummies), text)


def other_number(number: str, dummies: Dummies) -> str:
    """The digits decide, so that one number has one stand-in however it is spaced."""
    digits = iter(dummies.of("".join(match[0] for match in _DIGIT.finditer(number) if not match[1])))
    return _DIGIT.sub(lambda match: match[1] or next(digits), number)


def _other_address(match: re.Match[str], dummies: Dummies) -> str:
    if _FILE_NAME.search(match["domain"]):
        return match[0]
    # Colleagues still share a domain. RFC 2606 reserves .example, so no stand-in is anyone's address.
    domain = re.sub(r"\W", "", dummies.of(match["domain"].lower().rpartition(".")[0]))
    parts = re.split(r"(\+|%2[Bb])", match["user"])
    parts[::2] = [re.sub("'", "", dummies.of(part.lower())).lower() if part else "" for part in parts[::2]]
    return f"{''.join(parts)}{match['at']}{domain.lower()}.example"
