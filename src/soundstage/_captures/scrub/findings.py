"""The secrets in one field. To the scan that warns of credentials, this adds HTTP's own, and what base64 hides."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal
from urllib.parse import unquote

from soundstage._captures.callers import basic_pair, signs
from soundstage._captures.scrub.fields import Field
from soundstage._captures.scrub.replacing import WORD_END, WORD_START, any_spelling, base64_texts
from soundstage._captures.scrub.rules import is_cursor, is_id, is_opaque, is_random, is_secret_name, name_strength
from soundstage._captures.scrub.text import Hit, in_body, in_form, in_header, in_path, in_string, is_source
from soundstage._captures.urls import without_userinfo

Kind = Literal["token", "password", "cookie", "basic"]

_PASSWORD_NAME = re.compile(r"(?i)pass|pw")
_HEADER_LINE = re.compile(r"(?i)(?<![a-z-])((?:proxy-)?authorization|(?:set-)?cookie2?): ([^\r\n\0\"'\\]{1,8192})\r?\n")
# It ends at the last @. With no scheme it needs a password, since `//ada@example.test` may be a comment.
_USERINFO = re.compile(
    r"(?:://(?<!ssh://)|//(?<![^<=\"']//)(?=[\w.%@-]{1,256}:))"
    r"([^\s/:,;\"'<>\\?#]{0,256})(?::([^\s/\"'<>\\?#]{0,256}))?@"
)
_BASIC = re.compile(r"\b[Bb]asic ([A-Za-z0-9+/]{8,}={0,2})")
_SCHEME = re.compile(r"(?s)\s*(?:([A-Za-z][\w-]{1,30}) +)?(.*)")
_SCHEMED = re.compile(r"(?i)(?:basic|bearer|token) \S{8,}")
# A password with an unescaped / ? or #, or with no // before its user, in a URL that is therefore unusable.
_BROKEN_USERINFO = re.compile(r"(?:://|^(?!mailto:)(?:https?:/?)?)[^/?#:\[]*:(?![0-9]*[/?#])([^@]+)@")
_URL_IN_HEADER = re.compile(r"\b[a-z]{2,16}://[^\s<>\"',;]+")
# What a cookie holds that is the application's data: a path or a URL, an address, words, a date.
_PLAIN_DATA = re.compile(r"^/[a-z]{2,}[\w-]*(?:[/?]|$)|://|[@\s]|^\d{4}-\d\d-\d\d")
_ID_COOKIE = re.compile(r"(?i:user|account|tenant|org|organization|project|workspace|team|site)[_-]?(?i:id)?$")
_EMPTY = frozenset({"", "deleted", "redacted"})


@dataclass(frozen=True, slots=True)
class Finding:
    value: str = field(repr=False)
    kind: Kind
    # A pattern for what comes before the value here. One too ordinary to replace everywhere is replaced after this.
    context: str = ""
    pointer: str = ""
    # False for a value with no sign of being a credential but its place, such as a cookie that holds a time zone.
    telling: bool = True

    @property
    def is_distinctive(self) -> bool:
        """Whether the same text elsewhere is surely the same secret. `admin` and `123456` turn up by chance."""
        value = self.value
        has_digit, has_letter = (any(map(test, value)) for test in (str.isdigit, str.isalpha))
        if not self.telling and _PLAIN_DATA.search(value):
            return False
        if not self.telling:
            return (
                is_opaque(value)
                or (len(value) >= 12 and has_digit and has_letter)
                or (len(value) >= 20 and value.isdigit())
            )
        if not has_digit and len(value) < 20 and is_secret_name(value) and re.fullmatch(r"[\w ]+", value):
            return False
        return len(value) >= 8 or (len(value) >= 6 and has_digit and has_letter)


def findings_in(place: Field, text: str) -> list[Finding]:
    """`text` is the field's own, or what a replacement has made of it."""
    found = list(_direct(place, text))
    if not place.binary:
        for decoded in itertools.filterfalse(is_cursor, base64_texts(text)):
            found += map(_from_hit, in_body(decoded, None, answered=True))
    if "@" in text:
        found += _in_userinfo(text)
    if "asic " in text:
        found += (
            each for pair in _BASIC.findall(text) if basic_pair(pair) for each in _in_authorization(f"Basic {pair}")
        )
    if ": " in text and "\n" in text:
        for match in _HEADER_LINE.finditer(text):
            found += _in_header(match[1], match[2])
    return [finding for finding in found if finding.value.lower() not in _EMPTY and not is_cursor(finding.value)]


def _direct(place: Field, text: str) -> Iterator[Finding]:
    match place.kind:
        case "header" if place.name:
            yield from _in_header(place.name, text)
            for url in _URL_IN_HEADER.findall(text) if "@" in text else ():
                yield from _in_broken_url(url)
        case "cookie":
            yield from _in_cookies(f"{place.name}={text}" if place.name else text, alone=bool(place.name))
        case "url":
            path, _, query = text.partition("#")[0].partition("?")
            hits = (*in_string(text), *in_path(path), *in_form(query, url=True))
            yield from (_from_hit(hit._replace(pointer="")) for hit in hits)
            yield from _in_broken_url(text)
        case "body" if not place.binary or _is_text(place.media_type or ""):
            yield from _from_hits(
                in_body(text, place.media_type, answered=place.side == "response", purpose=place.purpose)
            )
        case "body":
            yield from map(_from_hit, in_string(text, answered=True) if may_hold_text(place) else ())
        case _:
            # Some producers leave a parameter's value percent-encoded here.
            yield from map(_from_hit, in_header(place.name, unquote(text) if place.kind != "other" else text))


