"""Finding credentials in one header, one URL or one body."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, unquote

import msgspec

from soundstage._captures.pointers import child
from soundstage._captures.scrub.calls import Purpose, in_call, in_segments, in_xml_call, issued
from soundstage._captures.scrub.rules import (
    holds_inner_secret,
    holds_secret,
    is_id,
    is_opaque,
    is_random,
    may_have_shape,
    name_strength,
    shaped_secrets,
)


class Hit(NamedTuple):
    # A JSON pointer into the text; `/name` for a form field; empty where the text has no structure.
    pointer: str
    name: str
    value: str
    found_by: Literal["name", "shape"]


_NAME_HINT = re.compile(r"token|secret|pass|pw|key|auth|sess|cred|[cx]srf|cookie|jwt|nonce|otp|sig|code=|app_?id")
_NAME = r"(?P<name>[\w.\[\]%-]{2,64}+)"
# Ways in which markup, scripts, queries and links pair a name with a value. All are bounded, so none is quadratic.
_PAIRINGS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"""(?<![\w.%-]){_NAME}\\?["']?\s{{0,8}}[:=]\s{{0,8}}\\?(?P<q>["'])(?!\\?(?P=q))"""
        r"(?P<value>[^\n]{1,4096}?)\\?(?P=q)",
        rf"<(?:\w+:)?{_NAME}(?: [^<>]{{0,256}})?>(?P<value>[^<>]{{1,4096}})</",
        rf"""name=["']{_NAME}["'][^<>]{{0,256}}?\b(?:value|content)=["'](?P<value>[^"'<>]{{1,4096}})""",
        rf"""\b(?:value|content)=["'](?P<value>[^"'<>]{{1,4096}})["'][^<>]{{0,256}}?\bname=["']{_NAME}""",
        rf'; name="{_NAME}"\r?\n(?:[^\r\n]{{1,256}}\r?\n){{0,4}}\r?\n(?P<value>[^\r\n]{{1,4096}})',
        rf"""(?m)^[ \t]{{0,16}}(?:export )?{_NAME}(?:=|: | = )(?P<value>[^\s"'&]{{4,4096}})\r?$""",
        rf"<(?:\w+:)?{_NAME}(?: [^<>]{{0,256}})?>\s{{0,64}}<!\[CDATA\[(?P<value>[^\n]{{1,4096}}?)\]\]>",
        rf"<name>{_NAME}</name>\s{{0,64}}<value>\s{{0,64}}(?:<string>)?(?P<value>[^<>]{{1,4096}})</",
        # Connection strings and path parameters, then command lines.
        rf"""; ?{_NAME}=(?P<value>[^\s;&?#"'<>\\]{{4,4096}})""",
        rf"""(?<![\w-])--{_NAME}(?:=| (?=[^\s\d-]{{0,64}}\d|\w{{20}}))(?P<value>[^\s"'<>\\]{{4,4096}})""",
    )
)
_LINK_PARAMETER = re.compile(rf"""[?&#](?:amp;)?{_NAME}=(?P<value>[^\s&#"'<>\\]{{1,4096}})""")
# `a=1, token=...`, and another header quoted whole. A policy's `'nonce-...'` has no such pairing.
_IN_HEADER = re.compile(
    rf"""(?<![\w.%-]){_NAME}(?:=|: ?|(?<=[Tt]oken) (?=\S{{16}}))"""
    rf"""(?:(?i:basic|bearer|token) )?(?P<value>[^\s,;&"'<>]{{6,4096}})"""
)
# Between the quotes of two strings in a script: `'&nonce=' + nonce + '&page='`.
_CODE = re.compile(r" ?\+ ?[\w.$()\[\]]+ ?\+ ?|\W{1,4}")
_MEMBER_OR_ROUTE = re.compile(r"(?:this|[A-Za-z_]{1,2})\.[A-Za-z_]\w*(?:[.=|]|$)|(?:[A-Z]{3,6}:)?/[a-z_-]{2,}/")
# In a URL these carry API keys, OAuth codes and sign-in tickets; in a body they are mostly plain data.
_POSSIBLE_IN_URLS = frozenset({"key", "code", "ticket"})
# Members that hold the credential which their parent, or a sibling, names.
_VALUE_MEMBERS = frozenset({"value", "key"})
_LABEL_MEMBERS = ("name", "key", "field", "setting")
# Headers that may hold a key under any vendor's name. The other `-Key` headers address data.
_KEY_HEADER = re.compile(r"(?i)x-(?!.*(?:idempot|cache|partition|request|routing|public|object)).*-key")
_CREDENTIAL_LISTS = frozenset({"authentication", "x-auth", "x-authentication", "sec-websocket-protocol"})
_SHORTEST_CARRIER = 12
_SHORTEST_SECRET_NAME = 20


