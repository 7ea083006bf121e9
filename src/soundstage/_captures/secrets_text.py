"""Finding credentials in one header, one URL or one body."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, unquote

import msgspec

from soundstage._captures.pointers import child
from soundstage._captures.secrets_rules import holds_secret, is_opaque, may_have_shape, name_strength, shaped_secrets


class Hit(NamedTuple):
    # A JSON pointer into the text; `/name` for a form field; empty where the text has no structure.
    pointer: str
    name: str
    value: str
    found_by: Literal["name", "shape"]


_NAME_HINT = re.compile(r"token|secret|pass|pwd|key|auth|sess|cred|[cx]srf|cookie|jwt|nonce|otp|sig|code=")
_NAME = r"(?P<name>[\w.\[\]%-]{2,64}+)"
# Ways in which markup, scripts, queries and links pair a name with a value. All are bounded, so none is quadratic.
_PAIRINGS = tuple(
    re.compile(pattern)
    for pattern in (
        rf"""(?<![\w.%-]){_NAME}\\?["']?\s{{0,8}}[:=]\s{{0,8}}\\?(?P<q>["'])(?P<value>[^\n]{{1,4096}}?)\\?(?P=q)""",
        rf"<(?:\w+:)?{_NAME}(?: [^<>]{{0,256}})?>(?P<value>[^<>]{{1,4096}})</",
        rf"""name=["']{_NAME}["'][^<>]{{0,256}}?\b(?:value|content)=["'](?P<value>[^"'<>]{{1,4096}})""",
        rf"""\b(?:value|content)=["'](?P<value>[^"'<>]{{1,4096}})["'][^<>]{{0,256}}?\bname=["']{_NAME}""",
        rf'; name="{_NAME}"\r?\n(?:[^\r\n]{{1,256}}\r?\n){{0,4}}\r?\n(?P<value>[^\r\n]{{1,4096}})',
        rf"""(?m)^[ \t]{{0,16}}(?:export )?{_NAME}(?:=|: )(?P<value>[^\s"'&]{{4,4096}})\r?$""",
    )
)
_LINK_PARAMETER = re.compile(rf"""[?&#](?:amp;)?{_NAME}=(?P<value>[^\s&#"'<>\\]{{1,4096}})""")
# In a URL these carry API keys, OAuth codes and sign-in tickets; in a body they are mostly plain data.
_POSSIBLE_IN_URLS = frozenset({"key", "code", "ticket"})
# Members that hold the credential which their parent, or a sibling, names.
_VALUE_MEMBERS = frozenset({"value", "key"})
_SHORTEST_CARRIER = 12


def in_header(name: str, value: str) -> Iterator[Hit]:
    if holds_secret(name, value):
        yield Hit("", name, value, "name")
    else:
        yield from in_string(value)


def in_form(text: str, *, url: bool = False) -> Iterator[Hit]:
    for name, value in parse_qsl(text):
        pointer = child("", name)
        if holds_secret(name, value) or (url and _is_url_key(name, value)):
            yield Hit(pointer, name, value, "name")
        else:
            yield from (hit._replace(pointer=pointer) for hit in in_string(value))


def in_body(text: str, media_type: str | None, *, answered: bool) -> Iterator[Hit]:
    kind = media_type or ""
    says_form = kind == "application/x-www-form-urlencoded"
    # `curl -d` calls JSON a form, so the text has the last word.
    if text.lstrip("\ufeff \t\r\n")[:1] in ("{", "[") and (document := _parsed(text)) is not None:
        yield from _in_json(document, answered, within_strings=_may_carry(text))
    elif says_form or ("json" not in kind and "=" in text and not re.search(r"[\s<]", text)):
        yield from in_form(text)
    else:
        yield from _in_free_text(text, answered, script="script" in kind or "css" in kind)


def in_string(text: str, *, answered: bool = False) -> Iterator[Hit]:
    """Credentials inside a value whose own name says nothing: a link, a GraphQL query, JSON in a string."""
    if len(text) >= _SHORTEST_CARRIER:
        yield from _in_free_text(text, answered, script=False)


def _may_carry(text: str) -> bool:
    """Whether any string in this JSON text could hold a credential. One look at the whole is far quicker than many."""
    # Only these two escapes can hide a shape or a name from a search of the whole.
    if "\\u" in text or "\\/" in text or may_have_shape(text):
        return True
    has_pairs = "=" in text or "<" in text or "'" in text or "\\" in text or text.count(": ") > text.count('": ')
    return has_pairs and _NAME_HINT.search(text.lower()) is not None


def _in_json(document: Any, answered: bool, *, within_strings: bool) -> Iterator[Hit]:
    # A stack of iterators: document order, without recursion.
    stack: list[tuple[str, str, Any, Iterator[tuple[Any, Any]]]] = [("", "", document, _members(document))]
    while stack:
        pointer, parent_name, parent, members = stack[-1]
        for key, value in members:
            name = key if type(key) is str else parent_name
            kind = type(value)
            if kind is dict or kind is list:
                stack.append((child(pointer, key), name, value, _members(value)))
                break
            if kind is str:
                if key in _VALUE_MEMBERS:
                    name = _lent_name(key, parent, parent_name)
                if name_strength(name) != "none" and holds_secret(name, value, answered=answered):
                    yield Hit(child(pointer, key), name, value, "name")
                elif within_strings and len(value) >= _SHORTEST_CARRIER:
                    for hit in _in_free_text(value, answered, script=False):
                        yield hit._replace(pointer=child(pointer, key))
            elif kind is int and value > 999 and name_strength(name) == "certain":
                yield Hit(child(pointer, key), name, str(value), "name")
        else:
            stack.pop()


def _lent_name(key: str, parent: dict[str, Any], parent_name: str) -> str:
    """The name of the value in {"name": "api_key", "value": ...} and in {"token": {"value": ...}}."""
    label = parent.get("name", parent.get("key")) if key == "value" else None
    return label if isinstance(label, str) and name_strength(label) != "none" else parent_name


def _in_free_text(text: str, answered: bool, *, script: bool) -> list[Hit]:
    hits = {value: Hit("", "", value, "shape") for value in shaped_secrets(text)}
    if ("=" in text or '"' in text or "<" in text or ": " in text) and _NAME_HINT.search(text.lower()):
        for name, value in _pairs(text):
            # A program's source names passwords all the time, and rarely holds one.
            if holds_secret(name, value, answered=answered) and (not script or is_opaque(value)):
                hits[value] = Hit("", name, value, "name")
        for match in _LINK_PARAMETER.finditer(text):
            name, value = unquote(match["name"]), unquote(match["value"])
            if (holds_secret(name, value) or _is_url_key(name, value)) and (not script or is_opaque(value)):
                hits[value] = Hit("", name, value, "name")
    return list(hits.values())


def _pairs(text: str) -> Iterator[tuple[str, str]]:
    for pairing in _PAIRINGS:
        for match in pairing.finditer(text):
            yield match["name"], match["value"]


def _is_url_key(name: str, value: str) -> bool:
    return name.lower() in _POSSIBLE_IN_URLS and len(value) >= 20 and is_opaque(value) and "/" not in value[2:]


def _members(container: Any) -> Iterator[tuple[Any, Any]]:
    return iter(container.items()) if type(container) is dict else enumerate(container)


def _parsed(text: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (ValueError, RecursionError, msgspec.DecodeError):
        try:
            return json.loads(text.lstrip("\ufeff"))
        except (ValueError, RecursionError):
            return None