def _is_text(media_type: str) -> bool:
    """Whatever odd characters it holds. A parser's source spells U+FFFD."""
    return media_type.startswith(("multipart/", "text/")) or is_source(media_type)


def _in_header(name: str, value: str) -> Iterator[Finding]:
    name = name.strip().lower()
    if name.endswith("authorization"):
        yield from _in_authorization(value)
    elif name.startswith("set-cookie"):
        for line in value.splitlines():
            # Some producers join several with commas.
            for cookie in re.split(r",\s*(?=[^\s;,=]+=)", line):
                yield from _in_cookies(cookie.partition(";")[0])
    elif name in ("cookie", "cookie2"):
        yield from _in_cookies(value)
    else:
        yield from _from_hits(in_header(name, value))
        if signs(name) and is_random(value):
            yield Finding(value, "token")


def _in_authorization(value: str) -> Iterator[Finding]:
    scheme, credentials = _SCHEME.findall(value)[0]
    credentials = credentials.strip()
    if scheme.lower() == "basic" and (pair := basic_pair(credentials)):
        user, password = pair
        yield Finding(credentials, "basic")
        yield Finding(password, "password", _after(":"))
        if is_key_as_user(user, password):
            yield Finding(user, "token")
    elif re.search(r'=["\w]', credentials) and not re.fullmatch(r"[\w+/=.~-]{40,}", credentials):
        for name, quoted, bare in re.findall(r'([\w-]+)=(?:"([^"]*)"|([^\s,]*))', credentials):
            yield Finding(quoted or bare, "token", _after(name), telling=name_strength(name) != "none")
    else:
        yield Finding(credentials, "token")
        yield from _in_pieces(credentials)


def _in_cookies(text: str, *, alone: bool = False) -> Iterator[Finding]:
    for cookie in [text] if alone else text.split(";"):
        name, equals, value = cookie.strip().partition("=")
        value = unquote((value if equals else name).strip().strip('"'))
        if _ID_COOKIE.search(name) and is_id(value) and name_strength(name) == "none":
            continue
        context = _after(name) if equals and not alone else ""
        yield Finding(value, "cookie", context, telling=name_strength(name) != "none")
        yield from _in_pieces(value)
        yield from map(_from_hit, (*in_string(name), *in_string(value)))


def _in_userinfo(text: str) -> Iterator[Finding]:
    for user, password in _USERINFO.findall(text):
        yield Finding(unquote(user), "token", "//", telling=False)
        yield Finding(unquote(password), "password", "//[^/:]*:")


def _in_broken_url(url: str) -> Iterator[Finding]:
    if "://" not in url or without_userinfo(url) is None:
        yield from (Finding(each, "password", ":") for each in _BROKEN_USERINFO.findall(url))


def is_key_as_user(user: str, password: str) -> bool:
    """Some services take the key as the user name of Basic authentication, with no password or a fixed one."""
    return bool(user) and (not password or is_random(user) or (is_opaque(user) and len(password) < 2))


def _in_pieces(value: str) -> Iterator[Finding]:
    """A cookie may be `id.signature`, a form or JSON, and a key `user:secret`. Any piece may be echoed alone."""
    pieces = [] if value.startswith("eyJ") else re.split(r'[.:|&,"]|=(?=\w)|--', value)
    yield from (Finding(each, "token") for each in pieces if each != value and is_random(each) and not is_id(each))


def _from_hits(hits: Iterable[Hit]) -> Iterator[Finding]:
    """An echoed header holds its credential after a scheme or a cookie's name, and elsewhere that stands alone."""
    for hit in hits:
        name = hit.name.lower()
        if (name.endswith("authorization") and " " in hit.value) or _SCHEMED.fullmatch(hit.value):
            yield from (replace(each, pointer=hit.pointer) for each in _in_authorization(hit.value))
        elif name in ("cookie", "set-cookie") and re.match(r"[\w.-]+=[^=]", hit.value):
            yield from (replace(each, pointer=hit.pointer) for each in _in_header(name, hit.value))
        else:
            yield _from_hit(hit)


def _from_hit(hit: Hit) -> Finding:
    kind: Kind = "password" if _PASSWORD_NAME.search(hit.name) else "token"
    return Finding(hit.value, kind, _after(hit.name) if hit.name else "", hit.pointer)


def _after(name: str) -> str:
    return f"{WORD_START}{any_spelling(name)}{WORD_END}(?s:.{{0,300}}?)"


def may_hold_text(place: Field) -> bool:
    return not (place.media_type or "").startswith(("image/", "font/", "audio/", "video/"))