def in_header(name: str, value: str) -> Iterator[Hit]:
    if holds_secret(name, value) or (is_random(value) and _KEY_HEADER.fullmatch(name)):
        yield Hit("", name, value, "name")
    elif name.lower() in _CREDENTIAL_LISTS:
        yield from (Hit("", name, each, "name") for each in re.split(r"[\s,]+", value) if is_random(each))
        yield from in_string(value)
    else:
        inner = ((match["name"], unquote(match["value"])) for match in _IN_HEADER.finditer(value))
        hits = {each: Hit("", label, each, "name") for label, each in inner if holds_secret(label, each, answered=True)}
        yield from (hits | {hit.value: hit for hit in in_string(value)}).values()


def in_path(path: str) -> Iterator[Hit]:
    path = unquote(path)
    shaped = {hit.value: hit for hit in in_string(path)}
    yield from shaped.values()
    yield from (Hit("", "", value, "name") for value in in_segments(path) if value not in shaped)


def in_form(text: str, *, url: bool = False) -> Iterator[Hit]:
    for name, value in parse_qsl(text):
        pointer = child("", name)
        if holds_secret(name, value) or (url and _is_url_key(name, value)):
            yield Hit(pointer, name, value, "name")
        else:
            yield from (hit._replace(pointer=pointer) for hit in in_string(value))


def in_body(text: str, media_type: str | None, *, answered: bool, purpose: Purpose = None) -> Iterator[Hit]:
    """`purpose` is that of the call which this body answers."""
    named = list(_in_body(text, media_type, answered))
    yield from named
    if purpose:
        known, document = {hit.value for hit in named}, parsed(text)
        for pointer, value in issued(text if document is None else document, purpose):
            if value not in known:
                yield Hit(pointer, "", value, "name")


def _in_body(text: str, media_type: str | None, answered: bool) -> Iterator[Hit]:
    kind = media_type or ""
    # `curl -d` calls JSON a form, so the text has the last word.
    if text.lstrip("\ufeff \t\r\n")[:1] in ("{", "[") and (document := parsed(text)) is not None:
        yield from _in_json(document, answered, within_strings=_may_carry(text))
        yield from (Hit(pointer, "", value, "name") for pointer, value in (() if answered else in_call(document)))
    elif is_form(text, kind):
        yield from in_form(text)
    else:
        yield from _in_free_text(text, answered, script=is_source(kind))
        yield from (Hit("", "", value, "name") for value in in_xml_call(text))


def is_source(media_type: str | None) -> bool:
    return "script" in (media_type or "") or "css" in (media_type or "")


def is_form(text: str, media_type: str | None) -> bool:
    kind = media_type or ""
    return kind.endswith("/x-www-form-urlencoded") or (
        "json" not in kind and "=" in text and not re.search(r"[\s<]", text)
    )


def in_string(text: str, *, answered: bool = False) -> Iterator[Hit]:
    """Credentials inside a value whose own name says nothing: a link, a GraphQL query, JSON in a string."""
    if len(text) >= _SHORTEST_CARRIER:
        yield from _in_free_text(text, answered, script=False)


def _may_carry(text: str) -> bool:
    """Whether any string in this JSON text could hold a credential. One look at the whole is far quicker than many."""
    # Only these two escapes can hide a shape or a name from a search of the whole.
    if "\\u" in text or "\\/" in text or may_have_shape(text):
        return True
    has_pairs = any(mark in text for mark in ("=", "<", "'", "\\", "--")) or text.count(": ") > text.count('": ')
    return has_pairs and _NAME_HINT.search(text.lower()) is not None


def _in_json(document: Any, answered: bool, *, within_strings: bool) -> Iterator[Hit]:
    # A stack of iterators: document order, without recursion.
    stack: list[tuple[str, str, Any, Iterator[tuple[Any, Any]]]] = [("", "", document, _members(document))]
    while stack:
        pointer, parent_name, parent, members = stack[-1]
        for key, value in members:
            name = key if type(key) is str else parent_name
            kind = type(value)
            if type(key) is str and len(key) >= _SHORTEST_SECRET_NAME:
                yield from _in_name(key, parent_name, pointer)
            if kind is dict or kind is list:
                stack.append((child(pointer, key), name, value, _members(value)))
                break
            if kind is str:
                if key in _VALUE_MEMBERS or (key == 1 and len(parent) == 2 and _is_header_pair(parent)):
                    name = parent[0] if key == 1 else _lent_name(key, parent, parent_name)
                direct = type(parent) is dict and pointer.endswith(parent_name)
                if holds_secret(name, value, answered=answered) or holds_inner_secret(parent_name, name, value, direct):
                    yield Hit(child(pointer, key), name, value, "name")
                elif within_strings and len(value) >= _SHORTEST_CARRIER:
                    hits = _in_free_text(value, answered, script=False)
                    yield from (hit._replace(pointer=child(pointer, key)) for hit in hits)
            elif kind is int and value > 999 and name_strength(name) == "certain":
                yield Hit(child(pointer, key), name, str(value), "name")
        else:
            stack.pop()


def _in_name(key: str, parent_name: str, pointer: str) -> Iterator[Hit]:
    """A map may be keyed by its secrets: {"tokens": {"4f9a...": {...}}}. The pointer stops short of the name."""
    yield from (Hit(pointer, "", value, "shape") for value in shaped_secrets(key))
    if is_random(key) and not is_id(key) and holds_secret(parent_name, key):
        yield Hit(pointer, "", key, "name")


def _lent_name(key: str, parent: dict[str, Any], parent_name: str) -> str:
    """The name of the value in {"name": "api_key", "value": ...} and in {"token": {"value": ...}}."""
    labels = map(parent.get, _LABEL_MEMBERS if key == "value" else ())
    return next((each for each in labels if isinstance(each, str) and name_strength(each) != "none"), parent_name)


def _is_header_pair(pair: list[Any]) -> bool:
    """["X-Api-Key", "..."], but not a list of names such as ["password", "email"]."""
    name, value = pair
    return type(name) is str and name_strength(name) == "certain" and any(map(is_opaque, value.split()))


def _in_free_text(text: str, answered: bool, *, script: bool) -> list[Hit]:
    hits = {value: Hit("", "", value, "shape") for value in shaped_secrets(text)}
    if ("=" in text or '"' in text or "<" in text or ": " in text or "--" in text) and _NAME_HINT.search(text.lower()):
        for name, value in _pairs(text):
            # A program's source names passwords all the time, and rarely holds one.
            if holds_secret(name, value, answered=answered) and (not script or _is_constant(name, value)):
                hits[value] = Hit("", name, value, "name")
        for match in _LINK_PARAMETER.finditer(text):
            name, value = unquote(match["name"]), unquote(match["value"])
            if (holds_secret(name, value) or _is_url_key(name, value)) and (not script or _is_constant(name, value)):
                hits[value] = Hit("", name, value, "name")
    return list(hits.values())


def _is_constant(name: str, value: str) -> bool:
    """In a program, and not its code, a route, or a class that is named after its member: a dummy would break those."""
    return is_opaque(value) and not _MEMBER_OR_ROUTE.match(value) and not value.startswith(f"{name}--")


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    for pairing in _PAIRINGS:
        for match in pairing.finditer(text):
            if not _CODE.fullmatch(match["value"]):
                yield match["name"], match["value"]


def _is_url_key(name: str, value: str) -> bool:
    return name.lower() in _POSSIBLE_IN_URLS and len(value) >= 20 and is_opaque(value) and "/" not in value[2:]


def _members(container: Any) -> Iterator[tuple[Any, Any]]:
    return iter(container.items()) if type(container) is dict else enumerate(container)


def parsed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError, msgspec.DecodeError):
        try:
            return json.loads(text.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            return None
